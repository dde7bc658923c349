#include "placement/sweeps.hpp"

#include <numeric>
#include <utility>

#include "placement/curves.hpp"

namespace tutti::placement {
namespace {

/// The numbers from 0 on, by ascending key, and then by themselves.
std::vector<int> order_by(const std::vector<Count>& keys) {
  std::vector<int> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int index) { return keys[index]; });
  return order;
}

std::vector<int> nodes_along_snake(const Target& target) {
  const std::vector<int> sides(target.shape().sides.rbegin(), target.shape().sides.rend());
  std::vector<Count> steps(target.size());
  for (int node = 0; node < target.size(); ++node) {
    steps[node] = snake_step(sides, target.position(node));
  }
  return order_by(steps);
}

Assignment fill(const Target& target, const std::vector<int>& route,
                const std::vector<Count>& keys) {
  Assignment nodes(keys.size());
  auto node = route.begin();
  for (int taken = 0; const int cell : order_by(keys)) {
    nodes[cell] = *node;
    if (++taken < target.capacity(*node)) continue;
    taken = 0;
    ++node;
  }
  return nodes;
}

/// Up one strip along the axis `lengthwise`, and down the next.
std::vector<Count> strip_keys(const Grid& grid, int lengthwise, int width) {
  std::vector<int> strips;
  for (const Grid::Axis& axis : grid.axes) {
    strips.push_back(static_cast<int>(divide_up(axis.length, width)));
  }
  strips[lengthwise] = 1;
  const int length = grid.axes[lengthwise].length;
  std::vector<Count> keys(grid.cells());
  std::vector<int> at(grid.axes.size());
  for (Count& key : keys) {
    int strip = 0;
    for (int axis = grid.dimensions() - 1; axis >= 0; --axis) {
      if (axis != lengthwise) strip = strip * strips[axis] + at[axis] / width;
    }
    const Count turn = snake_step(strips, strip);
    key = turn * length + (turn % 2 == 0 ? at[lengthwise] : length - 1 - at[lengthwise]);
    grid.advance(at);
  }
  return keys;
}

/// By the distance from a corner, which on a line of nodes keeps the longest edge short. Cells at
/// one distance are in the order of their coordinates along `axes`.
std::vector<Count> diagonal_keys(const Grid& grid, const std::vector<int>& axes) {
  std::vector<Count> keys(grid.cells());
  std::vector<int> at(grid.axes.size());
  for (Count& key : keys) {
    Count distance = 0;
    Count within_diagonal = 0;
    for (const int index : axes) {
      const Grid::Axis& axis = grid.axes[index];
      // A ring starts in its middle, and spreads both ways.
      distance += std::abs(at[index] - (axis.is_ring() ? axis.length / 2 : 0));
      within_diagonal = within_diagonal * axis.length + at[index];
    }
    key = distance * std::ssize(keys) + within_diagonal;
    grid.advance(at);
  }
  return keys;
}

void enter_diagonals(Contest& contest, const Grid& grid, const std::vector<int>& route) {
  std::vector<Count> lengths;
  for (const Grid::Axis& axis : grid.axes) lengths.push_back(axis.length);
  std::vector<int> axes = order_by(lengths);
  contest.enter("diagonals", fill(contest.target(), route, diagonal_keys(grid, axes)));
  std::ranges::reverse(axes);
  contest.enter("diagonals", fill(contest.target(), route, diagonal_keys(grid, axes)));
}

/// The side of the largest cube of `dimensions` that has at most `cells`.
int cube_side(int cells, int dimensions) {
  for (int side = 2;; ++side) {
    Count cube = 1;
    for (int axis = 0; axis < dimensions && cube <= cells; ++axis) cube *= side;
    if (cube > cells) return side - 1;
  }
}

}  // namespace

void enter_sweeps(Contest& contest, const Grid& grid) {
  const Target& target = contest.target();
  const std::vector<int> route = nodes_along_snake(target);
  const int narrow = cube_side(target.largest_capacity(), grid.dimensions());
  const int affordable_axes = std::clamp((1 << 17) / grid.cells(), 1, grid.dimensions());
  for (int lengthwise = 0; lengthwise < affordable_axes; ++lengthwise) {
    for (const int width : {narrow, narrow + 1}) {
      const bool is_snake = width == 1 || grid.dimensions() == 1;
      contest.enter(is_snake ? "snake" : "strips of width " + std::to_string(width),
                    fill(target, route, strip_keys(grid, lengthwise, width)));
    }
  }
  if (contest.objective() == Objective::longest) enter_diagonals(contest, grid, route);
}

}  // namespace tutti::placement
