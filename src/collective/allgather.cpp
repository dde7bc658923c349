#include "collective/allgather.hpp"

#include "collective/board_algorithms.hpp"
#include "collective/board_rounds.hpp"
#include "collective/inter.hpp"
#include "collective/levels.hpp"
#include "collective/reduction_tree.hpp"

namespace tutti::collective {
namespace {

/// Calls `transfer` on the one or two windows that hold `count` parts from `first` on, in a circle.
template <class Transfer>
void for_each_arc(const ReceiveBuffer& buffer, const Partition& parts, int size, int first,
                  int count, Transfer transfer) {
  const int before_wrap = std::min(count, size - first);
  for (const Range arc :
       {parts.between(first, first + before_wrap), parts.between(0, count - before_wrap)}) {
    if (arc.count > 0) transfer(buffer.window(arc.first, arc.count));
  }
}

/// All ranks count the same rounds, as the first tells them the size of every block.
class BoardAllgather : public Rounds {
 public:
  BoardAllgather(BoardUse& use, const std::optional<SendBuffer>& in, const ReceiveBlocks& out)
      : Rounds(use),
        own_(in ? *in : SendBuffer(out[peers_.rank()])),
        out_(out),
        longest_(own_.bytes),
        is_in_place_(!in) {
    const Count room = out[peers_.rank()].bytes;
    if (own_.bytes > room) peers_.note_wrong_size(peers_.rank(), own_.bytes, room);
  }

  Count post_bytes() const { return piece_of(own_).bytes; }
  void begin() {
    board_.post(piece_of(own_), own_.bytes, board_.others());
    if (!is_in_place_) peers_.copy(piece_of(own_), piece_of(out_[peers_.rank()]));
  }
  Members sources() const { return board_.others(); }
  void read(const Post& post, int /*index*/) {
    const Count sent = post.total_bytes();
    const ReceiveBuffer block = out_[post.rank];
    longest_ = std::max(longest_, sent);
    if (sent > block.bytes) return peers_.note_wrong_size(post.rank, sent, block.bytes);
    board_.read(post, piece_of(block.window(0, sent)));
  }
  bool end() { return (done_ += BoardUse::exchange_piece) < longest_; }

 private:
  template <class Buffer>
  Buffer piece_of(const Buffer& block) const {
    return slice_of(block, done_, BoardUse::exchange_piece);
  }

