#include "placement/tiles.hpp"

#include <algorithm>
#include <map>

#include "base/types.hpp"

namespace tutti::placement {
namespace {

constexpr std::size_t most_tilings = 128;
/// Only a grid of very many dimensions has more tilings than this.
constexpr int most_visits = 50'000;

/// For each number of tiles, the smallest tile that gives it. The largest come first.
std::vector<Division> divisions_of(const Grid::Axis& axis, Weight lines, int capacity,
                                   bool allow_doubling) {
  std::vector<Division> divisions;
  for (int size = std::min(axis.length, capacity); size >= 1; --size) {
    const auto count = static_cast<int>(divide_up(axis.length, size));
    if (divide_up(axis.length, count) == size) {
      divisions.push_back({size, count, false, axis.is_ring() && count > 1, lines * axis.weight});
    }
    if (allow_doubling && axis.is_ring() && size % 2 == 0 && count > 2) {
      divisions.push_back({size, count, true, false, 2 * lines * axis.weight});
    }
  }
  return divisions;
}

class TilingSearch {
 public:
  TilingSearch(const Grid& grid, int capacity, bool allow_doubling) : grid_(grid) {
    for (const Grid::Axis& axis : grid.axes) {
      choices_.push_back(divisions_of(axis, grid.cells() / axis.length, capacity, allow_doubling));
    }
  }

  void extend(int capacity, int tiles, Weight cut) {
    const auto axis = static_cast<int>(chosen_.size());
    if (++visits_ > most_visits || Count{capacity} * tiles < grid_.stride(axis - 1)) return;
    if (axis == grid_.dimensions()) {
      found_.emplace(cut, chosen_);
      if (found_.size() > most_tilings) found_.erase(std::prev(found_.end()));
      return;
    }
    for (const Division& division : choices_[axis]) {
      if (division.size > capacity) continue;
      chosen_.push_back(division);
      extend(capacity / division.size, tiles / division.count, cut + division.cut());
      chosen_.pop_back();
    }
  }

  const std::multimap<Weight, Tiling>& found() const { return found_; }

 private:
  const Grid& grid_;
  std::vector<std::vector<Division>> choices_;
  Tiling chosen_;
  std::multimap<Weight, Tiling> found_;
  int visits_ = 0;
};

/// The edges among `cells` cells, if a box grows a layer at a time on its shortest side that is
/// below its limit. The last layer, if it is not full, is such a lump of one dimension less.
Weight edges_in_lump(const std::vector<int>& limits, Count cells) {
  std::vector<int> box(limits.size(), 1);
  Weight edges = 0;
  for (Count volume = 1; volume < cells;) {
    std::size_t axis = box.size();
    for (std::size_t other = 0; other < box.size(); ++other) {
      if (box[other] < limits[other] && (axis == box.size() || box[other] < box[axis]))
        axis = other;
    }
    const Count layer = std::min(volume / box[axis], cells - volume);
    std::vector<int> face = box;
    face[axis] = 1;
    edges += layer + edges_in_lump(face, layer);
    volume += layer;
    ++box[axis];
  }
  return edges;
}

}  // namespace

int Division::tile_of(int coordinate, int length) const {
  return doubled ? std::min(coordinate, length - 1 - coordinate) / (size / 2) : coordinate / size;
}

std::vector<Tiling> list_tilings(const Grid& grid, int capacity, int tiles, bool allow_doubling) {
  TilingSearch search(grid, capacity, allow_doubling);
  search.extend(capacity, tiles, 0);
  std::vector<Tiling> tilings;
  for (const auto& [cut, tiling] : search.found()) tilings.push_back(tiling);
  return tilings;
}

Weight ideal_cut(const Grid& grid, int capacity) {
  const int cells = grid.cells();
  if (cells <= capacity) return 0;
  std::vector<int> lengths;
  Weight edges = 0;
  for (const Grid::Axis& axis : grid.axes) {
    lengths.push_back(axis.length);
    edges += axis.is_ring() ? cells : cells - cells / axis.length;
  }
  return edges - cells / capacity * edges_in_lump(lengths, capacity) -
         edges_in_lump(lengths, cells % capacity);
}

}  // namespace tutti::placement
