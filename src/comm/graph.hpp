#pragma once

#include <span>
#include <vector>

#include "comm/communicator.hpp"

namespace tutti::comm {

/// A graph as the user gives it: `index[n]` is where the neighbours of node n end in `edges`.
struct GraphShape {
  std::span<const int> index;
  std::span<const int> edges;
};

/// How long `edges` must be. Fails if `index` is negative or decreases.
int count_graph_edges(std::span<const int> index);

/// A graph that every rank knows all of.
class Graph final : public Topology {
 public:
  Graph(GraphShape shape, int rank);

  Kind kind() const override { return Kind::graph; }
  collective::Neighbours neighbours() const override;

  std::span<const int> index() const { return index_; }
  std::span<const int> edges() const { return edges_; }
  /// Fails with ErrorClass::rank if there is no such node.
  std::span<const int> neighbours_of(int rank) const;

 private:
  std::vector<int> index_;
  std::vector<int> edges_;
  int rank_;
};

/// Fails with ErrorClass::topology if the communicator has another topology, or none.
const Graph& graph_of(const Communicator& communicator);

/// `parent` is an intracommunicator. Ranks beyond the graph get null.
Ref<Communicator> create_graph(Communicator& parent, GraphShape shape, bool reorder);
/// This rank's node if the graph were reordered, or `undefined`.
int map_graph(const Communicator& communicator, GraphShape shape);

}  // namespace tutti::comm
