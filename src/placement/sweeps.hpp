#pragma once

#include "placement/contest.hpp"
#include "placement/grid.hpp"

namespace tutti::placement {

/// Enters placements that put a squeezed grid's cells in one order, and fill the nodes with them
/// along a snake through the machine. They need no side to divide another, nor equal nodes.
void enter_sweeps(Contest& contest, const Grid& grid);

}  // namespace tutti::placement
