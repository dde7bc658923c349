#include "placement/graph.hpp"

#include <algorithm>
#include <utility>

#include "base/types.hpp"

namespace tutti::placement {
namespace {

/// Any sum of weights then fits an int, and its product with any distance fits a Weight.
constexpr Weight most_total_weight = Weight{1} << 29;

}  // namespace

Graph Graph::of(int vertices, std::vector<Edge> edges) {
  std::erase_if(edges, [](const Edge& edge) { return edge.from == edge.to || edge.weight == 0; });
  Weight total = 0;
  for (std::size_t index = 0, given = edges.size(); index < given; ++index) {
    const Edge edge = edges[index];
    total += edge.weight;
    edges.push_back({edge.to, edge.from, edge.weight});
  }
  std::ranges::sort(edges, {}, [](const Edge& edge) { return std::pair(edge.from, edge.to); });

  const Weight unit = divide_up(total, most_total_weight);
  Graph graph;
  auto edge = edges.begin();
  for (int from = 0; from < vertices; ++from) {
    graph.add_vertex();
    while (edge != edges.end() && edge->from == from) {
      const int to = edge->to;
      Weight sum = 0;
      for (; edge != edges.end() && edge->from == from && edge->to == to; ++edge) {
        sum += edge->weight;
      }
      graph.add_arc({to, static_cast<int>(divide_up(sum, unit))});
    }
  }
  return graph;
}

Weight Graph::total_weight() const {
  Weight total = 0;
  for (const Arc& arc : arcs_) total += arc.weight;
  return total / 2;
}

Graph Graph::among(std::span<const int> vertices, std::vector<int>& scratch) const {
  for (int index = 0; const int vertex : vertices) scratch[vertex] = index++;
  Graph part;
  part.ends_.reserve(vertices.size() + 1);
  for (const int vertex : vertices) {
    part.add_vertex();
    for (const Arc& arc : arcs(vertex)) {
      const auto index = static_cast<std::size_t>(scratch[arc.to]);
      if (index < vertices.size() && vertices[index] == arc.to) {
        part.add_arc({scratch[arc.to], arc.weight});
      }
    }
  }
  return part;
}

}  // namespace tutti::placement
