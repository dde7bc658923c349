#pragma once

#include <array>
#include <cstdint>

#include "placement/graph.hpp"
#include "placement/target.hpp"

namespace tutti::placement {

/// In the order in which they break ties.
enum class Objective : std::uint8_t { hops, cut, longest, load };

/// Less is better. An edge counts as many times as its weight, except in `longest`.
struct Score {
  Weight hops = 0;     ///< The sum of the edges' lengths.
  Weight cut = 0;      ///< The edges that leave a node.
  Weight longest = 0;  ///< The hops of the longest edge.
  Weight load = 0;     ///< The edges that cross the busiest link, in its busier direction.

  /// Compares as the objective does: by itself, and then by the others.
  std::array<Weight, 5> rank_by(Objective objective) const {
    const std::array all{hops, cut, longest, load};
    return {all[static_cast<std::size_t>(objective)], hops, cut, longest, load};
  }

  friend bool operator==(const Score&, const Score&) = default;
};

/// All but the load, which takes several times as long.
Score score_lengths(const Graph& graph, const Target& target, const Assignment& nodes);
Weight busiest_load(const Graph& graph, const Target& target, const Assignment& nodes);
Score score(const Graph& graph, const Target& target, const Assignment& nodes);

}  // namespace tutti::placement
