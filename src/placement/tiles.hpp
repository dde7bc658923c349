#pragma once

#include <vector>

#include "placement/grid.hpp"

namespace tutti::placement {

/// How the tiles, each of which goes to one node, divide one axis of a grid.
struct Division {
  int size = 1;   ///< Of a tile. The last may be smaller.
  int count = 1;  ///< Of tiles.
  /// The ring is pressed flat, so that a tile has cells of both halves, and the tiles form a line.
  bool doubled = false;
  bool is_ring = false;  ///< Whether edges join the last tile to the first.
  Weight crossing = 0;   ///< The edges of the whole grid from one tile to the next.

  int tile_of(int coordinate, int length) const;
  Weight cut() const { return crossing * (is_ring ? count : count - 1); }

  friend bool operator==(const Division&, const Division&) = default;
};

/// A division for each axis.
using Tiling = std::vector<Division>;

/// The best few that have at most `tiles` tiles of at most `capacity` cells, by ascending cut.
std::vector<Tiling> list_tilings(const Grid& grid, int capacity, int tiles, bool allow_doubling);

/// The cut if every node held a lump that is as near a cube as can be. Only a node that holds a
/// whole ring can do better.
Weight ideal_cut(const Grid& grid, int capacity);

}  // namespace tutti::placement
