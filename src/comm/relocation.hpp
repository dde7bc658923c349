#pragma once

#include "comm/distributed_graph.hpp"
#include "placement/graph.hpp"

namespace tutti::comm {

/// A distributed graph after reordering: who is where, and the edges of this process's new rank.
struct Relocated {
  Membership membership;
  Ref<const DistributedGraph> graph;
  bool is_reordered = false;
};

/// Every edge is some rank's outgoing one, so together these are the whole graph.
std::vector<placement::Graph::Edge> outgoing_edges(const DistributedGraph& graph, int rank);

/// Collective. Each rank brings the edges of the vertex that has its number in `parent`. Rank 0
/// collects and places the graph, and each vertex's edges go to the process that takes its number.
Relocated relocate(Communicator& parent, const DistributedGraph& own);

}  // namespace tutti::comm
