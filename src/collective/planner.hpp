#pragma once

#include <cstdint>
#include <optional>

#include "collective/estimate.hpp"

namespace tutti::collective {

/// Up to here, a root talks to everyone in less time than a tree's extra hops take.
inline constexpr int few_ranks = 8;

enum class Hierarchy : std::uint8_t { never, if_faster, always };

/// A Problem as plain values, with what the settings and the brackets allow.
struct Question {
  Family family{};
  Hierarchy hierarchy{};
  Crowd crowd;
  Count bytes = 0;
  std::optional<LinkCosts> measured{};  ///< Only for ranks on several hosts.

  friend bool operator==(const Question&, const Question&) = default;
};

struct Plan {
  Algorithm algorithm{};
  // The form that a hierarchical algorithm would take, as in Tuning.
  bool goes_host_by_host = false;
  int rails = 1;
};

/// For few ranks, and inside a real host. Copying and arithmetic count there as much as messages
/// do, so the sizes at which algorithms change come from measurements.
Plan plan_by_thresholds(const Question& question);

/// Whether a cost model says enough about such ranks.
inline bool can_estimate(const Crowd& crowd, bool is_simulated) {
  return crowd.hosts > 1 || (is_simulated && crowd.ranks > few_ranks);
}

/// The algorithm with the least estimate. `simulated` is null in a real job.
Plan plan_by_estimates(const Question& question, const CostModel* simulated);

/// Compares estimates on one cost model.
class Planner {
 public:
  Planner(const CostModel& costs, bool is_simulated) : costs_(costs), is_simulated_(is_simulated) {}

  Plan plan_real_scan(const Question& question) const;
  Plan plan(const Question& question) const;

 private:
  struct Bid {
    Plan plan;
    Count time;
  };

  Bid best_flat(Family family, const Crowd& crowd, Count bytes,
                Algorithm excluded = Algorithm::automatic) const;
  Bid best_hierarchical(Family family, const Crowd& crowd, Count bytes) const;
  Count two_levels(Family family, const Crowd& crowd, Count bytes) const;
  Count on_rails(const Crowd& crowd, Count bytes, int rails) const;

  const CostModel& costs_;
  bool is_simulated_;
};

}  // namespace tutti::collective
