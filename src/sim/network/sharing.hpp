#pragma once

#include <functional>
#include <span>
#include <vector>

#include "sim/event_queue.hpp"
#include "sim/network/calm.hpp"
#include "sim/network/subproblem.hpp"

namespace tutti::sim {

/// How far a Sharing may stray from max-min fairness. All but the counts of flows are fractions.
struct Tolerance {
  std::size_t exact_flows = 64;  ///< So many that affect each other are solved at every change.
  double rate = 0.005;           ///< Of its fair rate, that a flow may lack on average.
  double debt = 0.001;           ///< Of its duration, that it may lose on top of that.
  double waste = 0.004;  ///< The same, for unused capacity while it waits as part of a crowd.
  /// Of its duration, that a flow may wait for a solve. It grows with the square of the flows that
  /// the solve will take in, up to `large_crowd`.
  double least_wait = 0.001, most_wait = 0.03, large_crowd = 1024;
  double latency_wait = 0.025;  ///< Of its latency, that it may wait in any crowd.
  double latency = 0.005;       ///< Of its latency, that a flow may lose with no remedy.
  /// Of a crowd's flows, that may end during its Calm. It is less in proportion below `calm_crowd`.
  double calm = 0.05, calm_crowd = 256;

  static Tolerance none() {
    return {std::numeric_limits<std::size_t>::max(), 0, 0, 0, 0, 0, 1, 0, 0, 0, 1};
  }
};

/// Flows that share resources by weighted max-min fairness. No resource is ever over its capacity.
///
/// A change solves again all the flows that it can reach through resources that might be full. If
/// those are many, their resources are *crowded*, and n flows on one backbone would take n^2 steps.
/// So there a new flow first takes what is unused, and what an old one leaves stays unused. Each
/// resource keeps account of what this costs the flows that it holds. When that reaches the
/// tolerance, its flows are solved again while all others keep their rates. If that would take
/// in a good part of all flows, whole crowds are solved instead, and a Calm follows.
class Sharing {
 public:
  using Index = FlowGraph::Index;
  using Token = FlowGraph::Token;
  using Use = FlowGraph::Use;

  struct Demand {
    Token token;
    double work;    ///< In the unit that capacities are given in per second.
    double weight;  ///< Rates at a bottleneck are in proportion to it.
    double bound;   ///< On the rate. Finite.
    std::span<const Use> uses;
    double latency = 0;  ///< The seconds that it has taken already.
  };

  explicit Sharing(Tolerance tolerance = {}) : tolerance_(tolerance) {}
  Sharing(const Sharing&) = delete;
  Sharing& operator=(const Sharing&) = delete;

  Index add_resource(double capacity) { return graph_.add_resource(capacity); }
  /// From now on. The flows that use the resource get the bounds that `bound_of` gives.
  void set_capacity(Index resource, double capacity, const std::function<double(Token)>& bound_of);
  /// It begins now.
  void add_flow(const Demand& demand);

  /// When something next happens, which may be `now()`. It is `never` if there is no flow, or if
  /// none would end within `longest_time`.
  Nanoseconds next_time();
  /// Moves to a time not after `next_time()`, and appends the flows that end then.
  void advance(Nanoseconds time, std::vector<Token>& ended);
  Nanoseconds now() const { return now_; }

  bool is_idle() const { return graph_.flow_count() == 0; }
  bool is_used(Index resource) const { return graph_.resource(resource).edge_count > 0; }
  /// Calls `visit(token, rate)` for each use of the resource.
  void visit_flows(Index resource, const std::function<void(Token, double)>& visit);
  /// How many flows have been solved, each as often as it was.
  Count solved_flows() const { return subproblem_.solved_flows(); }

 private:
  static constexpr Index none = FlowGraph::none;

  using Flow = FlowGraph::Flow;
  using Resource = FlowGraph::Resource;

  struct End {
    Index flow;
    std::uint32_t time;  ///< The low bits, which tell most void entries.
  };

  void widen_horizon();
  void move_horizon(Nanoseconds time);
  void finish(Index index);
  void settle_changes();
  void start(Index index);
  void take_what_is_unused(Index index);
  void add_load(const Flow& flow, double rate);
  void set_rate(Index index, double rate);
  bool is_content(const Flow& flow) const;
  double duration_at(const Flow& flow, double rate) const;
  void hold(Flow& flow, Use bottleneck);
  double patience_at(const Resource& resource) const;
  double calm_at(const Resource& resource, double duration) const;
  void review(Index index);

  bool solve_unless_crowded();
  void solve_due();
  bool is_much_due() const;
  bool is_subproblem_large() const;
  void solve_crowds();
  void take_in_due(Index index);
  void take_in_with_rivals(Index index);
  void grow_subproblem(std::size_t first, std::size_t flows);
  void plan_calm();
  void adopt_solution();

  Tolerance tolerance_;
  Nanoseconds now_ = 0;
  Nanoseconds busy_since_ = 0;
  Calm calm_;
  FlowGraph graph_;
  Subproblem subproblem_{graph_};
  /// A crowd is solved again long before most of its flows end. So `ends_` may lack the ends from
  /// the horizon on.
  Nanoseconds horizon_ = never;
  EventQueue<End> ends_;
  EventQueue<Index> reviews_;
  EventQueue<Index> newcomers_;  ///< Provisional flows, by when they must have their shares.
  std::vector<Index> started_, changed_;
  std::vector<Index> due_;     ///< Resources to solve now.
  std::vector<Index> solved_;  ///< The flows of the last try.
  std::vector<float> claims_;  ///< By resource, the shares of a flow that is being given a rate.
};

}  // namespace tutti::sim
