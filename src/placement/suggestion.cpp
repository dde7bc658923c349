#include "placement/suggestion.hpp"

#include <optional>
#include <utility>

#include "placement/search.hpp"

namespace tutti::placement {
namespace {

/// Lists the ways to set the lengths from `axis` on, so that their product is `cells`. Among axes
/// of the same kind the lengths descend, as their order makes no difference.
void list_grids(Grid& grid, int axis, int cells, const std::vector<int>& divisors,
                std::vector<Grid>& grids) {
  if (axis == grid.dimensions()) {
    if (cells == 1) grids.push_back(grid);
    return;
  }
  int most = cells;
  for (int earlier = 0; earlier < axis; ++earlier) {
    const Grid::Axis& other = grid.axes[earlier];
    if (other.periodic == grid.axes[axis].periodic) most = std::min(most, other.length);
  }
  for (const int length : divisors) {
    if (length > most) break;
    if (cells % length != 0) continue;
    grid.axes[axis].length = length;
    list_grids(grid, axis + 1, cells / length, divisors, grids);
  }
}

/// In proportion to the surface of a cell.
Count sum_of_lengths(const Grid& grid) {
  Count sum = 0;
  for (const Grid::Axis& axis : grid.axes) sum += axis.length;
  return sum;
}

Graph weighted_by_faces(Grid grid) {
  for (Grid::Axis& axis : grid.axes) {
    // Two cells on a periodic axis meet in two faces.
    axis.weight = axis.length * (axis.periodic && axis.length == 2 ? 2 : 1);
  }
  return grid.graph();
}

}  // namespace

Grid suggest_grid(int ranks, const std::vector<bool>& periods, const Target& target,
                  Objective objective) {
  std::vector<int> divisors;
  for (int divisor = 1; divisor <= ranks; ++divisor) {
    if (ranks % divisor == 0) divisors.push_back(divisor);
  }
  Grid blank;
  for (const bool periodic : periods) blank.axes.push_back({1, periodic});
  std::vector<Grid> grids;
  list_grids(blank, 0, ranks, divisors, grids);
  std::ranges::stable_sort(grids, {}, sum_of_lengths);
  grids.resize(std::min<std::size_t>(grids.size(), std::clamp((1 << 20) / ranks, 1, 16)));

  std::optional<std::pair<std::array<Weight, 5>, Grid>> best;
  for (const Grid& grid : grids) {
    // A cell of twice the surface costs too much inside the nodes, whatever the network sees.
    if (sum_of_lengths(grid) > 2 * sum_of_lengths(grids[0])) break;
    const Assignment nodes = place(grid, target, objective, Effort::constructions).nodes;
    const auto rank = score(weighted_by_faces(grid), target, nodes).rank_by(objective);
    if (!best || rank < best->first) best = {rank, grid};
  }
  return best->second;
}

}  // namespace tutti::placement
