#pragma once

#include <string>

#include "placement/score.hpp"

namespace tutti::placement {

struct Placement {
  std::string strategy;  ///< In a few words, for people.
  Assignment nodes;
  Score score;
};

/// Keeps the best of the candidates. The identity enters first, and the earlier one wins a tie.
class Contest {
 public:
  /// Both outlive it, and the target has a slot for every vertex.
  Contest(const Graph& graph, const Target& target, Objective objective);

  const Graph& graph() const { return graph_; }
  const Target& target() const { return target_; }
  Objective objective() const { return objective_; }
  const Placement& best() const { return best_; }

  /// Whether the candidate is the best so far. It is not if it has an `undefined` node or overfills
  /// one, so a construction need not know which parts of the machine are missing.
  bool enter(std::string strategy, Assignment nodes);

 private:
  bool fits(const Assignment& nodes) const;

  const Graph& graph_;
  const Target& target_;
  Objective objective_;
  Placement best_;
};

}  // namespace tutti::placement
