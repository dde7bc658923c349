#include "collective/binomial_tree.hpp"
#include "collective/board_algorithms.hpp"
#include "collective/host_blocks.hpp"
#include "collective/levels.hpp"
#include "collective/operations.hpp"

namespace tutti::collective {
namespace {

Task receive_from_root(Peers peers, ReceiveBuffer out, int root, Sizes sizes) {
  Batch batch(peers, sizes);
  batch.receive(root, out);
  co_await batch;
}

Task send_to_all(Peers peers, SendBlocks in, std::optional<ReceiveBuffer> out, int own_rank) {
  Batch batch(peers);
  for (int rank = 0; rank < peers.size(); ++rank) {
    if (rank != own_rank) batch.send(rank, in[rank]);
  }
  if (out) peers.copy(in[own_rank], *out);
  co_await batch;
}

/// Each rank gets its subtree's blocks, packed in the order of their places.
Task tree_scatter(Peers peers, SendBlocks in, std::optional<ReceiveBuffer> out, int root,
                  Count block_bytes) {
  const BinomialTree tree(peers.rank(), peers.size(), root);
  const Scratch packed(peers.pool(), tree.reach() * block_bytes);
  Batch batch(peers, peers.sizes());
  if (tree.is_root()) {
    for (int place = 1; place < peers.size(); ++place) {
      datatype::pack(in[tree.rank_at(place)], packed.data() + place * block_bytes);
    }
  } else {
    batch.receive(tree.parent(), ReceiveBuffer::raw(packed.data(), packed.size()));
    co_await batch;
    block_bytes -= batch.missing_bytes() / tree.reach();
  }
  for (int distance = tree.farthest_child(); distance > 0; distance /= 2) {
    batch.send(tree.child(distance), SendBuffer::raw(packed.data() + distance * block_bytes,
                                                     tree.child_reach(distance) * block_bytes));
  }
  if (out)
    peers.copy(tree.is_root() ? in[root] : SendBuffer::raw(packed.data(), block_bytes), *out);
  co_await batch;
}

Task hierarchical_scatter(Peers peers, SendBlocks in, std::optional<ReceiveBuffer> out, int root,
                          Count block_bytes) {
  const Levels levels(peers, root);
  const bool is_root = peers.rank() == root;
  const HostBlocks own_host(peers.pool(), levels.layout(), block_bytes, levels.leads() ? 1 : 0);
  const HostBlocks all_hosts(peers.pool(), levels.layout(), block_bytes,
                             is_root ? levels.layout().hosts() : 0);
  if (is_root) {
    all_hosts.for_each_rank(
        [&](int rank, ReceiveBuffer block) { datatype::copy(in[rank], block); });
  }
  Task step;
  if (levels.leads()) {
    step = scatter(levels.leaders(), all_hosts.cut<SendBlocks>(all_hosts.share_bytes()),
                   own_host.all(), levels.root_host());
  }
  co_await step;
  step = scatter(levels.host(), own_host.cut<SendBlocks>(block_bytes), out, levels.leader());
  co_await step;
}

Task direct_scatter(Peers peers, const SendBlocks& in, const std::optional<ReceiveBuffer>& out,
                    int root) {
  if (root == no_process) return {};
  if (root == root_is_here) return send_to_all(peers.remote(), in, {}, undefined);
  const ReceiveBuffer block = out.value_or(ReceiveBuffer{});
  if (peers.is_inter()) return receive_from_root(peers.remote(), block, root, Sizes::at_most);
  if (peers.rank() != root) return receive_from_root(peers, block, root, peers.sizes());
  return send_to_all(peers, in, out, root);
}

}  // namespace

// Only the root knows the sizes, so no tree can be agreed on.
Task scatterv(Peers peers, const SendBlocks& in, const std::optional<ReceiveBuffer>& out,
              int root) {
  if (peers.takes_board(Family::scatter)) return board_scatter(peers, in, out, root);
  return direct_scatter(peers, in, out, root);
}

Task scatter(Peers peers, const SendBlocks& in, const std::optional<ReceiveBuffer>& out, int root) {
  if (peers.takes_board(Family::scatter)) return board_scatter(peers, in, out, root);
  if (!peers.is_inter()) {
    const Count bytes = peers.rank() == root ? in[0].bytes : out.value_or(ReceiveBuffer{}).bytes;
    switch (peers.choose(Family::scatter, bytes, false)) {
      case Algorithm::tree: return tree_scatter(peers, in, out, root, bytes);
      case Algorithm::hierarchical: return hierarchical_scatter(peers, in, out, root, bytes);
      default: break;
    }
  }
  return direct_scatter(peers, in, out, root);
}

}  // namespace tutti::collective
