#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tutti::placement {

using Weight = std::int64_t;

/// Who talks to whom, and how much. It has no directions, loops or repeated edges.
class Graph {
 public:
  struct Edge {
    int from;
    int to;
    int weight;  ///< At least zero.
  };
  /// An edge, as one of its ends sees it.
  struct Arc {
    int to;
    int weight;
  };

  Graph() = default;
  /// Adds up the edges between each pair of vertices, whichever way they point. Weights so large
  /// that scores could overflow are scaled down.
  static Graph of(int vertices, std::vector<Edge> edges);

  /// Builds a graph vertex by vertex. Each edge is to be added from both of its ends.
  void add_vertex() { ends_.push_back(arcs_.size()); }
  void add_arc(Arc arc) {
    arcs_.push_back(arc);
    ++ends_.back();
  }

  int size() const { return static_cast<int>(ends_.size()) - 1; }
  std::span<const Arc> arcs(int vertex) const {
    return {arcs_.data() + ends_[vertex], arcs_.data() + ends_[vertex + 1]};
  }
  Weight edge_count() const { return std::ssize(arcs_) / 2; }
  Weight total_weight() const;

  /// Calls `visit(from, to, weight)` once for each edge.
  template <class Visit>
  void for_each_edge(const Visit& visit) const {
    for (int from = 0; from < size(); ++from) {
      for (const Arc& arc : arcs(from)) {
        if (from < arc.to) visit(from, arc.to, Weight{arc.weight});
      }
    }
  }

  /// The graph of `vertices` alone, numbered in that order. `scratch` has an entry for each vertex
  /// of this graph, which may hold anything.
  Graph among(std::span<const int> vertices, std::vector<int>& scratch) const;

 private:
  std::vector<std::size_t> ends_{0};
  std::vector<Arc> arcs_;
};

}  // namespace tutti::placement
