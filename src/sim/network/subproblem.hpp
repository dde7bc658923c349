#pragma once

#include <span>
#include <vector>

#include "sim/network/flow_graph.hpp"

namespace tutti::sim {

/// Some of the flows, and their max-min fair rates if all others keep theirs. It changes nothing in
/// the graph but the `place`s.
class Subproblem {
 public:
  using Index = FlowGraph::Index;

  struct Flow {
    Index index;
    Index first_use, end_use;
    bool needs_bound;  ///< No resource's capacity implies it.
    double weight, bound;
    // The solution.
    double rate = 0;
    FlowGraph::Use bottleneck{};
  };

  /// One that a flow of the subproblem uses.
  struct Resource {
    Index index;
    bool may_be_full;
    Index outer_uses;   ///< By flows outside the subproblem.
    Index outer_held;   ///< Those of them that it holds.
    float outer_level;  ///< Not below theirs.
    double outer_load;
    double capacity;
    Index uses = 0;
    double pull = 0;  ///< The weights of the subproblem's flows, times their shares.
    // The solution.
    double load = 0;
    double top_level = 0;  ///< Of the subproblem's flows.
    // On the way there.
    Index open_uses = 0, first_member = 0;
    double open_pull = 0;

    /// Whether a change may spread through it to other flows.
    bool leads_out() const { return may_be_full && outer_uses > 0; }
  };

  explicit Subproblem(FlowGraph& graph) : graph_(graph) {}

  void take_in_flow(Index index);
  void take_in_flows_of(Index resource);
  void solve();
  void clear();

  std::span<const Flow> flows() const { return flows_; }
  /// In the order in which they were reached.
  const std::vector<Resource>& resources() const { return resources_; }
  std::size_t use_count() const { return uses_.size(); }
  Count solved_flows() const { return solved_flows_; }

 private:
  static constexpr Index none = FlowGraph::none;

  /// A flow or a resource, by its place here.
  struct Use {
    Index place;
    float share;
  };

  /// The level at which a flow or a resource stops flows from growing.
  struct Limit {
    double level;
    Index place;
  };

  void list_members_and_limits();
  void saturate(Resource& resource, double level);
  void fix(Flow& flow, double rate, double level);

  FlowGraph& graph_;
  std::vector<Flow> flows_;
  std::vector<Resource> resources_;
  std::vector<Use> uses_;     ///< Flow by flow.
  std::vector<Use> members_;  ///< Resource by resource.
  std::vector<Limit> flow_limits_, resource_limits_;
  Count solved_flows_ = 0;
};

}  // namespace tutti::sim
