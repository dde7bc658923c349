#include "collective/board_turn.hpp"
#include "collective/inter.hpp"

namespace tutti::collective {
namespace {

Task board_barrier(Peers peers) {
  BoardTurn turn(peers, 0);
  co_await turn.next_round(0);
  turn.publish();
  co_await turn.all_posted();
}

/// After round k a rank has heard from the 2^(k+1) - 1 ranks before it.
Task dissemination_barrier(Peers peers) {
  Batch batch(peers);
  for (int distance = 1; distance < peers.size(); distance *= 2) {
    batch.exchange(peers.ahead(distance), {}, peers.behind(distance), {});
    co_await batch;
  }
}

}  // namespace

Task barrier(Peers peers) {
  if (peers.is_inter()) return inter::barrier(peers);
  if (peers.choose(Family::barrier, 0) == Algorithm::board) return board_barrier(peers);
  return dissemination_barrier(peers);
}

}  // namespace tutti::collective
