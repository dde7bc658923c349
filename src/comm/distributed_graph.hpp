#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "comm/communicator.hpp"

namespace tutti::comm {

/// A graph of which each rank knows only its own edges.
class DistributedGraph final : public Topology {
 public:
  /// The other ends of a rank's incoming or outgoing edges.
  struct Ends {
    std::vector<int> ranks;
    std::vector<int> weights;  ///< Empty if the graph is not weighted.
  };

  DistributedGraph(Ends sources, Ends destinations, bool weighted)
      : sources_(std::move(sources)), destinations_(std::move(destinations)), weighted_(weighted) {}

  Kind kind() const override { return Kind::distributed_graph; }
  collective::Neighbours neighbours() const override {
    return {sources_.ranks, destinations_.ranks};
  }

  const Ends& sources() const { return sources_; }
  const Ends& destinations() const { return destinations_; }
  bool weighted() const { return weighted_; }

 private:
  Ends sources_;
  Ends destinations_;
  bool weighted_;
};

/// Fails with ErrorClass::topology if the communicator has another topology, or none.
const DistributedGraph& distributed_graph_of(const Communicator& communicator);

/// One weight for each edge, or nothing for MPI_UNWEIGHTED.
using Weights = std::optional<std::span<const int>>;

/// The arguments of MPI_Dist_graph_create_adjacent. A rank may be `no_process`.
struct AdjacentEdges {
  std::span<const int> sources;
  Weights source_weights;
  std::span<const int> destinations;
  Weights destination_weights;
};

/// The arguments of MPI_Dist_graph_create: `degrees[i]` edges leave `sources[i]`.
struct ContributedEdges {
  std::span<const int> sources;
  std::span<const int> degrees;
  std::span<const int> destinations;
  Weights weights;
};

/// How long `destinations` must be. Fails if a degree is negative.
int count_contributed_edges(std::span<const int> degrees);

// `parent` is an intracommunicator. Edges name vertices by their ranks in it. If the ranks are
// reordered, the process whose new rank is r gets the edges of vertex r.

/// Neighbours stay in the order in which they are given.
Ref<Communicator> create_distributed_graph(Communicator& parent, const AdjacentEdges& edges,
                                           const Info* info, bool reorder);
/// Neighbours are ordered by the rank that gave the edge, and then as that rank gave them.
Ref<Communicator> create_distributed_graph(Communicator& parent, const ContributedEdges& edges,
                                           const Info* info, bool reorder);

}  // namespace tutti::comm
