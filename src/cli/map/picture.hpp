#pragma once

#include <string>

#include "cli/map/outcome.hpp"
#include "cli/map/site.hpp"

namespace tutti::cli {

/// An SVG of the grid before and after: each rank in the colour of its node, each edge that leaves
/// a node in the colour of its length, and a count of the edges by length.
std::string draw_picture(const Outcome& outcome, const Site& site);

}  // namespace tutti::cli
