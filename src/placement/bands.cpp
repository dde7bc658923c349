#include "placement/bands.hpp"

#include <array>
#include <utility>

#include "placement/recognition.hpp"

namespace tutti::placement {
namespace {

constexpr int most_dimensions = 4;
/// Bounds the time, to some tens of milliseconds, by leaving out the thickest bands.
constexpr int most_slices = 12'000'000;
/// A box of a few tiles may be filled cell by cell, which makes tiles that are no boxes.
constexpr int most_swept_tiles = 4;
constexpr int most_swept_cells = 128;
/// More tiles than this are placed well only if they form a grid.
constexpr int most_to_arrange = 1 << 12;

using Sizes = std::array<int, most_dimensions>;

/// The best way to divide a box among nodes.
struct Plan {
  Weight kept = 0;  ///< The edges inside its tiles.
  int tiles = 0;
  int axis = 0;
  /// Of the band that is sliced off across the axis. If 0, the box is swept along it.
  int thickness = 0;
};

/// Dynamic programming over the sizes of boxes. A box has the number of its last cell, were it in
/// the grid's first corner, so its parts have lower ones.
class Slicing {
 public:
  /// A tile counts as the loss of `tile_price` edges.
  Slicing(const Grid& grid, int capacity, Weight tile_price)
      : grid_(grid),
        capacity_(capacity),
        tile_price_(tile_price),
        thickest_(most_slices / (grid.cells() * grid.dimensions())),
        plans_(grid.cells()) {
    for (int axis = 0; axis < grid.dimensions(); ++axis) strides_[axis] = grid.stride(axis);
    for (int box = 0; box < std::ssize(plans_); ++box) plans_[box] = best_plan(box);
  }

  int tiles() const { return plans_.back().tiles; }

  /// The tile of each cell.
  Assignment lay_out() const {
    Assignment tile_of(plans_.size());
    std::vector<std::pair<int, int>> waiting{{0, grid_.cells() - 1}};  // Corners and boxes.
    for (int tiles = 0; !waiting.empty();) {
      const auto [corner, box] = waiting.back();
      waiting.pop_back();
      const Plan& plan = plans_[box];
      if (plan.thickness > 0) {
        const int step = plan.thickness * strides_[plan.axis];
        waiting.emplace_back(corner + step, box - step);
        waiting.emplace_back(corner, band_of(box, plan.axis, plan.thickness));
        continue;
      }
      for (int index = 0; const int cell : sweep(sizes_of(box), plan.axis)) {
        tile_of[corner + cell] = tiles + index++ / capacity_;
      }
      tiles += plan.tiles;
    }
    return tile_of;
  }

 private:
  int size_of(int box, int axis) const {
    return box / strides_[axis] % grid_.axes[axis].length + 1;
  }
  int band_of(int box, int axis, int thickness) const {
    return box - (size_of(box, axis) - thickness) * strides_[axis];
  }
  Sizes sizes_of(int box) const {
    Sizes sizes{1, 1, 1, 1};
    for (int axis = 0; axis < grid_.dimensions(); ++axis) sizes[axis] = size_of(box, axis);
    return sizes;
  }
  static int volume_of(const Sizes& sizes) { return sizes[0] * sizes[1] * sizes[2] * sizes[3]; }

  Plan best_plan(int box) const {
    const Sizes sizes = sizes_of(box);
    const int volume = volume_of(sizes);
    if (volume <= capacity_) return {edges_in(sizes), 1};
    Plan best;
    const auto consider = [&](const Plan& plan) {
      if (best.tiles == 0 || merit(plan) > merit(best)) best = plan;
    };
    for (int axis = 0; axis < grid_.dimensions(); ++axis) {
      const int stride = strides_[axis];
      const int thickest = std::min(sizes[axis] / 2, thickest_);
      for (int thickness = 1; thickness <= thickest; ++thickness) {
        const Plan& band = plans_[box - (sizes[axis] - thickness) * stride];
        const Plan& rest = plans_[box - thickness * stride];
        consider({band.kept + rest.kept, band.tiles + rest.tiles, axis, thickness});
      }
      if (volume <= std::min(most_swept_tiles * capacity_, most_swept_cells)) {
        consider(
            {kept_by_sweep(sizes, axis), static_cast<int>(divide_up(volume, capacity_)), axis});
      }
    }
    return best;
  }

