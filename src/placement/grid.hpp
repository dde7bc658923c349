#pragma once

#include <string>
#include <vector>

#include "placement/graph.hpp"

namespace tutti::placement {

/// A Cartesian topology. Its cells are numbered in row-major order, and their number fits an int.
struct Grid {
  struct Axis {
    int length = 1;
    bool periodic = false;
    int weight = 1;  ///< Of each edge along it.

    /// Whether an edge joins its ends. Two cells are neighbours once, even if it is periodic.
    bool is_ring() const { return periodic && length > 2; }
  };

  std::vector<Axis> axes;

  int dimensions() const { return static_cast<int>(axes.size()); }
  int cells() const;
  /// The difference between the numbers of neighbours along the axis.
  int stride(int axis) const;
  /// Moves on to the next cell's coordinates.
  void advance(std::vector<int>& coordinates) const;

  /// Without its axes of length 1, which changes no cell's number.
  Grid squeezed() const;
  Graph graph() const;
};

/// As in 8x8x4.
std::string spell_sides(const std::vector<int>& sides);

}  // namespace tutti::placement
