#pragma once

#include "placement/first_cuts.hpp"
#include "placement/target.hpp"

namespace tutti::placement {

/// Halves the machine and the graph together until each part is one node. It works for any graph
/// on any target.
Assignment bisect(const Graph& graph, const Target& target, const FirstCuts& first_cuts);

}  // namespace tutti::placement
