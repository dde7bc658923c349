#include "collective/allgather.hpp"
#include "collective/inter.hpp"
#include "collective/reduce_parts.hpp"

namespace tutti::collective {
namespace {

/// Recursive doubling: after round k a leaf has the result of the 2^(k+1) leaves around it.
Task doubling_allreduce(Peers peers, const void* in, void* out, Count count, op::Reducer reducer) {
  const ReductionTree tree(peers.size());
  const int leaf = tree.leaf_of(peers.rank());
  const Range all{0, count};
  const Temporaries spare(peers.pool(), reducer.type(), count, 1);
  Accumulator sum(reducer, in, out, spare[0]);
  Task pairing = fold_pairs(peers, &sum, count, everyone);
  co_await pairing;
  if (tree.holder(leaf, 1, everyone) == peers.rank()) {
    Batch batch(peers);
    for (int distance = 1; distance < tree.leaves(); distance *= 2) {
      const int partner = tree.holder(leaf ^ distance, 1, everyone);
      batch.exchange(partner, sum.value(all), partner, sum.inbox(all));
      co_await batch;
      sum.absorb(all, partner < peers.rank());
    }
    sum.settle(all);
  }
  pairing = unfold_pairs(peers, &sum, count);
  co_await pairing;
}

/// Each rank reduces one part, and the parts are gathered. Moves the least data for any rank count.
Task split_allreduce(Peers peers, const void* in, void* out, Count count, op::Reducer reducer) {
  const Partition parts = Partition::even(count, peers.size());
  Task step =
      reduce_own_part(peers, in, element(out, parts.start(peers.rank()), reducer), parts, reducer);
  co_await step;
  step = circulate(peers, elements(out, {0, count}, reducer), parts.scaled(reducer.type().size()));
  co_await step;
}

}  // namespace

Task allreduce(Peers peers, const void* in, void* out, Count count, op::Reducer reducer) {
  const Count bytes = count * reducer.type().size();
  if (bytes == 0) return {};
  if (peers.is_inter()) return inter::allreduce(peers, in, out, count, reducer);
  if (peers.size() == 1) {
    copy_elements(in, out, {0, count}, reducer);
    return {};
  }
  switch (peers.choose(Family::allreduce, bytes, fits_board(reducer))) {
    case Algorithm::board: return board_reduce(peers, in, out, count, reducer, everyone);
    case Algorithm::doubling: return doubling_allreduce(peers, in, out, count, reducer);
    case Algorithm::halving: return halving_reduce(peers, in, out, count, reducer, everyone);
    default: return split_allreduce(peers, in, out, count, reducer);
  }
}

}  // namespace tutti::collective
