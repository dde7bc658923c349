#pragma once

#include <cstdint>

#include "placement/contest.hpp"
#include "placement/first_cuts.hpp"
#include "placement/grid.hpp"

// Each search makes candidates, scores them and keeps the best, so it is never worse than the
// identity. It depends on nothing but its arguments. The target has a slot for every vertex.

namespace tutti::placement {

enum class Effort : std::uint8_t {
  constructions,  ///< No bisection or refinement, which take most of the time.
  full,
};

Placement place(const Grid& grid, const Target& target, Objective objective = Objective::hops,
                Effort effort = Effort::full);
Placement place(const Graph& graph, const Target& target, const Partitioner& partitioner,
                Objective objective = Objective::hops);

}  // namespace tutti::placement
