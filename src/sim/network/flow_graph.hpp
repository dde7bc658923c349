#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "sim/segment.hpp"

namespace tutti::sim {

/// The flows under way, and the resources that they use. Once it has grown, it allocates nothing.
///
/// A flow's *level* is its rate over its weight. Its *bottleneck* is the full resource that keeps
/// it from running faster, and which is said to *hold* it.
class FlowGraph {
 public:
  using Index = std::uint32_t;
  using Token = std::uintptr_t;
  static constexpr Index none = ~Index{0};
  static constexpr float infinity = std::numeric_limits<float>::infinity();

  struct Use {
    Index resource;
    float share;  ///< Of the flow's rate, that the resource carries.
  };

  /// A use, as its resource sees it.
  struct Member {
    Index flow, edge;
  };

  struct Flow {
    Token token;
    double rest;  ///< Of the work, at `updated`.
    double weight, bound;
    double rate = 0;
    Nanoseconds start, updated;
    Nanoseconds end = never;
    float latency;       ///< In seconds, before `start`.
    float lone_seconds;  ///< What the work takes at the bound.
    Use bottleneck{none, 0};
    Index first_edge = 0, edge_count = 0;
    bool is_new = true;           ///< It has no rate yet.
    bool is_provisional = false;  ///< It has only taken what was unused, and waits for its share.
  };

  /// The seconds that flows have lost beyond what is tolerated.
  struct Debt {
    float seconds = 0;
    float growth = 0;  ///< In each second from now on.

    void update(double elapsed, double new_growth) {
      seconds = static_cast<float>(std::max(seconds + growth * elapsed, 0.0));
      growth = static_cast<float>(new_growth);
    }
    double time_until(double limit) const {
      return growth > 0 ? (limit - seconds) / growth : infinity;
    }
    bool is_clear() const { return seconds == 0 && growth <= 0; }
  };

  /// It fills two cache lines at most.
  struct alignas(32) Resource {
    double capacity;
    double load = 0;
    double wanted = 0;    ///< The load if all flows ran at their bounds.
    double pull = 0;      ///< The weights of its flows, times their shares.
    float top_level = 0;  ///< No flow's is higher.
    // Of the flows that it holds. The level and the times are lower limits.
    Index held_flows = 0;
    float held_load = 0;
    float held_level = infinity;
    float held_seconds = infinity;  ///< Their durations, with their latencies.
    float held_latency = infinity;
    Debt unfairness;           ///< From the fraction of their fair rates that they lack.
    Debt waste;                ///< From the fraction of the capacity that is unused meanwhile.
    Nanoseconds reviewed = 0;  ///< When those two were last brought up to date.

    Index first_member = 0, edge_count = 0;
    /// If a change of it reaches very many flows: how many were last solved with it.
    std::uint16_t crowd = 0;
    bool is_changed = false;
    std::int8_t due_bits = -1;  ///< It will be reviewed at the next multiple of 2 to this power.
    std::int8_t room_bits = 0;  ///< Its row has room for 2 to this power of members, if any.

    bool may_be_full() const { return wanted > capacity * (1 + 1e-9); }
  };

  Index add_resource(double capacity);
  /// The flow's rate is zero.
  Index add_flow(const Flow& flow, std::span<const Use> uses);
  void remove_flow(Index index);
  void set_bound(Flow& flow, double bound);

  /// Makes `bottleneck` hold the flow, which will take `seconds` in all.
  void hold(Flow& flow, Use bottleneck, double seconds);
  /// Makes the resource hold none, without telling the flows.
  static void forget_held(Resource& resource) {
    resource.held_flows = 0;
    resource.held_load = 0;
    resource.held_level = resource.held_seconds = resource.held_latency = infinity;
  }
  /// Undoes `hold`. It comes before any change of the flow's rate.
  void release(Flow& flow);

  std::size_t flow_count() const { return flows_.size() - spare_flows_.size(); }
  /// Above the index of every flow.
  Index flow_bound() const { return static_cast<Index>(flows_.size()); }
  Index resource_count() const { return static_cast<Index>(resources_.size()); }
  Flow& flow(Index index) { return flows_[index]; }
  Resource& resource(Index index) { return resources_[index]; }
  const Resource& resource(Index index) const { return resources_[index]; }
  std::span<const Use> edges(Index first, Index count) const {
    return {edges_.data() + first, count};
  }
  std::span<const Use> edges_of(const Flow& flow) const {
    return edges(flow.first_edge, flow.edge_count);
  }
  const Use& edge(Index index) const { return edges_[index]; }
  std::span<const Member> members_of(Index index) const {
    return {members_.data() + resources_[index].first_member, resources_[index].edge_count};
  }

  /// It tries the bottleneck first, which is at hand and the likeliest.
  template <class Predicate>
  bool any_use(const Flow& flow, Predicate is_so) const {
    return (flow.bottleneck.resource != none && is_so(flow.bottleneck)) ||
           std::ranges::any_of(edges_of(flow), is_so);
  }

  /// Calls `visit(index)` for each flow, in the order of memory.
  template <class Visit>
  void for_flows(Visit visit) const {
    for (Index word = 0; word < live_.size(); ++word) {
      for (std::uint64_t bits = live_[word]; bits != 0; bits &= bits - 1) {
        visit(64 * word + static_cast<Index>(std::countr_zero(bits)));
      }
    }
  }

  /// Calls `visit(flow)` for each use of the resource.
  template <class Visit>
  void for_flows_of(Index resource, Visit visit) const {
    for (const Member& member : members_of(resource)) visit(member.flow);
  }

 private:
  Index take_edges(Index count);
  void add_up_pull(Index index);
  void widen_row(Resource& resource);
  void give_back_row(const Resource& resource);

  std::vector<Resource> resources_;
  std::vector<Flow> flows_;
  std::vector<Index> spare_flows_;
  std::vector<std::uint64_t> live_;   ///< A bit for each of `flows_` that is not spare.
  std::vector<Use> edges_;            ///< A row for each flow.
  std::vector<Index> positions_;      ///< Of each edge, among the members of its resource.
  std::vector<Index> spare_edges_;    ///< By the length of the rows, which `positions_` links.
  std::vector<Member> members_;       ///< A row for each resource that is used.
  std::vector<Index> spare_members_;  ///< By the `room_bits` of the rows, which `flow` links.
};

}  // namespace tutti::sim
