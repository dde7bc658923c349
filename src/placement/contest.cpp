#include "placement/contest.hpp"

#include <utility>

#include "base/assertion.hpp"

namespace tutti::placement {

Contest::Contest(const Graph& graph, const Target& target, Objective objective)
    : graph_(graph),
      target_(target),
      objective_(objective),
      best_{"identity", target.identity(graph.size())} {
  best_.score = score(graph, target, best_.nodes);
}

bool Contest::enter(std::string strategy, Assignment nodes) {
  TUTTI_ASSERT(std::ssize(nodes) == graph_.size());
  if (!fits(nodes)) return false;
  Score result = score_lengths(graph_, target_, nodes);
  const auto wins = [&] { return result.rank_by(objective_) < best_.score.rank_by(objective_); };
  if (!wins()) return false;  // Even with no load.
  result.load = busiest_load(graph_, target_, nodes);
  if (!wins()) return false;
  best_ = {std::move(strategy), std::move(nodes), result};
  return true;
}

bool Contest::fits(const Assignment& nodes) const {
  std::vector<int> taken(target_.size());
  return std::ranges::all_of(nodes, [&](int node) {
    return node != undefined && ++taken[node] <= target_.capacity(node);
  });
}

}  // namespace tutti::placement
