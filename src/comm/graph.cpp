#include "comm/graph.hpp"

#include "comm/arrangement.hpp"

namespace tutti::comm {
namespace {

int checked_size(const Communicator& parent, GraphShape shape) {
  const auto nodes = static_cast<int>(shape.index.size());
  if (nodes > parent.size()) {
    fail(ErrorClass::arg, "nnodes is {}, but the communicator has {} ranks", nodes, parent.size());
  }
  TUTTI_ASSERT(std::ssize(shape.edges) == count_graph_edges(shape.index));
  for (std::size_t edge = 0; edge < shape.edges.size(); ++edge) {
    if (shape.edges[edge] < 0 || shape.edges[edge] >= nodes) {
      fail(ErrorClass::arg, "edges[{}] is {}, but the graph has {} nodes", edge, shape.edges[edge],
           nodes);
    }
  }
  return nodes;
}

Order order_for(const Communicator& parent, GraphShape shape) {
  std::vector<placement::Graph::Edge> edges;
  for (int node = 0; const int end : shape.index) {
    while (std::ssize(edges) < end) edges.push_back({node, shape.edges[edges.size()], 1});
    ++node;
  }
  const auto nodes = static_cast<int>(shape.index.size());
  return find_order(parent, placement::Graph::of(nodes, std::move(edges)));
}

platform::TopologyPart part_of(GraphShape shape, int node) {
  platform::TopologyPart part{.vertices = static_cast<int>(shape.index.size())};
  if (node >= part.vertices) return part;
  part.neighbours.assign(shape.edges.begin() + (node == 0 ? 0 : shape.index[node - 1]),
                         shape.edges.begin() + shape.index[node]);
  part.weights.assign(part.neighbours.size(), 1);
  return part;
}

}  // namespace

int count_graph_edges(std::span<const int> index) {
  int count = 0;
  for (std::size_t node = 0; node < index.size(); ++node) {
    if (index[node] < count) {
      fail(ErrorClass::arg, "index[{}] is {}, but is a running total and must be at least {}", node,
           index[node], count);
    }
    count = index[node];
  }
  return count;
}

Graph::Graph(GraphShape shape, int rank)
    : index_(shape.index.begin(), shape.index.end()),
      edges_(shape.edges.begin(), shape.edges.end()),
      rank_(rank) {}

collective::Neighbours Graph::neighbours() const {
  const std::span<const int> own = neighbours_of(rank_);
  return {own, own};
}

std::span<const int> Graph::neighbours_of(int rank) const {
  if (rank < 0 || rank >= std::ssize(index_)) {
    fail(ErrorClass::rank, "rank is {}, but the graph has {} nodes", rank, index_.size());
  }
  const auto node = static_cast<std::size_t>(rank);
  return {edges_.begin() + (node == 0 ? 0 : index_[node - 1]), edges_.begin() + index_[node]};
}

const Graph& graph_of(const Communicator& communicator) {
  const Topology* topology = communicator.topology();
  if (topology == nullptr || topology->kind() != Topology::Kind::graph) {
    fail(ErrorClass::topology, "comm has no topology from MPI_Graph_create");
  }
  return static_cast<const Graph&>(*topology);
}

Ref<Communicator> create_graph(Communicator& parent, GraphShape shape, bool reorder) {
  const int size = checked_size(parent, shape);
  Ref<Communicator> child = derive_arranged(
      parent, collective::Kind::graph_create, size, reorder,
      [&] { return order_for(parent, shape); }, [&] { return part_of(shape, parent.rank()); });
  if (child) child->set_topology(make_ref<Graph>(shape, child->rank()));
  return child;
}

int map_graph(const Communicator& communicator, GraphShape shape) {
  const int size = checked_size(communicator, shape);
  Order order = can_place(communicator) ? order_for(communicator, shape) : Order();
  return arrange(communicator, size, std::move(order))->rank_of(communicator.factory().self());
}

}  // namespace tutti::comm
