#pragma once

#include <span>
#include <vector>

// Ways through a box, whose cells are numbered with its first side varying fastest.

namespace tutti::placement {

/// Distinct cells, in the order in which they are visited.
using Curve = std::vector<int>;
using Sides = std::span<const int>;

int volume(Sides sides);

/// The cell at `step` along the snake, which goes back and forth: a reflected Gray code.
int snake_cell(Sides sides, int step);
/// The inverse.
int snake_step(Sides sides, int cell);
Curve snake(Sides sides, int length);

/// Out on the even cells of `path` and back on the odd ones: a ring with no step longer than two.
Curve interleaved(const Curve& path);
/// `length` of the `side` cells of a ring, evenly spaced.
Curve spread(int side, int length);

/// A ring of three cells or more, in a box of two sides or more, each at least 2. Its steps are all
/// of one cell, but for one step of two if `length` is odd. It runs mostly along the first side,
/// or if `transposed` mostly along the others.
Curve comb(Sides sides, int length, bool transposed);
/// A ring through the whole of such a box. If the first side wraps, all its steps are of one cell.
Curve wrapping_comb(Sides sides);
/// A ring once round the first side of such a box, with detours of an even number of cells up to
/// `length`. If that side wraps, all its steps are of one cell, so an odd side serves an odd ring.
Curve girdle(Sides sides, int length);

}  // namespace tutti::placement
