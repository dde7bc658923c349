#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sim/event_queue.hpp"

namespace tutti::sim {

/// Flows that share resources by weighted max-min fairness.
///
/// A change re-solves only the flows that it can reach through resources that might be full. If
/// those are very many, a *calm* follows, of 1/32 or 1/16 of their typical duration, in which they
/// keep their rates. Otherwise n flows on one backbone would take n^2 steps. Much shorter flows
/// stay *lively*: they are solved again at every change, among their neighbours alone.
class Sharing {
 public:
  using Token = std::uintptr_t;

  struct Use {
    int resource;
    double share;  ///< Of the flow's rate, that the resource carries.
  };

  struct Demand {
    Token token;
    double work;    ///< In the unit that capacities are given in per second.
    double weight;  ///< Rates at a bottleneck are in proportion to it.
    double bound;   ///< On the rate. Finite.
    std::span<const Use> uses;
  };

  /// Sets of up to `always_exact` flows are re-solved at every change.
  explicit Sharing(std::size_t always_exact = 64) : always_exact_(always_exact) {}

  int add_resource(double capacity);
  /// The flow begins at `start`, which is not before `now()`.
  void add_flow(Nanoseconds start, const Demand& demand);

  /// When something next happens, or `never`. It may be `now()`.
  Nanoseconds next_time();
  /// Moves to a time not after `next_time()`, and appends the flows that end then.
  void advance(Nanoseconds time, std::vector<Token>& ended);
  Nanoseconds now() const { return now_; }

 private:
  struct Attachment : Use {
    std::uint32_t position;  ///< Among the resource's members.
  };

  struct Flow {
    Token token;
    double rest;  ///< Of the work, at `updated`.
    double work, weight, bound, rate;
    Nanoseconds updated, end;
    std::uint32_t version = 0;  ///< Tells current entries in `ends_` from void ones.
    std::uint64_t solve = 0;    ///< The last that took it in.
    bool is_fixed, keeps_rate;  ///< In that solve.
    Nanoseconds calm_until;
    std::vector<Attachment> uses;
  };

  struct Member {
    std::uint32_t flow, use;
  };

  struct Resource {
    double capacity;
    double wanted = 0;  ///< If all members ran at their bounds.
    double pull = 0;    ///< The members' weights.
    std::vector<Member> members;
    Nanoseconds calm_until = 0;
    double typical_seconds = 0;  ///< Of the flows in that calm.
    bool is_changed = false;     ///< Then it is in `changed_`.
    bool is_deferred = false;
    bool may_have_lively = false;
    // During a solve.
    std::uint64_t solve = 0;
    double rest = 0, open_pull = 0;
    std::uint32_t open_members = 0;

    bool may_be_full() const { return wanted > capacity * (1 + 1e-9); }
  };

  struct End {
    std::uint32_t flow, version;
  };

  /// A flow or a resource, and the level of rate per weight at which it stops flows from growing.
  struct Limit {
    double level;
    std::uint32_t index;
  };

  void start(std::uint32_t index);
  void finish(std::uint32_t index);
  void note_change(int index);
  void set_rate(std::uint32_t index, double rate);
  bool is_void(const End& end) const { return flows_[end.flow].version != end.version; }

  void solve_changes();
  enum class Reach : bool { all, lively };
  void solve_from(int changed);
  Nanoseconds gather(int changed, Reach reach);
  void take_in(int resource);
  void take_in_flow(std::uint32_t index, Reach reach);
  void fill();
  void fix(std::uint32_t index, double rate);
  void calm_down();
  void mark_lively(const Flow& flow);

  std::size_t always_exact_;
  Nanoseconds now_ = 0;
  std::vector<Resource> resources_;
  std::vector<Flow> flows_;
  std::vector<std::uint32_t> spare_flows_;
  EventQueue<std::uint32_t> starts_;
  EventQueue<End> ends_;
  std::vector<int> changed_;
  EventQueue<int> deferred_;

  std::uint64_t solve_ = 0;
  std::vector<std::uint32_t> gathered_;  ///< Its flows.
  std::vector<std::uint32_t> reached_;   ///< Its resources.
  std::vector<Limit> flow_limits_;
  std::vector<Limit> resource_limits_;
};

}  // namespace tutti::sim
