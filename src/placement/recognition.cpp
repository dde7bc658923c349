#include "placement/recognition.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>
#include <utility>

#include "base/types.hpp"

// Two edges at a cell of a grid are on different axes if they are sides of a square. That gives the
// lines through one corner, and each other cell closes a square of three that are known.

namespace tutti::placement {
namespace {

/// Zero if there is no such edge.
int weight_between(const Graph& graph, int from, int to) {
  const std::span<const Graph::Arc> arcs = graph.arcs(from);
  const auto found = std::ranges::find(arcs, to, &Graph::Arc::to);
  return found == arcs.end() ? 0 : found->weight;
}

/// The fourth corner of a square, or `undefined`.
int opposite(const Graph& graph, int corner, int left, int right) {
  for (const Graph::Arc& arc : graph.arcs(left)) {
    if (arc.to != corner && weight_between(graph, right, arc.to) > 0) return arc.to;
  }
  return undefined;
}

int straight_on(const Graph& graph, int from, int through) {
  for (const Graph::Arc& arc : graph.arcs(through)) {
    if (arc.to != from && opposite(graph, through, from, arc.to) == undefined) return arc.to;
  }
  return undefined;
}

/// A vertex of the lowest degree, or `undefined` if some have too many edges for a grid.
int find_corner(const Graph& graph) {
  const auto degree = [&](int vertex) { return graph.arcs(vertex).size(); };
  const auto vertices = std::views::iota(0, graph.size());
  const std::size_t most_axes = std::bit_width(vertices.size());
  if (degree(std::ranges::max(vertices, {}, degree)) > 2 * most_axes) return undefined;
  return std::ranges::min(vertices, {}, degree);
}

class Recogniser {
 public:
  Recogniser(const Graph& graph, int corner)
      : graph_(graph), corner_(corner), taken_(graph.size()), found_{.vertices = {corner}} {
    taken_[corner] = true;
  }

  std::optional<GridInGraph> run() {
    // The lowest first, so that a grid in row-major order keeps the order of its axes.
    std::vector<int> neighbours;
    for (const Graph::Arc& arc : graph_.arcs(corner_)) neighbours.push_back(arc.to);
    std::ranges::sort(neighbours);
    for (const int neighbour : neighbours) {
      if (!taken_[neighbour] && !add_axis(neighbour)) return std::nullopt;
    }
    if (std::ssize(found_.vertices) != graph_.size() || !check_edges()) return std::nullopt;
    int unit = 0;
    for (const Grid::Axis& axis : found_.grid.axes) unit = std::gcd(unit, axis.weight);
    for (Grid::Axis& axis : found_.grid.axes) {
      axis.weight = found_.has_true_weights ? axis.weight / unit : 1;
    }
    return std::move(found_);
  }

 private:
  /// Repeats all the cells so far along the line from the corner through `second`.
  bool add_axis(int second) {
    Grid::Axis axis{.weight = weight_between(graph_, corner_, second)};
    const std::size_t layer = found_.vertices.size();
    int before = corner_;
    int head = second;
    for (; head != undefined && head != corner_; ++axis.length) {
      if (!add_layer(head, layer)) return false;
      before = std::exchange(head, straight_on(graph_, before, head));
    }
    axis.periodic = head == corner_;
    found_.grid.axes.insert(found_.grid.axes.begin(), axis);
    return true;
  }

  bool add_layer(int head, std::size_t size) {
    std::vector<int>& vertices = found_.vertices;
    if (!take(head)) return false;
    for (std::size_t index = 1; index < size; ++index) {
      std::size_t step = 1;  // To an earlier neighbour in the layer.
      for (const Grid::Axis& axis : std::views::reverse(found_.grid.axes)) {
        if (index / step % axis.length != 0) break;
        step *= axis.length;
      }
      const std::size_t cell = vertices.size();
      const int diagonal = vertices[cell - size - step];
      if (!take(opposite(graph_, diagonal, vertices[cell - size], vertices[cell - step]))) {
        return false;
      }
    }
    return true;
  }

  bool take(int vertex) {
    if (vertex == undefined || taken_[vertex]) return false;
    taken_[vertex] = true;
    found_.vertices.push_back(vertex);
    return true;
  }

  bool check_edges() {
    const Graph expected = found_.grid.graph();
    bool same = expected.edge_count() == graph_.edge_count();
    found_.has_true_weights = true;
    expected.for_each_edge([&](int from, int to, Weight weight) {
      const int actual = weight_between(graph_, found_.vertices[from], found_.vertices[to]);
      same = same && actual > 0;
      if (actual != weight) found_.has_true_weights = false;
    });
    return same;
  }

  const Graph& graph_;
  int corner_;
  std::vector<bool> taken_;
  GridInGraph found_;
};

}  // namespace

std::optional<GridInGraph> recognise_grid(const Graph& graph) {
  const int corner = graph.edge_count() > 0 ? find_corner(graph) : undefined;
  if (corner == undefined) return std::nullopt;
  return Recogniser(graph, corner).run();
}

}  // namespace tutti::placement
