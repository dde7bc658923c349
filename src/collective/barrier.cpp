#include "collective/board_algorithms.hpp"
#include "collective/board_rounds.hpp"
#include "collective/inter.hpp"
#include "collective/levels.hpp"
#include "collective/offload.hpp"

namespace tutti::collective {
namespace {

class BoardBarrier : public Rounds {
 public:
  using Rounds::Rounds;

  static Count post_bytes() { return 0; }
  void begin() { board_.publish(0, board_.others()); }
  Members sources() const { return board_.others(); }
};

Task board_barrier(Peers peers) {
  return peers.size() > widest_flat_board ? barrier_by_tree(peers) : on_board<BoardBarrier>(peers);
}

/// After round k a rank has heard from the 2^(k+1) - 1 ranks before it.
Task dissemination_barrier(Peers peers) {
  Batch batch(peers);
  for (int distance = 1; distance < peers.size(); distance *= 2) {
    batch.exchange(peers.ahead(distance), {}, peers.behind(distance), {});
    co_await batch;
  }
}

/// Only the leader has to hear from all, which takes fewer messages than a barrier.
Task report_to_leader(Peers host, int leader) {
  return host.has_board() ? barrier(host) : gather(host, SendBuffer{}, {}, leader);
}

Task hierarchical_barrier(Peers peers) {
  const Levels levels(peers);
  Task step = report_to_leader(levels.host_at_start(), levels.leader());
  co_await step;
  if (levels.leads()) {
    step = barrier(levels.leaders());
    co_await step;
  }
  step = bcast(levels.host(), {}, levels.leader());
  co_await step;
}

}  // namespace

Task barrier(Peers peers) {
  if (peers.is_inter()) return inter::barrier(peers);
  Offload* offload = peers.execution().channel().services().offload;
  if (offload != nullptr && offload->try_barrier(peers)) return {};
  const Algorithm algorithm = peers.choose(Family::barrier, 0);
  if (algorithm == Algorithm::board) return board_barrier(peers);
  if (algorithm == Algorithm::hierarchical) return hierarchical_barrier(peers);
  return dissemination_barrier(peers);
}

}  // namespace tutti::collective
