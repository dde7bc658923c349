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
  unrefined,      ///< Bisection too.
  full,
};

/// The search for one graph, or for parts of it, on any target.
class Search {
 public:
  /// `graph` is that of the squeezed `grid`. Both outlive the search.
  Search(const Graph& graph, const Grid& grid, Objective objective, Effort effort);
  Search(const Graph& graph, FirstCuts first_cuts, Objective objective, Effort effort);

  Placement place(const Target& target);
  /// Places some of the vertices, given in ascending order, as if there were no others.
  Placement place_part(std::span<const int> vertices, const Target& target);

 private:
  void enter_zone_by_zone(Contest& contest);
  void enter_for_grid(Contest& contest) const;
  void enter_for_graph(Contest& contest) const;
  void enter_bisection(Contest& contest) const;
  void refine(Contest& contest) const;

  const Graph& graph_;
  const Grid* grid_ = nullptr;
  FirstCuts first_cuts_;
  Objective objective_;
  Effort effort_;
  std::vector<int> scratch_;
};

Placement place(const Grid& grid, const Target& target, Objective objective = Objective::hops,
                Effort effort = Effort::full);
Placement place(const Graph& graph, const Target& target, const Partitioner& partitioner,
                Objective objective = Objective::hops);

}  // namespace tutti::placement
