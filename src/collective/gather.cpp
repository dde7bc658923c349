#include "collective/binomial_tree.hpp"
#include "collective/board_algorithms.hpp"
#include "collective/host_blocks.hpp"
#include "collective/levels.hpp"
#include "collective/operations.hpp"

namespace tutti::collective {
namespace {

Task send_to_root(Peers peers, SendBuffer in, int root) {
  Batch batch(peers);
  batch.send(root, in);
  co_await batch;
}

Task receive_from_all(Peers peers, std::optional<SendBuffer> in, ReceiveBlocks out, int own_rank,
                      Sizes sizes) {
  Batch batch(peers, sizes);
  for (int rank = 0; rank < peers.size(); ++rank) {
    if (rank != own_rank) batch.receive(rank, out[rank]);
  }
  if (in) peers.copy(*in, out[own_rank]);
  co_await batch;
}

/// Each rank collects its subtree's blocks, packed in the order of their places.
Task tree_gather(Peers peers, std::optional<SendBuffer> in, ReceiveBlocks out, int root,
                 Count block_bytes) {
  const BinomialTree tree(peers.rank(), peers.size(), root);
  const Scratch packed(peers.pool(), tree.reach() * block_bytes);
  int distance = 1;
  if (tree.is_root() && tree.reach() > 1 && (!in || in->bytes != block_bytes)) {
    // Nothing shows that the root's size is the others', but its first child sends just one block.
    Batch first(peers, peers.sizes());
    first.receive(tree.child(1), out[tree.child(1)]);
    co_await first;
    block_bytes -= first.missing_bytes();
    distance = 2;
  }
  const int first_packed = distance;
  Batch batch(peers);
  for (; distance < tree.reach(); distance *= 2) {
    batch.receive(tree.child(distance),
                  ReceiveBuffer::raw(packed.data() + distance * block_bytes,
                                     tree.child_reach(distance) * block_bytes));
  }
  if (in)
    peers.copy(*in, tree.is_root() ? out[root] : ReceiveBuffer::raw(packed.data(), block_bytes));
  co_await batch;
  if (tree.is_root()) {
    for (int place = first_packed; place < peers.size(); ++place) {
      datatype::unpack(packed.data() + place * block_bytes,
                       out[tree.rank_at(place)].window(0, block_bytes));
    }
  } else {
    batch.send(tree.parent(), SendBuffer::raw(packed.data(), packed.size()));
    co_await batch;
  }
}

Task hierarchical_gather(Peers peers, std::optional<SendBuffer> in, ReceiveBlocks out, int root,
                         Count block_bytes) {
  const Levels levels(peers, root);
  const bool is_root = peers.rank() == root;
  const HostBlocks own_host(peers.pool(), levels.layout(), block_bytes, levels.leads() ? 1 : 0);
  const HostBlocks all_hosts(peers.pool(), levels.layout(), block_bytes,
                             is_root ? levels.layout().hosts() : 0);
  if (is_root && in) peers.copy(*in, out[root]);
  const SendBuffer own = is_root ? SendBuffer(out[root]) : in.value_or(SendBuffer{});
  Task step = gather(levels.host(), own, own_host.cut<ReceiveBlocks>(block_bytes), levels.leader());
  co_await step;
  if (!levels.leads()) co_return;
  step = gather(levels.leaders(), own_host.all(),
                all_hosts.cut<ReceiveBlocks>(all_hosts.share_bytes()), levels.root_host());
  co_await step;
  if (!is_root) co_return;
  all_hosts.for_each_rank([&](int rank, SendBuffer block) { datatype::copy(block, out[rank]); });
}

Task direct_gather(Peers peers, const std::optional<SendBuffer>& in, const ReceiveBlocks& out,
                   int root) {
  if (root == no_process) return {};
  if (root == root_is_here)
    return receive_from_all(peers.remote(), {}, out, undefined, Sizes::at_most);
  if (peers.is_inter()) return send_to_root(peers.remote(), in.value_or(SendBuffer{}), root);
  if (peers.rank() != root) return send_to_root(peers, in.value_or(SendBuffer{}), root);
  return receive_from_all(peers, in, out, root, peers.sizes());
}

}  // namespace

// Only the root knows the sizes, so no tree can be agreed on.
Task gatherv(Peers peers, const std::optional<SendBuffer>& in, const ReceiveBlocks& out, int root) {
  if (peers.takes_board(Family::gather)) return board_gather(peers, in, out, root);
  return direct_gather(peers, in, out, root);
}

Task gather(Peers peers, const std::optional<SendBuffer>& in, const ReceiveBlocks& out, int root) {
  if (peers.takes_board(Family::gather)) return board_gather(peers, in, out, root);
  if (!peers.is_inter()) {
    const Count bytes = peers.rank() == root ? out[0].bytes : in.value_or(SendBuffer{}).bytes;
    switch (peers.choose(Family::gather, bytes, false)) {
      case Algorithm::tree: return tree_gather(peers, in, out, root, bytes);
      case Algorithm::hierarchical: return hierarchical_gather(peers, in, out, root, bytes);
      default: break;
    }
  }
  return direct_gather(peers, in, out, root);
}

}  // namespace tutti::collective
