#include "placement/bisection.hpp"

#include <deque>
#include <limits>
#include <utility>

namespace tutti::placement {
namespace {

using Point = Target::Point;

struct Room {
  int node;
  int slots;
};

/// Some nodes, and as many vertices as those have slots.
struct Part {
  std::vector<Room> rooms;
  std::vector<int> vertices;
};

/// Exactly `vertices` slots, close together: in a cube around the first node of a lattice, on the
/// largest nodes of a flat network, and else on the first ones.
std::vector<Room> choose_rooms(const Target& target, int vertices) {
  std::vector<std::pair<int, int>> by_remoteness;
  for (int node = 0; node < target.size(); ++node) {
    int remoteness = !target.is_lattice() && target.axes() == 1 ? -target.capacity(node) : 0;
    for (int axis = 0; axis < target.axes() && target.is_lattice(); ++axis) {
      remoteness = std::max(remoteness, std::abs(target.point(node)[axis] - target.point(0)[axis]));
    }
    by_remoteness.emplace_back(remoteness, node);
  }
  std::ranges::sort(by_remoteness);
  std::vector<Room> rooms;
  for (auto next = by_remoteness.begin(); vertices > 0; ++next) {
    rooms.push_back({next->second, std::min(vertices, target.capacity(next->second))});
    vertices -= rooms.back().slots;
  }
  return rooms;
}

int slots_in(const std::vector<Room>& rooms) {
  int slots = 0;
  for (const Room& room : rooms) slots += room.slots;
  return slots;
}

class Bisection {
 public:
  Bisection(const Graph& graph, const Target& target, const FirstCuts& first_cuts)
      : graph_(graph),
        target_(target),
        first_cuts_(first_cuts),
        part_of_(graph.size()),
        scratch_(graph.size()) {}

  /// Level by level, so that each halving knows roughly where the other vertices have gone.
  Assignment run() {
    Part whole{choose_rooms(target_, graph_.size()), {}};
    for (int vertex = 0; vertex < graph_.size(); ++vertex) whole.vertices.push_back(vertex);
    add(std::move(whole));
    Assignment nodes(graph_.size());
    for (; !parts_.empty(); parts_.pop_front()) {
      Part& part = parts_.front();
      if (part.rooms.size() > 1) {
        halve(part);
      } else {
        for (const int vertex : part.vertices) nodes[vertex] = part.rooms[0].node;
      }
    }
    return nodes;
  }

 private:
  struct Bounds {
    Point low;
    Point high;

    /// In half steps, so that it is whole.
    int centre(int axis) const { return low[axis] + high[axis]; }
  };

  Bounds bounds_of(const std::vector<Room>& rooms) const {
    Bounds bounds{target_.point(rooms[0].node), target_.point(rooms[0].node)};
    for (const Room& room : rooms) {
      for (int axis = 0; axis < target_.axes(); ++axis) {
        bounds.low[axis] = std::min(bounds.low[axis], target_.point(room.node)[axis]);
        bounds.high[axis] = std::max(bounds.high[axis], target_.point(room.node)[axis]);
      }
    }
    return bounds;
  }

  void add(Part part) {
    for (const int vertex : part.vertices) part_of_[vertex] = static_cast<int>(bounds_.size());
    bounds_.push_back(bounds_of(part.rooms));
    parts_.push_back(std::move(part));
  }

  /// The longest side of a lattice, or the outermost level of a hierarchy.
  int axis_to_split(const Bounds& bounds) const {
    const auto extent = [&](int axis) { return bounds.high[axis] - bounds.low[axis]; };
    int chosen = 0;
    for (int axis = 1; axis < target_.axes(); ++axis) {
      if (target_.is_lattice() ? extent(axis) > extent(chosen) : extent(chosen) == 0) chosen = axis;
    }
    return chosen;
  }

  /// Between two layers, as near the middle of the slots as can be.
  std::array<Part, 2> split_rooms(std::vector<Room>& rooms, int axis) const {
    const auto layer = [&](const Room& room) { return target_.point(room.node)[axis]; };
    std::ranges::stable_sort(rooms, {}, layer);
    Count excess = -slots_in(rooms);
    Count least = std::numeric_limits<Count>::max();
    auto border = rooms.begin();
    for (auto room = rooms.begin(); room + 1 != rooms.end(); ++room) {
      excess += Count{2} * room->slots;
      if (layer(room[0]) == layer(room[1]) || std::abs(excess) >= least) continue;
      least = std::abs(excess);
      border = room + 1;
    }
    return {Part{{rooms.begin(), border}, {}}, Part{{border, rooms.end()}, {}}};
  }

  /// A torus counts as a mesh here. While parts are large, both ways round it look equally good,
  /// and neighbouring parts that choose differently end up twisted.
  void add_pull(Halving& halving, const Part& part, int axis, int first, int second) const {
    halving.cut_cost = second - first;
    for (std::size_t index = 0; index < part.vertices.size(); ++index) {
      const int vertex = part.vertices[index];
      for (const Graph::Arc& arc : graph_.arcs(vertex)) {
        if (part_of_[arc.to] == part_of_[vertex]) continue;
        const int there = bounds_[part_of_[arc.to]].centre(axis);
        halving.pull[index] +=
            Weight{arc.weight} * (std::abs(there - first) - std::abs(there - second));
      }
    }
  }

  void halve(Part& part) {
    const int axis = axis_to_split(bounds_[part_of_[part.vertices[0]]]);
    std::array<Part, 2> children = split_rooms(part.rooms, axis);
    Halving halving{graph_.among(part.vertices, scratch_), slots_in(children[0].rooms), 1,
                    std::vector<Weight>(part.vertices.size())};
    if (target_.is_lattice()) {
      add_pull(halving, part, axis, bounds_of(children[0].rooms).centre(axis),
               bounds_of(children[1].rooms).centre(axis));
    }
    std::vector<Halves> cuts = first_cuts_(halving, part.vertices);
    for (Halves& cut : cuts) halving.improve(cut);
    const Halves& best =
        *std::ranges::min_element(cuts, {}, [&](const Halves& cut) { return halving.cost(cut); });
    for (std::size_t index = 0; index < best.size(); ++index) {
      children[best[index]].vertices.push_back(part.vertices[index]);
    }
    for (Part& child : children) add(std::move(child));
  }

  const Graph& graph_;
  const Target& target_;
  const FirstCuts& first_cuts_;
  std::deque<Part> parts_;
  std::vector<Bounds> bounds_;  ///< Of every part that there has been.
  std::vector<int> part_of_;    ///< An index into `bounds_`.
  std::vector<int> scratch_;
};

}  // namespace

Assignment bisect(const Graph& graph, const Target& target, const FirstCuts& first_cuts) {
  return Bisection(graph, target, first_cuts).run();
}

}  // namespace tutti::placement
