#include "placement/bisection.hpp"

#include <deque>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

#include "placement/lanes.hpp"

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

/// In growing cubes around the node that is first in the box.
std::vector<int> nodes_from_corner(const std::vector<Point>& points) {
  const Point corner = std::ranges::min(points);
  std::vector<int> remoteness(points.size());
  for (std::size_t node = 0; node < points.size(); ++node) {
    for (int axis = 0; axis < Target::most_axes; ++axis) {
      remoteness[node] = std::max(remoteness[node], std::abs(points[node][axis] - corner[axis]));
    }
  }
  std::vector<int> nodes(points.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  std::ranges::sort(nodes, {}, [&](int node) { return std::tie(remoteness[node], points[node]); });
  return nodes;
}

/// Appends the nodes of one branch of a hierarchy, its roomiest branches first.
void add_by_room(const Target& target, int axis, int first, int end, std::vector<int>& nodes) {
  if (axis == target.axes()) return nodes.push_back(first);
  struct Branch {
    int first;
    int end;
    Count slots;
  };
  std::vector<Branch> branches;
  for (int node = first; node < end; ++node) {
    if (node == first || target.point(node)[axis] != target.point(node - 1)[axis]) {
      branches.push_back({node, node, 0});
    }
    ++branches.back().end;
    branches.back().slots += target.capacity(node);
  }
  std::ranges::stable_sort(branches, std::greater(), &Branch::slots);
  for (const Branch& branch : branches)
    add_by_room(target, axis + 1, branch.first, branch.end, nodes);
}

/// Exactly `vertices` slots, close together.
std::vector<Room> choose_rooms(const Target& target, const std::vector<Point>& points,
                               int vertices) {
  std::vector<int> nodes;
  if (target.is_lattice()) {
    nodes = nodes_from_corner(points);
  } else {
    add_by_room(target, 0, 0, target.size(), nodes);
  }
  std::vector<Room> rooms;
  for (auto node = nodes.begin(); vertices > 0; ++node) {
    rooms.push_back({*node, std::min(vertices, target.capacity(*node))});
    vertices -= rooms.back().slots;
  }
  return rooms;
}

std::vector<Point> points_in_box(const Target& target) {
  const Box box(target);
  std::vector<Point> points(target.size());
  for (int node = 0; node < target.size(); ++node) points[node] = box.offset_of(node);
  return points;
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
        points_(points_in_box(target)),
        first_cuts_(first_cuts),
        part_of_(graph.size()),
        scratch_(graph.size()) {}

  /// Level by level, so that each halving knows roughly where the other vertices have gone.
  Assignment run() {
    Part whole{choose_rooms(target_, points_, graph_.size()), {}};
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
    Bounds bounds{points_[rooms[0].node], points_[rooms[0].node]};
    for (const Room& room : rooms) {
      for (int axis = 0; axis < target_.axes(); ++axis) {
        bounds.low[axis] = std::min(bounds.low[axis], points_[room.node][axis]);
        bounds.high[axis] = std::max(bounds.high[axis], points_[room.node][axis]);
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
    const auto layer = [&](const Room& room) { return points_[room.node][axis]; };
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
  std::vector<Point> points_;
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
