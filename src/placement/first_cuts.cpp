#include "placement/first_cuts.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/types.hpp"

namespace tutti::placement {
namespace {

/// Below this, the passes of Halving::improve see the whole graph, and need no help.
constexpr int fewest_for_partitioner = 24;

/// Puts the first `first_size` cells, by `coordinates` and then by number, in the first half.
Halves cut_at(const std::vector<int>& coordinates, int first_size) {
  const auto [lowest, highest] = std::ranges::minmax(coordinates);
  std::vector<int> layers(highest - lowest + 1);
  for (const int coordinate : coordinates) ++layers[coordinate - lowest];
  int border = 0;
  for (; first_size > layers[border]; ++border) first_size -= layers[border];
  Halves halves(coordinates.size());
  for (std::size_t cell = 0; cell < halves.size(); ++cell) {
    const int layer = coordinates[cell] - lowest;
    halves[cell] = layer > border || (layer == border && first_size-- <= 0) ? 1 : 0;
  }
  return halves;
}

Halves best_flat_cut(const Grid& grid, const Halving& halving, std::span<const int> cells) {
  Halves best;
  Weight least = std::numeric_limits<Weight>::max();
  std::vector<int> coordinates(cells.size());
  for (int axis = 0; axis < grid.dimensions(); ++axis) {
    const int stride = grid.stride(axis);
    std::ranges::transform(cells, coordinates.begin(),
                           [&](int cell) { return cell / stride % grid.axes[axis].length; });
    for (const bool backwards : {false, true}) {
      if (backwards) std::ranges::transform(coordinates, coordinates.begin(), std::negate());
      Halves halves = cut_at(coordinates, halving.first_size);
      if (const Weight cost = halving.cost(halves); cost < least) {
        least = cost;
        best = std::move(halves);
      }
    }
  }
  return best;
}

/// Breadth first from `start`, and on through the parts that it cannot reach.
std::vector<int> visiting_order(const Graph& graph, int start) {
  std::vector<int> order;
  std::vector<bool> seen(graph.size());
  const auto visit = [&](int vertex) {
    if (!seen[vertex]) order.push_back(vertex);
    seen[vertex] = true;
  };
  visit(start);
  for (int done = 0, unseen = 0; done < graph.size(); ++done) {
    while (std::ssize(order) == done) visit(unseen++);
    for (const Graph::Arc& arc : graph.arcs(order[done])) visit(arc.to);
  }
  return order;
}

/// From the vertex that is drawn most to the first half, or else from one on the graph's rim.
Halves grown_region(const Halving& halving) {
  const auto drawn = std::ranges::min_element(halving.pull);
  const int start = *drawn < 0 ? static_cast<int>(drawn - halving.pull.begin())
                               : visiting_order(halving.graph, 0).back();
  Halves halves(halving.graph.size(), 1);
  const std::vector<int> order = visiting_order(halving.graph, start);
  for (int index = 0; index < halving.first_size; ++index) halves[order[index]] = 0;
  return halves;
}

/// A halving as a plain graph to be cut in equal parts. Two more vertices stand for the halves:
/// they are too heavy to share a part, make up for unequal sizes, and exert the pull by edges.
struct AnchoredGraph {
  explicit AnchoredGraph(const Halving& halving) {
    const int size = halving.graph.size();
    Weight total = halving.cut_cost * halving.graph.total_weight();
    for (const Weight pull : halving.pull) total += std::abs(pull);
    unit = 1 + total / (Weight{1} << 26);
    for (int vertex = 0; vertex < size; ++vertex) {
      for (const Graph::Arc& arc : halving.graph.arcs(vertex)) {
        add_arc(arc.to, halving.cut_cost * arc.weight);
      }
      add_arc(halving.pull[vertex] < 0 ? size : size + 1, std::abs(halving.pull[vertex]));
      end_vertex(1);
    }
    for (const int sign : {-1, 1}) {
      for (int vertex = 0; vertex < size; ++vertex) add_arc(vertex, sign * halving.pull[vertex]);
      end_vertex(size + (sign < 0 ? size - halving.first_size : halving.first_size));
    }
  }

  void add_arc(int to, Weight weight) {
    if (weight <= 0) return;
    neighbours.push_back(to);
    edge_weights.push_back(static_cast<int>(divide_up(weight, unit)));
  }
  void end_vertex(int weight) {
    starts.push_back(static_cast<int>(neighbours.size()));
    vertex_weights.push_back(weight);
  }

  Weight unit = 1;  ///< Keeps the partitioner's sums within 32 bits.
  std::vector<int> starts{0};
  std::vector<int> neighbours;
  std::vector<int> edge_weights;
  std::vector<int> vertex_weights;
};

void add_partitioners_cut(const Partitioner& partitioner, const Halving& halving,
                          std::vector<Halves>& cuts) {
  const AnchoredGraph graph(halving);
  std::vector<int> parts(graph.vertex_weights.size());
  if (!partitioner(graph.starts, graph.neighbours, graph.edge_weights, graph.vertex_weights,
                   parts)) {
    return;
  }
  // Whatever the parts hold, this is a cut, and Halving::improve repairs its sizes.
  Halves& halves = cuts.emplace_back(halving.graph.size());
  for (std::size_t vertex = 0; vertex < halves.size(); ++vertex) {
    halves[vertex] = parts[vertex] == parts[halves.size()] ? 0 : 1;
  }
}

}  // namespace

FirstCuts cuts_across(const Grid& grid) {
  return [&grid](const Halving& halving, std::span<const int> cells) {
    return std::vector<Halves>{best_flat_cut(grid, halving, cells)};
  };
}

FirstCuts cuts_of_graph(Partitioner partitioner) {
  return [partitioner = std::move(partitioner)](const Halving& halving, std::span<const int>) {
    std::vector<Halves> cuts{grown_region(halving)};
    if (partitioner && halving.graph.size() >= fewest_for_partitioner &&
        halving.graph.edge_count() > 0) {
      add_partitioners_cut(partitioner, halving, cuts);
    }
    return cuts;
  };
}

FirstCuts cuts_among(const FirstCuts& whole, std::span<const int> vertices) {
  return [&whole, vertices](const Halving& halving, std::span<const int> indices) {
    std::vector<int> in_whole(indices.size());
    std::ranges::transform(indices, in_whole.begin(), [&](int index) { return vertices[index]; });
    return whole(halving, in_whole);
  };
}

}  // namespace tutti::placement
