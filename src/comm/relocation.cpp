#include "comm/relocation.hpp"

#include "comm/arrangement.hpp"
#include "comm/derivation.hpp"

namespace tutti::comm {
namespace {

using collective::Kind;
using collective::Peers;
using collective::ReceiveBuffer;
using collective::SendBuffer;
using collective::Task;
using Edges = std::vector<placement::Graph::Edge>;
using Ends = DistributedGraph::Ends;

/// Up a binomial tree, so that rank 0 hears from log p others and not from all.
Task collect(Peers peers, Edges* edges) {
  collective::Batch batch(peers);
  for (int distance = 1; distance < peers.size(); distance *= 2) {
    std::uint64_t count = edges->size();
    if ((peers.rank() & distance) != 0) {
      batch.send(peers.rank() - distance, bytes_of(count));
      batch.send(peers.rank() - distance, SendBuffer::of(std::span(*edges)));
      co_await batch;
      *edges = Edges();
      co_return;
    }
    if (distance >= peers.size() - peers.rank()) continue;
    batch.receive(peers.rank() + distance, bytes_of(count));
    co_await batch;
    edges->resize(edges->size() + count);
    batch.receive(peers.rank() + distance, ReceiveBuffer::of(std::span(*edges).last(count)));
    co_await batch;
  }
}

/// The edges of one vertex, on their way.
struct Parcel {
  Ends sources;
  Ends destinations;
  bool weighted = false;
};

Task hand_over(Peers peers, const DistributedGraph* own, int to, int from, Parcel* parcel) {
  struct Label {
    std::uint64_t sources;
    std::uint64_t destinations;
    std::uint64_t weighted;
  };
  Label sent{own->sources().ranks.size(), own->destinations().ranks.size(), own->weighted()};
  Label label{};
  collective::Batch batch(peers);
  batch.exchange(to, bytes_of(sent), from, bytes_of(label));
  co_await batch;

  parcel->weighted = label.weighted != 0;
  const auto exchange = [&](const Ends& out, Ends& in, std::uint64_t count) {
    in.ranks.resize(count);
    in.weights.resize(parcel->weighted ? count : 0);
    for (const auto list : {&Ends::ranks, &Ends::weights}) {
      if (!(out.*list).empty()) batch.send(to, SendBuffer::of(std::span(out.*list)));
      if (!(in.*list).empty()) batch.receive(from, ReceiveBuffer::of(std::span(in.*list)));
    }
  };
  exchange(own->sources(), parcel->sources, label.sources);
  exchange(own->destinations(), parcel->destinations, label.destinations);
  co_await batch;
}

}  // namespace

Edges outgoing_edges(const DistributedGraph& graph, int rank) {
  const Ends& ends = graph.destinations();
  Edges edges;
  for (std::size_t index = 0; index < ends.ranks.size(); ++index) {
    if (ends.ranks[index] == no_process) continue;
    edges.push_back({rank, ends.ranks[index], graph.weighted() ? ends.weights[index] : 1});
  }
  return edges;
}

Relocated relocate(Communicator& parent, const DistributedGraph& own) {
  constexpr Kind kind = Kind::dist_graph_create;
  Edges edges = outgoing_edges(own, parent.rank());
  run(parent.channel(), kind, [&](Peers peers) { return collect(peers, &edges); });
  Order order = share_order(parent, kind, [&] {
    return find_order(parent, placement::Graph::of(parent.size(), std::move(edges)));
  });
  if (!order) return {parent.membership(), &own};

  const int successor = order->at(parent.rank());
  const int new_rank = order->index_of(parent.rank());
  Parcel parcel;
  run(parent.channel(), kind,
      [&](Peers peers) { return hand_over(peers, &own, successor, new_rank, &parcel); });
  return {{arrange(parent, parent.size(), std::move(order)), new_rank},
          make_ref<DistributedGraph>(std::move(parcel.sources), std::move(parcel.destinations),
                                     parcel.weighted),
          true};
}

}  // namespace tutti::comm
