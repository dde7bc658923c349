#pragma once

#include <vector>

#include "placement/grid.hpp"
#include "placement/score.hpp"

namespace tutti::placement {

/// The grid of `ranks` cells, with an axis for each of `periods`, that suits the target best.
///
/// Counting edges would always choose a line. So the grid is taken to divide a cubic domain, and an
/// edge weighs as much as the face between its cells, which grows with the length of its axis.
Grid suggest_grid(int ranks, const std::vector<bool>& periods, const Target& target,
                  Objective objective);

}  // namespace tutti::placement
