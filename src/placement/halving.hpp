#pragma once

#include <cstdint>
#include <vector>

#include "placement/graph.hpp"

namespace tutti::placement {

/// For each vertex, 0 for the first half and 1 for the second.
using Halves = std::vector<std::uint8_t>;

/// One step of a recursive bisection: the vertices on a part of the machine are to be shared
/// between its halves.
struct Halving {
  Graph graph;
  int first_size = 0;   ///< Exactly so many go to the first half.
  Weight cut_cost = 1;  ///< For each unit of weight between the halves.
  /// What a vertex saves in the second half, on its edges to the rest of the machine.
  std::vector<Weight> pull;

  Weight cost(const Halves& halves) const;
  /// Gives the halves their exact sizes, and then lowers the cost while it can.
  void improve(Halves& halves) const;
};

}  // namespace tutti::placement
