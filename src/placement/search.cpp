#include "placement/search.hpp"

#include "placement/annealing.hpp"
#include "placement/bisection.hpp"
#include "placement/folds.hpp"
#include "placement/sweeps.hpp"
#include "placement/tiles.hpp"

namespace tutti::placement {
namespace {

/// Beyond this, bisection takes tenths of a second.
constexpr int large_graph = 1 << 15;

/// Whether the best so far has an ideal cut, and one hop for each edge in it. For a large graph, a
/// fold with nearly that cut is enough: bisection would take long, and is unlikely to do better.
bool is_settled(const Contest& contest, Weight least_cut, bool folded) {
  const Score& best = contest.best().score;
  if (contest.graph().size() > large_graph && folded && best.cut <= least_cut * 9 / 8) return true;
  if (contest.objective() == Objective::load && best.load > 1) return false;
  return best.hops <= least_cut;
}

/// Each round for the longest edge aims at one hop less. The other objectives take one round.
void refine(Contest& contest, Placement start) {
  constexpr int most_rounds = 4;
  const std::string strategy = start.strategy + ", refined";
  for (int round = 0; round < most_rounds; ++round) {
    const Weight longest = start.score.longest;
    if (!contest.enter(strategy,
                       anneal(contest.graph(), contest.target(), contest.objective(), start))) {
      return;
    }
    start = contest.best();
    if (contest.objective() != Objective::longest || start.score.longest >= longest) return;
  }
}

void enter_bisection_and_refinement(Contest& contest, const FirstCuts& first_cuts) {
  contest.enter("recursive bisection", bisect(contest.graph(), contest.target(), first_cuts));
  refine(contest, contest.best());
}

}  // namespace

Placement place(const Grid& grid, const Target& target, Objective objective, Effort effort) {
  const Grid squeezed = grid.squeezed();
  const Graph graph = squeezed.graph();
  Contest contest(graph, target, objective);
  if (contest.best().score.cut == 0) return contest.best();
  const Weight least_cut = ideal_cut(squeezed, target.largest_capacity());
  const bool folded = enter_folds(contest, squeezed);
  if (!is_settled(contest, least_cut, folded)) enter_sweeps(contest, squeezed);
  if (!is_settled(contest, least_cut, folded) && effort == Effort::full) {
    enter_bisection_and_refinement(contest, cuts_across(squeezed));
  }
  return contest.best();
}

Placement place(const Graph& graph, const Target& target, const Partitioner& partitioner,
                Objective objective) {
  Contest contest(graph, target, objective);
  if (contest.best().score.cut > 0) {
    enter_bisection_and_refinement(contest, cuts_of_graph(partitioner));
  }
  return contest.best();
}

}  // namespace tutti::placement
