#include "comm/distributed_graph.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include "comm/arrangement.hpp"
#include "comm/derivation.hpp"
#include "comm/relocation.hpp"

namespace tutti::comm {
namespace {

using collective::Kind;
using collective::Peers;
using collective::Task;
using Ends = DistributedGraph::Ends;

/// Tells one end of an edge about it.
struct Notice {
  int addressee;
  int other_end;
  int weight;
  int outgoing;  ///< Whether the addressee is the source. Not a bool, so that no padding is sent.
  // Both ends sort by these, so they list repeated edges in the same order.
  int contributor;
  int position;
};

enum class NoProcess : bool { refused, allowed };

void check_ranks(const Communicator& parent, std::span<const int> ranks, const char* argument,
                 NoProcess policy) {
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    const int rank = ranks[index];
    if (rank == no_process && policy == NoProcess::allowed) continue;
    if (rank < 0 || rank >= parent.size()) {
      fail(ErrorClass::rank, "{}[{}] is {}, but the communicator has {} ranks", argument, index,
           rank, parent.size());
    }
  }
}

void check_weights(const Weights& weights, const char* argument) {
  if (!weights) return;
  for (std::size_t index = 0; index < weights->size(); ++index) {
    if ((*weights)[index] < 0) {
      fail(ErrorClass::arg, "{}[{}] is {}, but must be at least 0", argument, index,
           (*weights)[index]);
    }
  }
}

Ends copy_ends(std::span<const int> ranks, const Weights& weights) {
  Ends ends{{ranks.begin(), ranks.end()}, {}};
  if (weights) ends.weights.assign(weights->begin(), weights->end());
  return ends;
}

std::vector<Notice> write_notices(const ContributedEdges& edges, int own_rank) {
  std::vector<Notice> notices;
  notices.reserve(2 * edges.destinations.size());
  int position = 0;
  for (std::size_t index = 0; index < edges.sources.size(); ++index) {
    const int source = edges.sources[index];
    for (const int end = position + edges.degrees[index]; position < end; ++position) {
      const int destination = edges.destinations[position];
      const int weight = edges.weights ? (*edges.weights)[position] : 0;
      notices.push_back({source, destination, weight, 1, own_rank, position});
      notices.push_back({destination, source, weight, 0, own_rank, position});
    }
  }
  return notices;
}

/// Removes and returns the notices whose way ahead, in binary, includes `distance`.
std::vector<Notice> take_leaving(Peers peers, std::vector<Notice>& notices, int distance) {
  const auto leaving = std::partition(notices.begin(), notices.end(), [&](const Notice& notice) {
    const int way = notice.addressee - peers.rank();
    return ((way < 0 ? way + peers.size() : way) & distance) == 0;
  });
  std::vector<Notice> taken(leaving, notices.end());
  notices.erase(leaving, notices.end());
  return taken;
}

/// Replaces the notices that this rank wrote with those addressed to it.
///
/// No rank knows who will write to it. So notices hop by powers of two, as in Bruck's all-to-all:
/// a rank talks to log p others that it knows beforehand, and needs no table of all ranks.
Task deliver(Peers peers, std::vector<Notice>* notices) {
  collective::Batch batch(peers);
  for (int distance = 1; distance < peers.size(); distance *= 2) {
    const int to = peers.ahead(distance);
    const int from = peers.behind(distance);
    const std::vector<Notice> leaving = take_leaving(peers, *notices, distance);
    std::uint64_t leaving_count = leaving.size();
    std::uint64_t arriving_count = 0;
    batch.exchange(to, bytes_of(leaving_count), from, bytes_of(arriving_count));
    co_await batch;

    notices->resize(notices->size() + arriving_count);
    const std::span<Notice> arriving = std::span(*notices).last(arriving_count);
    if (!arriving.empty()) batch.receive(from, collective::ReceiveBuffer::of(arriving));
    if (!leaving.empty()) batch.send(to, collective::SendBuffer::of(std::span(leaving)));
    co_await batch;
  }
}

Ref<DistributedGraph> read_notices(std::vector<Notice>& notices, bool weighted) {
  std::ranges::sort(notices, {}, [](const Notice& notice) {
    return std::tuple(notice.contributor, notice.position);
  });
  Ends sources;
  Ends destinations;
  for (const Notice& notice : notices) {
    Ends& ends = notice.outgoing != 0 ? destinations : sources;
    ends.ranks.push_back(notice.other_end);
    if (weighted) ends.weights.push_back(notice.weight);
  }
  return make_ref<DistributedGraph>(std::move(sources), std::move(destinations), weighted);
}

platform::TopologyPart part_of(const DistributedGraph& own, const Communicator& parent) {
  platform::TopologyPart part{.vertices = parent.size()};
  for (const placement::Graph::Edge& edge : outgoing_edges(own, parent.rank())) {
    part.neighbours.push_back(edge.to);
    part.weights.push_back(edge.weight);
  }
  return part;
}

Ref<Communicator> derive_with(Communicator& parent, const DistributedGraph& own, const Info* info,
                              bool reorder) {
  const Relocated placed =
      reorder && may_reorder(parent) ? relocate(parent, own) : Relocated{parent.membership(), &own};
  Agreement agreement = agree_on_context(parent, Kind::dist_graph_create);
  const ContextId context = agreement.context;
  Ref<Communicator> child = derive(parent, std::move(agreement), placed.membership);
  child->set_topology(placed.graph);
  child->set_reordered(placed.is_reordered);
  if (reorder) log_if_kept(parent, context, child.get(), [&] { return part_of(own, parent); });
  child->hints().update(info);
  return child;
}

}  // namespace

