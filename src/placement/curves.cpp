#include "placement/curves.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/types.hpp"

namespace tutti::placement {
namespace {

struct Square {
  int row;
  int column;
};

/// The tooth of a comb: from column 1 out along `row`, and back along the next. On its way back it
/// dips into the row below for the first `dips` pairs of columns.
void add_tooth(std::vector<Square>& ring, int row, int last_column, int dips) {
  for (int column = 1; column <= last_column; ++column) ring.push_back({row, column});
  for (int column = last_column; column >= 1; --column) {
    ring.push_back({row + 1, column});
    if (column % 2 == 1 && column > 1 && column / 2 <= dips) {
      ring.push_back({row + 2, column});
      ring.push_back({row + 2, column - 1});
    }
  }
}

/// A ladder in the first two columns, with teeth as long as it takes to reach an even `length`.
std::vector<Square> even_comb(int rows, int columns, int length) {
  rows = std::min(rows, length / 2);
  int spare_pairs = length / 2 - rows;
  std::vector<Square> ring{{0, 0}};
  for (int row = 0; row + 1 < rows; row += 2) {
    const int reach = std::min(columns - 2, spare_pairs);
    spare_pairs -= reach;
    add_tooth(ring, row, 1 + reach, row + 3 == rows ? spare_pairs : 0);
  }
  if (rows % 2 == 1) ring.push_back({rows - 1, 1});
  for (int row = rows - 1; row > 0; --row) ring.push_back({row, 0});
  return ring;
}

std::vector<Square> plane_comb(int rows, int columns, int length) {
  if (length % 2 == 0) return even_comb(rows, columns, length);
  if (length < rows * columns) {
    std::vector<Square> ring = even_comb(rows, columns, length + 1);
    ring.erase(ring.begin());
    return ring;
  }
  // The even comb misses only the far corner, which a detour takes in.
  std::vector<Square> ring = even_comb(rows, columns, length - 1);
  const auto above = std::ranges::find_if(
      ring, [&](Square square) { return square.row == rows - 2 && square.column == columns - 1; });
  ring.insert(above + 1, {rows - 1, columns - 1});
  return ring;
}

/// A snake through all sides but the first makes a plane of the box, with neighbours kept.
int cell_in_plane(Sides sides, int along_first, int along_others) {
  return along_first + sides[0] * snake_cell(sides.subspan(1), along_others);
}

}  // namespace

int volume(Sides sides) {
  return std::accumulate(sides.begin(), sides.end(), 1, std::multiplies());
}

int snake_cell(Sides sides, int step) {
  int cell = 0;
  for (int stride = 1; const int side : sides) {
    const int along = step % side;
    step /= side;
    cell += stride * (step % 2 == 0 ? along : side - 1 - along);
    stride *= side;
  }
  return cell;
}

int snake_step(Sides sides, int cell) {
  if (sides.empty()) return 0;
  const int turns = snake_step(sides.subspan(1), cell / sides[0]);
  const int along = cell % sides[0];
  return turns * sides[0] + (turns % 2 == 0 ? along : sides[0] - 1 - along);
}

Curve snake(Sides sides, int length) {
  Curve curve(length);
  for (int step = 0; step < length; ++step) curve[step] = snake_cell(sides, step);
  return curve;
}

Curve interleaved(const Curve& path) {
  Curve ring(path.size());
  for (std::size_t step = 0; step < path.size(); ++step) {
    ring[step % 2 == 0 ? step / 2 : path.size() - 1 - step / 2] = path[step];
  }
  return ring;
}

Curve spread(int side, int length) {
  Curve ring(length);
  for (int step = 0; step < length; ++step) {
    ring[step] = static_cast<int>(Count{step} * side / length);
  }
  return ring;
}

Curve comb(Sides sides, int length, bool transposed) {
  const int others = volume(sides.subspan(1));
  Curve ring;
  if (transposed) {
    for (const Square square : plane_comb(sides[0], others, length)) {
      ring.push_back(cell_in_plane(sides, square.row, square.column));
    }
  } else {
    for (const Square square : plane_comb(others, sides[0], length)) {
      ring.push_back(cell_in_plane(sides, square.column, square.row));
    }
  }
  return ring;
}

Curve wrapping_comb(Sides sides) {
  const int rows = volume(sides.subspan(1));
  Curve ring;
  for (int row = 0; row < rows; ++row) {
    for (int step = 1; step < sides[0]; ++step) {
      ring.push_back(cell_in_plane(sides, row % 2 == 0 ? step : sides[0] - step, row));
    }
  }
  for (int row = rows - 1; row >= 0; --row) ring.push_back(cell_in_plane(sides, 0, row));
  return ring;
}

Curve girdle(Sides sides, int length) {
  const int columns = sides[0];
  const int last_row = volume(sides.subspan(1)) - 1;
  int spare_pairs = (length - columns) / 2;
  Curve ring;
  const auto visit = [&](int row, int column) {
    ring.push_back(cell_in_plane(sides, column, row));
  };
  for (int column = 0; column + 1 < columns; column += 2) {
    const int depth = std::min(last_row, spare_pairs);
    spare_pairs -= depth;
    for (int row = 0; row <= depth; ++row) visit(row, column);
    for (int row = depth; row >= 0; --row) {
      visit(row, column + 1);
      // On its way back, the last tooth takes in what it must of the odd column.
      if (column + 3 != columns || row % 2 == 1 || row == 0 || spare_pairs == 0) continue;
      visit(row, column + 2);
      visit(row - 1, column + 2);
      --spare_pairs;
    }
  }
  if (columns % 2 == 1) visit(0, columns - 1);
  return ring;
}

}  // namespace tutti::placement