  SendBuffer own_;
  const ReceiveBlocks& out_;
  Count longest_;
  Count done_ = 0;
  bool is_in_place_;
};

/// An algorithm of log p rounds on a packed copy, for blocks that are not one run of memory.
Task packed_allgather(Peers peers, ReceiveBlocks out, Algorithm algorithm) {
  std::vector<Count> starts(1, 0);
  starts.reserve(static_cast<std::size_t>(peers.size()) + 1);
  for (int rank = 0; rank < peers.size(); ++rank) starts.push_back(starts.back() + out[rank].bytes);
  const Partition parts = Partition::listed(starts);
  const Scratch packed(peers.pool(), starts.back());
  datatype::pack(out[peers.rank()], packed.data() + parts.start(peers.rank()));
  Task rounds =
      gather_all_parts(peers, algorithm, ReceiveBuffer::raw(packed.data(), packed.size()), parts);
  co_await rounds;
  for (int rank = 0; rank < peers.size(); ++rank) {
    if (rank != peers.rank()) datatype::unpack(packed.data() + parts.start(rank), out[rank]);
  }
}

/// Each block goes round the circle, so every link is busy with a different one. `owners` gives the
/// block of each rank in the circle.
Task ring_allgather(Peers peers, ReceiveBlocks out, Selection owners) {
  Batch batch(peers);
  for (int step = 0; step < peers.size() - 1; ++step) {
    batch.exchange(peers.ahead(1), out[owners.rank_in_group(peers.behind(step))], peers.behind(1),
                   out[owners.rank_in_group(peers.behind(step + 1))]);
    co_await batch;
  }
}

/// A ring that visits the ranks host by host brings each block into each host once, with no copy.
Task host_ring_allgather(Peers peers, ReceiveBlocks out) {
  const Side ordered = peers.side().by_host(*peers.layout());
  Task ring = ring_allgather(peers.within(ordered), std::move(out), ordered.selection);
  co_await ring;
}

/// A leader's steps: it fills `packed` with all blocks, host by host.
Task collect_from_hosts(Peers peers, const Levels* levels, ReceiveBlocks out,
                        ReceiveBuffer packed) {
  const HostLayout& layout = levels->layout();
  const int own_host = levels->leaders().rank();
  std::vector<Count> starts(1, 0);
  std::vector<ReceiveBuffer> neighbours;
  for (int host = 0; host < layout.hosts(); ++host) {
    Count end = starts.back();
    for (int place = 0; place < layout.size_of(host); ++place) {
      const Count bytes = out[layout.rank_at(host, place)].bytes;
      if (host == own_host) neighbours.push_back(packed.window(end, bytes));
      end += bytes;
    }
    starts.push_back(end);
  }
  // Where `packed` is the user's buffer, the leader's block is in place.
  std::optional<SendBuffer> own = out[peers.rank()];
  if (own->contiguous() && own->address == neighbours[levels->leader()].address) own.reset();
  Task step =
      gatherv(levels->host(), own, ReceiveBlocks::listed(std::move(neighbours)), levels->leader());
  co_await step;
  step = circulate(levels->leaders(), packed, Partition::listed(starts));
  co_await step;
}

Task two_level_allgather(Peers peers, ReceiveBlocks out, Count total) {
  const Levels levels(peers);
  const std::optional<ReceiveBuffer> in_order =
      levels.layout().is_consecutive() ? out.joined(peers.size()) : std::nullopt;
  const Scratch room(peers.pool(), in_order ? 0 : total);
  const ReceiveBuffer packed = in_order.value_or(ReceiveBuffer::raw(room.data(), total));
  Task step;
  if (levels.leads()) {
    step = collect_from_hosts(peers, &levels, out, packed);
  } else {
    step = gatherv(levels.host(), out[peers.rank()], {}, levels.leader());
  }
  co_await step;
  step = bcast(levels.host(), packed, levels.leader());
  co_await step;
  if (in_order) co_return;
  const std::byte* next = room.data();
  for (int position = 0; position < peers.size(); ++position) {
    const ReceiveBuffer block = out[levels.layout().rank_at_position(position)];
    datatype::unpack(next, block);
    next += block.bytes;
  }
}

Task hierarchical_allgather(Peers peers, ReceiveBlocks out, Count total) {
  if (peers.tuning().goes_host_by_host(peers.problem(Family::allgather, total / peers.size()))) {
    return host_ring_allgather(peers, std::move(out));
  }
  return two_level_allgather(peers, std::move(out), total);
}

}  // namespace

Task circulate(Peers peers, ReceiveBuffer buffer, Partition parts, int root) {
  const int size = peers.size();
  const int own = root == undefined ? peers.rank() : peers.behind(root);
  Batch batch(peers);
  for (int distance = 1; distance < size; distance *= 2) {
    const int count = std::min(distance, size - distance);
    if (peers.behind(distance) != root) {
      for_each_arc(buffer, parts, size, own, count,
                   [&](const ReceiveBuffer& arc) { batch.send(peers.behind(distance), arc); });
    }
    if (peers.rank() != root) {
      for_each_arc(buffer, parts, size, (own + distance) % size, count,
                   [&](const ReceiveBuffer& arc) { batch.receive(peers.ahead(distance), arc); });
    }
    co_await batch;
  }
}

Task double_parts(Peers peers, ReceiveBuffer buffer, Partition parts, int root) {
  const ReductionTree tree(peers.size());
  const int own = root == undefined ? peers.rank() : peers.behind(root);
  const int leaf = tree.leaf_of(own);
  const auto between = [&](int first, int end) {
    const Range range = parts.between(first, end);
    return buffer.window(range.first, range.count);
  };
  const auto around = [&](int member, int width) {
    return between(tree.first_rank(member & -width), tree.first_rank((member & -width) + width));
  };
  Batch batch(peers);
  if (own != tree.last_rank(leaf)) {
    batch.send(peers.ahead(1), between(own, own + 1));
    co_await batch;
    if (peers.rank() != root) batch.receive(peers.ahead(1), buffer);
    co_await batch;
    co_return;
  }
  if (tree.is_pair(leaf)) batch.receive(peers.behind(1), between(own - 1, own));
  co_await batch;
  for (int distance = 1; distance < tree.leaves(); distance *= 2) {
    const int offset = tree.last_rank(leaf ^ distance) - own;
    const int partner = offset > 0 ? peers.ahead(offset) : peers.behind(-offset);
    if (partner != root) batch.send(partner, around(leaf, distance));
    if (peers.rank() != root) batch.receive(partner, around(leaf ^ distance, distance));
    co_await batch;
  }
  if (tree.is_pair(leaf) && peers.behind(1) != root) batch.send(peers.behind(1), buffer);
  co_await batch;
}

Task gather_all_parts(Peers peers, Algorithm algorithm, ReceiveBuffer buffer, Partition parts,
                      int root) {
  return algorithm == Algorithm::doubling ? double_parts(peers, buffer, parts, root)
                                          : circulate(peers, buffer, parts, root);
}

Task allgather(Peers peers, const std::optional<SendBuffer>& in, const ReceiveBlocks& out) {
  if (peers.is_inter()) return inter::allgather(peers, in.value_or(SendBuffer{}), out);
  const Count total = out.total_bytes(peers.size());
  const Algorithm algorithm = peers.choose(Family::allgather, total / peers.size());
  if (algorithm == Algorithm::board && total > 0 && !suits_tree(peers, total)) {
    return on_board<BoardAllgather>(peers, in, out);
  }
  if (in) peers.copy(*in, out[peers.rank()]);
  if (peers.size() == 1 || total == 0) return {};
  if (algorithm == Algorithm::board) return allgather_by_tree(peers, out);
  if (algorithm == Algorithm::ring) return ring_allgather(peers, out, {});
  if (algorithm == Algorithm::hierarchical) return hierarchical_allgather(peers, out, total);
  if (const std::optional<ReceiveBuffer> whole = out.joined(peers.size())) {
    return gather_all_parts(peers, algorithm, *whole, Partition::even(total, peers.size()));
  }
  return packed_allgather(peers, out, algorithm);
}

}  // namespace tutti::collective
