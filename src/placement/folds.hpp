#pragma once

#include "placement/contest.hpp"
#include "placement/grid.hpp"

namespace tutti::placement {

/// Enters the best regular placements of a squeezed grid. Each cuts the grid into tiles, one for
/// each node, splits the machine's sides into factors, and lays each axis of tiles on a curve
/// through factors of its own. Permutations of axes, folds, Gray codes, snakes, Hamiltonian cycles
/// and interleaved rings are all of that form. Returns whether one of them took the lead.
bool enter_folds(Contest& contest, const Grid& grid);

}  // namespace tutti::placement