  std::pair<Weight, int> merit(const Plan& plan) const {
    return {plan.kept - tile_price_ * plan.tiles, -plan.tiles};
  }

  Weight edges_in(const Sizes& sizes) const {
    Weight edges = 0;
    for (int index = 0; const Grid::Axis& axis : grid_.axes) {
      const int size = sizes[index++];
      const int in_a_line = axis.is_ring() && size == axis.length ? size : size - 1;
      edges += Weight{axis.weight} * in_a_line * (volume_of(sizes) / size);
    }
    return edges;
  }

  /// The box's cells, from its corner: layer by layer along an axis, in row-major order in each.
  std::vector<int> sweep(const Sizes& sizes, int along) const {
    std::vector<int> cells{0};
    for (const int axis : sweep_order(along)) {
      const std::size_t layer = cells.size();
      for (std::size_t index = 0; index < layer * (sizes[axis] - 1); ++index) {
        cells.push_back(cells[index] + strides_[axis]);
      }
    }
    return cells;
  }

  Weight kept_by_sweep(const Sizes& sizes, int along) const {
    const int volume = volume_of(sizes);
    Weight kept = 0;
    for (int step = 1; const int axis : sweep_order(along)) {
      const int size = sizes[axis];
      for (int index = 0; size > 1 && index < volume; ++index) {
        const bool is_last = index / step % size == size - 1;
        if (!is_last && index % capacity_ + step < capacity_) kept += grid_.axes[axis].weight;
      }
      step *= size;
    }
    return kept;
  }

  /// The axes, from the fastest.
  static Sizes sweep_order(int along) {
    Sizes order{3, 2, 1, 0};
    std::ranges::stable_partition(order, [&](int axis) { return axis != along; });
    return order;
  }

  const Grid& grid_;
  int capacity_;
  Weight tile_price_;
  int thickest_;
  Sizes strides_{};
  std::vector<Plan> plans_;
};

/// Gives each tile a node near those of its neighbours, if it can.
bool arrange(Assignment& tile_of, int tiles, const Contest& contest, Effort effort) {
  std::vector<Graph::Edge> edges;
  contest.graph().for_each_edge([&](int from, int to, Weight weight) {
    if (tile_of[from] == tile_of[to]) return;
    edges.push_back({tile_of[from], tile_of[to], static_cast<int>(weight)});
  });
  const Graph graph = Graph::of(tiles, std::move(edges));
  const bool only_cut_counts = contest.objective() == Objective::cut;
  if (tiles > most_to_arrange && !recognise_grid(graph)) return only_cut_counts;

  const Target& target = contest.target();
  std::vector<Share> shares(target.size());
  for (int node = 0; node < target.size(); ++node) shares[node] = {target.position(node), 1};
  Search search(graph, cuts_of_graph({}), only_cut_counts ? Objective::hops : contest.objective(),
                effort);
  const Assignment nodes = search.place({target.shape(), std::move(shares)}).nodes;
  for (int& tile : tile_of) tile = nodes[tile];
  return true;
}

}  // namespace

bool enter_bands(Contest& contest, const Grid& grid, Effort effort) {
  const Target& target = contest.target();
  const int capacity = target.smallest_capacity();
  if (capacity == 1 || divide_up(grid.cells(), capacity) > target.size() || grid.dimensions() < 2 ||
      grid.dimensions() > most_dimensions || grid.cells() > most_slices / (4 * grid.dimensions())) {
    return false;
  }
  // The dearer a tile, the fewer there are, and at the last price as few as can be.
  for (const Weight tile_price : {Weight{0}, Weight{2}, contest.graph().total_weight()}) {
    const Slicing slicing(grid, capacity, tile_price);
    if (slicing.tiles() > target.size()) continue;
    Assignment nodes = slicing.lay_out();
    const bool is_flat = !target.is_lattice() && target.axes() == 1;
    return (is_flat || arrange(nodes, slicing.tiles(), contest, effort)) &&
           contest.enter("bands of tiles", std::move(nodes));
  }
  return false;
}

}  // namespace tutti::placement
