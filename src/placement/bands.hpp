#pragma once

#include "placement/search.hpp"

namespace tutti::placement {

/// Enters a placement that slices a squeezed grid into bands, and those again, down to tiles that
/// may differ in shape and orientation. Returns whether it took the lead.
bool enter_bands(Contest& contest, const Grid& grid, Effort effort);

}  // namespace tutti::placement
