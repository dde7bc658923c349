#include "collective/board_algorithms.hpp"
#include "collective/board_rounds.hpp"
#include "collective/estimate.hpp"
#include "collective/host_blocks.hpp"
#include "collective/levels.hpp"
#include "collective/operations.hpp"
#include "collective/partition.hpp"

namespace tutti::collective {
namespace {

/// On a board, each rank maps the arena of every other, with 2 KiB of page tables for each.
constexpr int most_ranks_for_board_alltoall = 64;

[[gnu::always_inline]] inline SendBuffer outgoing(const std::optional<SendBlocks>& in,
                                                  const ReceiveBlocks& out, int rank) {
  return in ? (*in)[rank] : SendBuffer(out[rank]);
}

/// For a block that is passed on by others, who go by the size of the receive buffers. What a short
/// one lacks is made up from this rank's own.
void load_outgoing(const std::optional<SendBlocks>& in, const ReceiveBlocks& out, int rank,
                   const ReceiveBuffer& to) {
  const SendBuffer block = outgoing(in, out, rank);
  if (block.bytes < to.bytes) [[unlikely]] {
    datatype::copy(out[rank], to);
  }
  datatype::copy(block, to.window(0, block.bytes));
}

/// In each round a rank posts a piece of every block that it sends, nearest destination first. All
/// ranks count the same rounds, as the first tells them the size of every block.
class BoardAlltoall : public Rounds {
 public:
  BoardAlltoall(BoardUse& use, const std::optional<SendBlocks>& in, const ReceiveBlocks& out)
      : Rounds(use),
        in_(in),
        out_(out),
        others_(peers_.size() - 1),
        block_bytes_(outgoing(in, out, 0).bytes),
        longest_(block_bytes_),
        piece_(std::max<Count>(int{BoardUse::exchange_piece} / others_ & -cache_line, 1)) {}

  Count post_bytes() const { return bytes_of_blocks(others_, piece_of(block_bytes_).count); }
  void begin() {
    const auto [first, length] = piece_of(block_bytes_);
    std::byte* const post = board_.claim(post_bytes());
    for (int index = 0; index < others_; ++index) {
      board_.write(post + index * stride_for(length),
                   outgoing(in_, out_, peers_.ahead(index + 1)).window(first, length));
    }
    board_.publish(block_bytes_, board_.others());
    if (!in_) return;
    copy_data((*in_)[peers_.rank()].window(first, length),
              out_[peers_.rank()].window(first, length));
  }
  Members sources() const { return board_.others(); }
  void read(const Post& post, int index) {
    const Count sent = post.total_bytes();
    const ReceiveBuffer block = out_[post.rank];
    longest_ = std::max(longest_, sent);
    if (sent > block.bytes) return peers_.note_wrong_size(post.rank, sent, block.bytes);
    const auto [first, length] = piece_of(sent);
    const std::byte* pieces = board_.payload(post, bytes_of_blocks(others_, length));
    BoardUse::read(pieces + (others_ - 1 - index) * stride_for(length),
                   block.window(first, length));
  }
  bool end() { return (done_ += piece_) < longest_; }

 private:
  Range piece_of(Count bytes) const { return Range{0, bytes}.slice(done_, piece_); }

