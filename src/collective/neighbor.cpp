#include "collective/board_algorithms.hpp"

namespace tutti::collective {
namespace {

Task direct_neighbor_alltoall(Peers peers, Neighbours neighbours, SendBlocks in,
                              ReceiveBlocks out) {
  // A dimension's first receive is from the left, so its first send has to go to the right.
  const int swap = neighbours.cartesian ? 1 : 0;
  Batch batch(peers, Sizes::at_most);
  for (int index = 0; std::cmp_less(index, neighbours.destinations.size()); ++index) {
    const int to = neighbours.destinations[static_cast<std::size_t>(index ^ swap)];
    if (to != no_process) batch.send(to, in[index ^ swap]);
  }
  for (int index = 0; std::cmp_less(index, neighbours.sources.size()); ++index) {
    const int from = neighbours.sources[static_cast<std::size_t>(index)];
    if (from != no_process) batch.receive(from, out[index]);
  }
  co_await batch;
}

}  // namespace

Task neighbor_alltoall(Peers peers, const Neighbours& neighbours, const SendBlocks& in,
                       const ReceiveBlocks& out) {
  if (peers.takes_board(Family::alltoall))
    return board_neighbor_alltoall(peers, neighbours, in, out);
  return direct_neighbor_alltoall(peers, neighbours, in, out);
}

Task neighbor_allgather(Peers peers, const Neighbours& neighbours, SendBuffer in,
                        const ReceiveBlocks& out) {
  return neighbor_alltoall(peers, neighbours, SendBlocks::strided(in, 0), out);
}

}  // namespace tutti::collective
