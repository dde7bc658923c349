#include "collective/board_turn.hpp"
#include "collective/estimate.hpp"
#include "collective/host_blocks.hpp"
#include "collective/levels.hpp"
#include "collective/operations.hpp"
#include "collective/partition.hpp"

namespace tutti::collective {
namespace {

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

/// Between the pieces of one post.
Count stride_for(Count length) {
  return length > cache_line ? round_up(length, cache_line) : length;
}

/// Reads this round's piece from a rank whose blocks may not be as long as this one's. `index` is
/// the piece's place in the post.
[[gnu::cold]] void read_other_size(Peers peers, const BoardTurn& turn, int index,
                                   const ReceiveBuffer& block, Range piece) {
  const int rank = peers.behind(index + 1);
  const Count sent = turn.total_bytes_of(rank);
  if (sent > block.bytes) return peers.note_wrong_size(rank, sent, block.bytes);
  const ReceiveBuffer part = slice_of(block.window(0, sent), piece.first, piece.count);
  const Count stride = stride_for(part.bytes);
  transport::read_shared(turn.payload(rank, (peers.size() - 1) * stride) + index * stride, part);
}

/// In each round a rank posts a piece of every block that it sends, nearest destination first.
Task board_alltoall(Peers peers, std::optional<SendBlocks> in, ReceiveBlocks out) {
  const Count block_bytes = outgoing(in, out, 0).bytes;
  const int others = peers.size() - 1;
  BoardTurn turn(peers, block_bytes);
  const Count piece = std::max(BoardTurn::exchange_piece / others & -cache_line, Count{1});
  // All ranks count the same rounds, as the first tells them the size of every block.
  for (Count done = 0, longest = block_bytes; done < longest; done += piece) {
    const Count first = std::min(done, block_bytes);
    const Count length = std::min(piece, block_bytes - first);
    const Count stride = stride_for(length);
    co_await turn.next_round(others * stride);
    std::byte* post = turn.claim();
    for (int index = 0; index < others; ++index) {
      turn.write(post + index * stride,
                 outgoing(in, out, peers.ahead(index + 1)).window(first, length));
    }
    turn.publish();
    if (in)
      datatype::copy((*in)[peers.rank()].window(first, length),
                     out[peers.rank()].window(first, length));
    for (int index = 0; index < others; ++index) {
      const int rank = peers.behind(index + 1);
      co_await turn.posted(rank);
      if (turn.have_totals_agreed()) [[likely]] {
        BoardTurn::read(turn.payload(rank, others * stride) + index * stride,
                        out[rank].window(first, length));
      } else {
        longest = std::max(longest, turn.total_bytes_of(rank));
        read_other_size(peers, turn, index, out[rank], {done, piece});
      }
    }
  }
}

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

}  // namespace

Task alltoallv(Peers peers, std::optional<SendBlocks> in, ReceiveBlocks out) {
  if (!in) return swapping_alltoall(peers, std::move(out));
  if (!peers.is_inter()) {
    return direct_alltoall(peers, std::move(*in), std::move(out), peers.size(), true);
  }
  const int circle = std::max(peers.size(), peers.remote().size());
  return direct_alltoall(peers.remote(), std::move(*in), std::move(out), circle, false);
}

Task alltoall(Peers peers, std::optional<SendBlocks> in, ReceiveBlocks out) {
  if (!peers.is_inter()) {
    const Count bytes = out[0].bytes;
    const Count sent = outgoing(in, out, 0).bytes;
    if (sent > bytes) peers.note_wrong_size(peers.rank(), sent, bytes);
    if (sent > bytes || sent == 0) return {};
    // Where ranks share cores, the single copy of a large message beats the board's two.
    const bool fits_board =
        bytes <= shm::Board::max_payload || !peers.endpoint().platform().waiting.crowded();
    const Algorithm algorithm = peers.choose(Family::alltoall, bytes, fits_board);
    if (algorithm == Algorithm::board) return board_alltoall(peers, std::move(in), std::move(out));
    if (algorithm == Algorithm::bruck) return bruck_alltoall(peers, std::move(in), std::move(out));
    if (algorithm == Algorithm::hierarchical) {
      return hierarchical_alltoall(peers, std::move(in), std::move(out));
    }
  }
  return alltoallv(peers, std::move(in), std::move(out));
}

}  // namespace tutti::collective
