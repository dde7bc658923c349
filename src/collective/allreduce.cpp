#include "collective/allgather.hpp"
#include "collective/board_algorithms.hpp"
#include "collective/inter.hpp"
#include "collective/levels.hpp"
#include "collective/offload.hpp"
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

Task leader_allreduce(Peers peers, const void* in, void* out, Count count, op::Reducer reducer) {
  const Levels levels(peers);
  Task step = reduce(levels.host_at_start(), in, out, count, reducer, levels.leader());
  co_await step;
  if (levels.leads()) {
    step = allreduce(levels.leaders(), out, out, count, reducer);
    co_await step;
  }
  step = bcast(levels.host(), elements(out, {0, count}, reducer), levels.leader());
  co_await step;
}

/// The first `rails` ranks of every host each lead for one part of the vector. No more bytes cross
/// the network than with one leader, but several cores drive it and share the arithmetic.
Task rail_allreduce(Peers peers, const void* in, void* out, Count count, op::Reducer reducer,
                    int rails) {
  const Levels levels(peers, peers.rank(), rails);
  const Peers host = levels.host();
  std::vector<Count> starts(static_cast<std::size_t>(host.size()) + 1, count);
  for (int rail = 0; rail < rails; ++rail) starts[rail] = Partition::even(count, rails).start(rail);
  const Partition parts = Partition::listed(starts);
  const Range own = parts[host.rank()];
  void* const result = element(out, own.first, reducer);
  Task step = reduce_scatter_parts(levels.host_at_start(), in, result, parts, reducer);
  co_await step;
  if (host.rank() < rails) {
    step = allreduce(levels.leaders(), result, result, own.count, reducer);
    co_await step;
  }
  std::vector<ReceiveBuffer> blocks(static_cast<std::size_t>(host.size()));
  for (int rail = 0; rail < rails; ++rail) blocks[rail] = elements(out, parts[rail], reducer);
  step = allgather(host, {}, ReceiveBlocks::listed(std::move(blocks)));
  co_await step;
}

Task hierarchical_allreduce(Peers peers, const void* in, void* out, Count count,
                            op::Reducer reducer) {
  const Problem problem = peers.problem(Family::allreduce, count * reducer.type().size());
  const int rails = static_cast<int>(std::min<Count>(peers.tuning().rails(problem), count));
  if (rails < 2) return leader_allreduce(peers, in, out, count, reducer);
  return rail_allreduce(peers, in, out, count, reducer, rails);
}

}  // namespace

Task allreduce(Peers peers, const void* in, void* out, Count count, const op::Reducer& reducer) {
  const Count bytes = count * reducer.type().size();
  if (bytes == 0) return {};
  if (peers.is_inter()) return inter::allreduce(peers, in, out, count, reducer);
  if (peers.size() == 1) {
    copy_elements(in, out, {0, count}, reducer);
    return {};
  }
  Offload* offload = peers.execution().channel().services().offload;
  if (offload != nullptr && offload->try_allreduce(peers, in, out, count, reducer)) return {};
  switch (peers.choose(Family::allreduce, bytes, fits_board(reducer), &reducer.operation())) {
    case Algorithm::board: return board_reduce(peers, in, out, count, reducer, everyone);
    case Algorithm::doubling: return doubling_allreduce(peers, in, out, count, reducer);
    case Algorithm::halving: return halving_reduce(peers, in, out, count, reducer, everyone);
    case Algorithm::hierarchical: return hierarchical_allreduce(peers, in, out, count, reducer);
    default: return split_allreduce(peers, in, out, count, reducer);
  }
}

}  // namespace tutti::collective