  const std::optional<SendBlocks>& in_;
  const ReceiveBlocks& out_;
  int others_;
  Count block_bytes_;
  Count longest_;
  Count piece_;
  Count done_ = 0;
};

/// Bruck's algorithm. Slot i holds a block that has to travel i ranks in all, and in round k the
/// slots whose index has bit k set move 2^k ranks on.
Task bruck_alltoall(Peers peers, std::optional<SendBlocks> in, ReceiveBlocks out) {
  const int size = peers.size();
  const Count bytes = out[0].bytes;
  const Scratch slots(peers.pool(), size * bytes);
  const Scratch leaving(peers.pool(), size / 2 * bytes);
  const Scratch coming(peers.pool(), size / 2 * bytes);
  const auto slot = [&](const Scratch& array, int index) {
    return ReceiveBuffer::raw(array.data() + index * bytes, bytes);
  };
  for (int index = 0; index < size; ++index) {
    load_outgoing(in, out, peers.ahead(index), slot(slots, index));
  }
  Batch batch(peers);
  for (int distance = 1; distance < size; distance *= 2) {
    int moving = 0;
    for (int index = distance; index < size; index = (index + 1) | distance) {
      datatype::copy(slot(slots, index), slot(leaving, moving++));
    }
    batch.exchange(peers.ahead(distance), SendBuffer::raw(leaving.data(), moving * bytes),
                   peers.behind(distance), ReceiveBuffer::raw(coming.data(), moving * bytes));
    co_await batch;
    moving = 0;
    for (int index = distance; index < size; index = (index + 1) | distance) {
      datatype::copy(slot(coming, moving++), slot(slots, index));
    }
  }
  for (int index = 0; index < size; ++index) {
    datatype::copy(slot(slots, index), out[peers.behind(index)]);
  }
}

/// In step s a rank sends to the rank s places on, in a circle of `circle` places. Empty blocks are
/// empty at both ends, and cost nothing.
Task direct_alltoall(Peers peers, SendBlocks in, ReceiveBlocks out, int circle, bool skip_own) {
  Batch batch(peers, skip_own ? peers.sizes() : Sizes::at_most);
  for (int step = skip_own ? 1 : 0; step < circle; ++step) {
    const int to = (peers.rank() + step) % circle;
    const int from = (peers.rank() + circle - step) % circle;
    if (to < peers.size() && in[to].bytes > 0) batch.send(to, in[to]);
    if (from < peers.size() && out[from].bytes > 0) batch.receive(from, out[from]);
    if ((step + 1) % exchanges_at_once == 0) {
      co_await batch;
    }
  }
  if (skip_own) peers.copy(in[peers.rank()], out[peers.rank()]);
  co_await batch;
}

/// In step s, ranks whose sum is s swap their blocks, so that one block at a time is set aside.
Task swapping_alltoall(Peers peers, ReceiveBlocks blocks) {
  Batch batch(peers, peers.sizes());
  for (int step = 0; step < peers.size(); ++step) {
    const int partner = (step + peers.size() - peers.rank()) % peers.size();
    const ReceiveBuffer block = blocks[partner];
    if (partner == peers.rank() || block.bytes == 0) continue;
    const Scratch leaving(peers.pool(), block.bytes);
    datatype::pack(block, leaving.data());
    batch.exchange(partner, SendBuffer::raw(leaving.data(), block.bytes), partner, block);
    co_await batch;
  }
}

/// A leader's step. `rows` has a row for each rank of the host, of one share for each host: at
/// first with the blocks that the rank sends, and in the end with those that it gets.
Task exchange_rows(Peers leaders, const HostLayout* layout, const HostBlocks* rows,
                   Count block_bytes) {
  const Count hosts = layout->hosts();
  const Count width = layout->largest_host();
  const int own_size = layout->size_of(leaders.rank());
  // From host to host goes one share for each sender, with a block for each receiver.
  const HostBlocks leaving(leaders.pool(), *layout, block_bytes, hosts * width);
  const HostBlocks coming(leaders.pool(), *layout, block_bytes, hosts * width);
  for (int sender = 0; sender < own_size; ++sender) {
    for (int host = 0; host < hosts; ++host) {
      datatype::copy(rows->share(sender * hosts + host), leaving.share(host * width + sender));
    }
  }
  const Count message_bytes = width * leaving.share_bytes();
  Task exchange = alltoall(leaders, leaving.cut<SendBlocks>(message_bytes),
                           coming.cut<ReceiveBlocks>(message_bytes));
  co_await exchange;
  for (int host = 0; host < hosts; ++host) {
    for (int sender = 0; sender < layout->size_of(host); ++sender) {
      for (int receiver = 0; receiver < own_size; ++receiver) {
        datatype::copy(coming.block(host * width + sender, receiver),
                       rows->block(receiver * hosts + host, sender));
      }
    }
  }
}

/// All blocks from one host to another travel together, between their leaders.
Task hierarchical_alltoall(Peers peers, std::optional<SendBlocks> in, ReceiveBlocks out) {
  const Levels levels(peers);
  const HostLayout& layout = levels.layout();
  const Count bytes = out[0].bytes;
  const HostBlocks row(peers.pool(), layout, bytes, layout.hosts());
  const HostBlocks rows(peers.pool(), layout, bytes,
                        levels.leads() ? Count{levels.host().size()} * layout.hosts() : 0);
  const Count row_bytes = row.all().bytes;
  row.for_each_rank([&](int rank, ReceiveBuffer block) { load_outgoing(in, out, rank, block); });
  Task step = gather(levels.host(), row.all(), rows.cut<ReceiveBlocks>(row_bytes), levels.leader());
  co_await step;
  if (levels.leads()) {
    step = exchange_rows(levels.leaders(), &layout, &rows, bytes);
    co_await step;
  }
  step = scatter(levels.host(), rows.cut<SendBlocks>(row_bytes), row.all(), levels.leader());
  co_await step;
  row.for_each_rank([&](int rank, SendBuffer block) { datatype::copy(block, out[rank]); });
}

Task alltoall_by_messages(Peers peers, const std::optional<SendBlocks>& in,
                          const ReceiveBlocks& out) {
  if (!in) return swapping_alltoall(peers, out);
  if (!peers.is_inter()) {
    return direct_alltoall(peers, *in, out, peers.size(), true);
  }
  const int circle = std::max(peers.size(), peers.remote().size());
  return direct_alltoall(peers.remote(), *in, out, circle, false);
}

}  // namespace

Task alltoallv(Peers peers, const std::optional<SendBlocks>& in, const ReceiveBlocks& out) {
  // In place, a block that arrives may overwrite one that has yet to leave by message.
  if (in && peers.size() <= most_ranks_for_board_alltoall && peers.takes_board(Family::alltoall)) {
    return board_alltoallv(peers, *in, out);
  }
  return alltoall_by_messages(peers, in, out);
}

Task alltoall(Peers peers, const std::optional<SendBlocks>& in, const ReceiveBlocks& out) {
  if (!peers.is_inter()) {
    const Count bytes = out[0].bytes;
    const Count sent = outgoing(in, out, 0).bytes;
    if (sent > bytes) peers.note_wrong_size(peers.rank(), sent, bytes);
    if (sent > bytes || sent == 0) return {};
    // Where ranks share cores, the single copy of a large message beats the board's two.
    const bool fits_board =
        peers.size() <= most_ranks_for_board_alltoall &&
        (bytes <= shm::Board::max_payload || !peers.endpoint().platform().waiting.crowded());
    const Algorithm algorithm = peers.choose(Family::alltoall, bytes, fits_board);
    if (algorithm == Algorithm::board) return on_board<BoardAlltoall>(peers, in, out);
    if (algorithm == Algorithm::bruck) return bruck_alltoall(peers, in, out);
    if (algorithm == Algorithm::hierarchical) {
      return hierarchical_alltoall(peers, in, out);
    }
  }
  return alltoall_by_messages(peers, in, out);
}

}  // namespace tutti::collective
