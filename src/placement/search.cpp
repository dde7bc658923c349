#include "placement/search.hpp"

#include <utility>

#include "placement/annealing.hpp"
#include "placement/bands.hpp"
#include "placement/bisection.hpp"
#include "placement/folds.hpp"
#include "placement/recognition.hpp"
#include "placement/sweeps.hpp"
#include "placement/tiles.hpp"

namespace tutti::placement {
namespace {

/// Beyond this, bisection takes tenths of a second.
constexpr int large_graph = 1 << 15;
/// Beyond this, so does refining each of many small parts.
constexpr int most_to_refine_in_parts = 1 << 11;

/// Whether the best so far has an ideal cut, and one hop for each edge in it.
bool is_ideal(const Contest& contest, Weight least_cut) {
  const Score& best = contest.best().score;
  return best.hops <= least_cut && (contest.objective() != Objective::load || best.load <= 1);
}

/// For a large graph, a construction with nearly the ideal cut is enough: bisection would take
/// long, and is unlikely to do better.
bool is_near_enough(const Contest& contest, Weight least_cut) {
  return contest.graph().size() > large_graph && contest.best().score.cut <= least_cut * 9 / 8;
}

}  // namespace

Search::Search(const Graph& graph, const Grid& grid, Objective objective, Effort effort)
    : Search(graph, cuts_across(grid), objective, effort) {
  grid_ = &grid;
}

Search::Search(const Graph& graph, FirstCuts first_cuts, Objective objective, Effort effort)
    : graph_(graph), first_cuts_(std::move(first_cuts)), objective_(objective), effort_(effort) {}

Placement Search::place(const Target& target) {
  Contest contest(graph_, target, objective_);
  if (contest.best().score.cut == 0) return contest.best();
  if (target.has_zones()) {
    enter_zone_by_zone(contest);
  } else if (grid_ != nullptr) {
    enter_for_grid(contest);
  } else {
    enter_for_graph(contest);
  }
  return contest.best();
}

Placement Search::place_part(std::span<const int> vertices, const Target& target) {
  if (std::ssize(vertices) == graph_.size()) return place(target);
  scratch_.resize(graph_.size());
  const Graph part = graph_.among(vertices, scratch_);
  const bool is_one_of_many =
      graph_.size() > most_to_refine_in_parts && part.size() < graph_.size() / 8;
  const Effort effort = is_one_of_many ? std::min(effort_, Effort::unrefined) : effort_;
  return Search(part, cuts_among(first_cuts_, vertices), objective_, effort).place(target);
}

/// First the fewest edges between zones, and then each zone's share on its own network.
void Search::enter_zone_by_zone(Contest& contest) {
  const Target& target = contest.target();
  const Placement among_zones = place(target.with_zones_as_nodes(graph_.size()));
  std::vector<std::vector<int>> members(target.zones().size());
  for (int vertex = 0; const int zone : among_zones.nodes) members[zone].push_back(vertex++);
  std::string strategy = "zone by zone";
  Assignment nodes(graph_.size());
  for (int zone = 0; zone < std::ssize(members); ++zone) {
    if (members[zone].empty()) continue;
    const Placement inside = place_part(members[zone], target.zones()[zone]);
    for (auto node = inside.nodes.begin(); const int vertex : members[zone]) {
      nodes[vertex] = target.first_node(zone) + *node++;
    }
    if (members[zone].size() == nodes.size()) strategy = "in one zone: " + inside.strategy;
  }
  contest.enter(strategy, std::move(nodes));
  // Those shares may not divide into good tiles, so the tiles are also made first and then shared.
  if (grid_ != nullptr && among_zones.score.cut > 0) enter_bands(contest, *grid_, effort_);
}

void Search::enter_for_grid(Contest& contest) const {
  const Weight least_cut = ideal_cut(*grid_, contest.target().largest_capacity());
  const bool folded = enter_folds(contest, *grid_);
  if (is_ideal(contest, least_cut)) return;
  const bool fold_suffices = folded && is_near_enough(contest, least_cut);
  if (!fold_suffices) enter_sweeps(contest, *grid_);
  if (is_ideal(contest, least_cut)) return;

  // Bands are refined apart: a good start for refinement does not always lead to a good end.
  Contest banded = contest;
  const bool bands_lead = enter_bands(banded, *grid_, effort_);
  const bool bands_suffice =
      bands_lead && (is_ideal(banded, least_cut) || is_near_enough(banded, least_cut));
  if (!fold_suffices && !bands_suffice) {
    enter_bisection(contest);
    if (bands_lead) refine(banded);
  }
  if (bands_lead) contest.enter(banded.best().strategy, banded.best().nodes);
}

void Search::enter_for_graph(Contest& contest) const {
  if (const std::optional<GridInGraph> found = recognise_grid(graph_)) {
    const Placement as_grid = placement::place(found->grid, contest.target(), objective_, effort_);
    Assignment nodes(graph_.size());
    for (int cell = 0; const int vertex : found->vertices) nodes[vertex] = as_grid.nodes[cell++];
    contest.enter(as_grid.strategy, std::move(nodes));
    if (found->has_true_weights) return;
  }
  enter_bisection(contest);
}

void Search::enter_bisection(Contest& contest) const {
  if (effort_ == Effort::constructions) return;
  contest.enter("recursive bisection", bisect(graph_, contest.target(), first_cuts_));
  refine(contest);
}

/// Each round for the longest edge aims at one hop less. The other objectives take one round.
void Search::refine(Contest& contest) const {
  if (effort_ != Effort::full) return;
  constexpr int most_rounds = 4;
  const std::string strategy = contest.best().strategy + ", refined";
  for (int round = 0; round < most_rounds; ++round) {
    const Weight longest = contest.best().score.longest;
    contest.enter(strategy, anneal(graph_, contest.target(), objective_, contest.best()));
    if (objective_ != Objective::longest || contest.best().score.longest >= longest) return;
  }
}

Placement place(const Grid& grid, const Target& target, Objective objective, Effort effort) {
  const Grid squeezed = grid.squeezed();
  const Graph graph = squeezed.graph();
  return Search(graph, squeezed, objective, effort).place(target);
}

Placement place(const Graph& graph, const Target& target, const Partitioner& partitioner,
                Objective objective) {
  return Search(graph, cuts_of_graph(partitioner), objective, Effort::full).place(target);
}

}  // namespace tutti::placement
