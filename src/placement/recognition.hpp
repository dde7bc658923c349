#pragma once

#include <optional>
#include <vector>

#include "placement/grid.hpp"

namespace tutti::placement {

struct GridInGraph {
  Grid grid;                  ///< Squeezed. A ring of four comes as two axes of two.
  std::vector<int> vertices;  ///< Of each cell.
  /// Whether the edges along each axis weigh the same, so that the grid's scores rank as the
  /// graph's.
  bool has_true_weights = false;
};

/// The grid that has just the edges of `graph`, however its vertices are numbered.
std::optional<GridInGraph> recognise_grid(const Graph& graph);

}  // namespace tutti::placement
