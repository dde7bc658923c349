#pragma once

#include <span>
#include <vector>

#include "sim/network/flow_graph.hpp"
#include "sim/network/limit_queue.hpp"

namespace tutti::sim {

/// Some of the flows, and their max-min fair rates if all others keep theirs. It changes nothing in
/// the graph.
class Subproblem {
 public:
  using Index = FlowGraph::Index;
  static constexpr Index none = FlowGraph::none;

  struct Flow {
    Index index;
    Index first_edge, edge_count;
    double weight;
    // The solution.
    double rate = 0;
    FlowGraph::Use bottleneck{none, 0};
  };

  /// One that a flow of the subproblem uses.
  struct Resource {
    Index index;
    bool may_be_full;
    Index outer_uses;   ///< By flows outside the subproblem.
    Index outer_held;   ///< Those of them that it holds.
    float outer_level;  ///< Not below theirs.
    double capacity;

    /// Whether a change may spread through it to other flows.
    bool leads_out() const { return may_be_full && outer_uses > 0; }
  };

  /// What the solver changes of a resource. It is small, so that many stay in the cache. A flow is
  /// *open* until it has its rate.
  struct alignas(32) Fill {
    double load = 0;       ///< Of all flows but the open ones.
    double open_pull = 0;  ///< The weights of those, times their shares.
    Index open_uses = 0;
    float top_level = 0;  ///< Of the subproblem's flows.
    Index place = none;   ///< Among `resources()`.
  };

  explicit Subproblem(FlowGraph& graph) : graph_(graph) {}

  void take_in_flow(Index index);
  void take_in_flows_of(Index resource);
  /// Those that use a crowded resource or are provisional, which should be a good part of all.
  void take_in_crowds();
  void solve();
  void clear();

  std::span<const Flow> flows() const { return flows_; }
  /// In the order in which they were reached.
  const std::vector<Resource>& resources() const { return resources_; }
  const Fill& fill_of(const Resource& resource) const { return fills_[resource.index]; }
  std::size_t use_count() const { return use_count_; }
  Count solved_flows() const { return solved_flows_; }

 private:
  void make_room();
  void list_flow(Index index, const FlowGraph::Flow& flow);
  void list_used_resources();
  void drop_unused_resources();
  void leave_out(const FlowGraph::Flow& flow);
  double level_when_full(const Resource& resource) const;
  void saturate(Index resource, double level);
  void fix(Flow& flow, double rate, double level);

  FlowGraph& graph_;
  std::vector<Flow> flows_;
  std::vector<Resource> resources_;
  std::size_t use_count_ = 0;
  // By their indices in the graph.
  std::vector<Fill> fills_;
  std::vector<Index> open_places_;  ///< Of each open flow among `flows_`.

  std::vector<Limit> flow_limits_;  ///< Of the bounds that no resource's capacity implies.
  LimitQueue resource_limits_;
  std::vector<FlowGraph::Member> stopped_;
  Count solved_flows_ = 0;
};

}  // namespace tutti::sim
