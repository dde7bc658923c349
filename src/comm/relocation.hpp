#pragma once

#include "comm/distributed_graph.hpp"

namespace tutti::comm {

/// A distributed graph after reordering: who is where, and the edges of this process's new rank.
struct Relocated {
  Membership membership;
  Ref<const DistributedGraph> graph;
};

/// Collective. Each rank brings the edges of the vertex that has its number in `parent`. Rank 0
/// collects and places the graph, and each vertex's edges go to the process that takes its number.
Relocated relocate(Communicator& parent, const DistributedGraph& own);

}  // namespace tutti::comm
