// MPI_Reduce and MPI_Allreduce among ranks that share a board.

#include "collective/board_turn.hpp"
#include "collective/reduce_parts.hpp"

namespace tutti::collective {
namespace {

/// Reading everyone's whole vector is faster than a second hop while it comes to no more than this.
constexpr Count one_hop_bytes = 16 * kibibyte;

/// Every rank posts its vector, and each that wants the result folds all of them.
Task one_hop_reduce(Peers peers, const void* in, void* out, Count count, op::Reducer reducer,
                    int root) {
  const Count size = reducer.type().size();
  const bool posts = root != peers.rank();
  const bool folds = root == everyone || root == peers.rank();
  BoardTurn turn(peers, count * size);
  const Count piece =
      root == everyone ? BoardTurn::exchange_piece : turn.pipeline_piece(count * size);
  const Count step = count * size <= piece ? count : elements_in(piece, reducer);
  Folder folder(peers.pool(), reducer, peers.size(), step);
  for (Count done = 0; done < count; done += step) {
    const Range range{done, std::min(step, count - done)};
    co_await turn.next_round(posts ? range.count * size : BoardTurn::no_post);
    if (posts) turn.post(elements(in, range, reducer));
    if (!folds) continue;
    folder.set(peers.rank(), element(in, done, reducer));
    co_await turn.all_posted();
    if (!turn.totals_agree()) co_return;
    for (int distance = 1; distance < peers.size(); ++distance) {
      const int rank = peers.ahead(distance);
      const std::byte* operand = turn.payload(rank, range.count * size);
      // A user's operation may compute so long on each cache line that its misses never overlap.
      if (!reducer.is_builtin()) {
        shm::prefetch_for_reading(operand, std::min(range.count * size, shm::most_prefetched));
      }
      folder.set_packed(rank, operand, range.count);
    }
    folder.fold(range.count, element(out, done, reducer));
  }
}

/// Every rank posts its vector, folds its own part of all of them, and posts that.
Task two_hop_reduce(Peers peers, const void* in, void* out, Count count, op::Reducer reducer,
                    int root) {
  const Count size = reducer.type().size();
  const bool has_out = root == everyone || root == peers.rank();
  BoardTurn turn(peers, count * size);
  const Count step = std::min(count, elements_in(BoardTurn::exchange_piece, reducer));
  const Count longest_part = divide_up(step, peers.size());
  Folder folder(peers.pool(), reducer, peers.size(), longest_part);
  const Temporaries room(peers.pool(), reducer.type(), longest_part, has_out ? 0 : 1);
  for (Count done = 0; done < count; done += step) {
    const Range range{done, std::min(step, count - done)};
    const Partition parts = Partition::even(range.count, peers.size());
    const Range own = parts[peers.rank()];
    co_await turn.next_round(range.count * size);
    turn.post(elements(in, range, reducer));
    co_await turn.all_posted();
    if (!turn.totals_agree()) co_return;
    folder.set(peers.rank(), element(in, done + own.first, reducer));
    for (int distance = 1; distance < peers.size(); ++distance) {
      const int rank = peers.ahead(distance);
      folder.set_packed(rank, turn.payload(rank, range.count * size) + own.first * size, own.count);
    }
    void* result = has_out ? element(out, done + own.first, reducer) : room[0];
    folder.fold(own.count, result);
    co_await turn.next_round(own.count * size);
    turn.post(elements(result, {0, own.count}, reducer));
    for (int distance = 1; has_out && distance < peers.size(); ++distance) {
      const int rank = peers.ahead(distance);
      co_await turn.posted(rank);
      turn.read(rank, elements(element(out, done, reducer), parts[rank], reducer));
    }
  }
}

}  // namespace

bool fits_board(const op::Reducer& reducer) {
  return reducer.type().size() <= shm::Board::max_payload;
}

Task board_reduce(Peers peers, const void* in, void* out, Count count, op::Reducer reducer,
                  int root) {
  const Count bytes = count * reducer.type().size();
  if (peers.size() == 2 || bytes * (peers.size() - 1) <= one_hop_bytes) {
    return one_hop_reduce(peers, in, out, count, reducer, root);
  }
  return two_hop_reduce(peers, in, out, count, reducer, root);
}

}  // namespace tutti::collective
