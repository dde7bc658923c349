#pragma once

#include "placement/contest.hpp"

namespace tutti::placement {

/// Refines a placement by swapping vertices between nearby nodes, at first even at a small loss.
/// The work is bounded, and the same input gives the same result. That may be worse than `start`.
Assignment anneal(const Graph& graph, const Target& target, Objective objective,
                  const Placement& start);

}  // namespace tutti::placement