const DistributedGraph& distributed_graph_of(const Communicator& communicator) {
  const Topology* topology = communicator.topology();
  if (topology == nullptr || topology->kind() != Topology::Kind::distributed_graph) {
    fail(ErrorClass::topology, "comm has no distributed graph topology");
  }
  return static_cast<const DistributedGraph&>(*topology);
}

int count_contributed_edges(std::span<const int> degrees) {
  int count = 0;
  for (std::size_t index = 0; index < degrees.size(); ++index) {
    const int degree = degrees[index];
    if (degree < 0)
      fail(ErrorClass::arg, "degrees[{}] is {}, but must be at least 0", index, degree);
    if (degree > std::numeric_limits<int>::max() - count) {
      fail(ErrorClass::arg, "degrees[{}] is {}, which makes more edges than an int can count",
           index, degree);
    }
    count += degree;
  }
  return count;
}

Ref<Communicator> create_distributed_graph(Communicator& parent, const AdjacentEdges& edges,
                                           const Info* info, bool reorder) {
  check_ranks(parent, edges.sources, "sources", NoProcess::allowed);
  check_ranks(parent, edges.destinations, "destinations", NoProcess::allowed);
  check_weights(edges.source_weights, "sourceweights");
  check_weights(edges.destination_weights, "destweights");
  // Programs pass any pointer for the weights of no edges, so one MPI_UNWEIGHTED decides.
  const bool weighted = edges.source_weights && edges.destination_weights;
  auto graph = make_ref<DistributedGraph>(
      copy_ends(edges.sources, weighted ? edges.source_weights : Weights{}),
      copy_ends(edges.destinations, weighted ? edges.destination_weights : Weights{}), weighted);
  return derive_with(parent, *graph, info, reorder);
}

Ref<Communicator> create_distributed_graph(Communicator& parent, const ContributedEdges& edges,
                                           const Info* info, bool reorder) {
  TUTTI_ASSERT(std::ssize(edges.destinations) == count_contributed_edges(edges.degrees));
  check_ranks(parent, edges.sources, "sources", NoProcess::refused);
  check_ranks(parent, edges.destinations, "destinations", NoProcess::refused);
  check_weights(edges.weights, "weights");
  std::vector<Notice> notices = write_notices(edges, parent.rank());
  run(parent.channel(), Kind::dist_graph_create,
      [&](Peers peers) { return deliver(peers, &notices); });
  return derive_with(parent, *read_notices(notices, edges.weights.has_value()), info, reorder);
}

}  // namespace tutti::comm
