#include "collective/board_algorithms.hpp"
#include "collective/inter.hpp"
#include "collective/levels.hpp"
#include "collective/reduce_parts.hpp"

namespace tutti::collective {
namespace {

/// Up the ReductionTree, one segment after another, so that all of its levels work at once.
Task tree_reduce(Peers peers, const void* in, void* out, Count count, op::Reducer reducer,
                 int root) {
  const ReductionTree tree(peers.size());
  const int leaf = tree.leaf_of(peers.rank());
  const Count step = std::min(count, elements_in(segment_bytes, reducer));
  const Temporaries room(peers.pool(), reducer.type(), step, 2);
  Batch batch(peers);
  for (Count done = 0; done < count; done += step) {
    const Range segment{0, std::min(step, count - done)};
    void* home = peers.rank() == root ? element(out, done, reducer) : room[1];
    Accumulator sum(reducer, element(in, done, reducer), home, room[0]);
    Task pairing = fold_pairs(peers, &sum, segment.count, root);
    co_await pairing;
    for (int width = 1; width < tree.leaves() && tree.holder(leaf, width, root) == peers.rank();
         width *= 2) {
      const int sibling = tree.holder(leaf ^ width, width, root);
      const bool holding = tree.holder(leaf, 2 * width, root) == peers.rank();
      holding ? batch.receive(sibling, sum.inbox(segment))
              : batch.send(sibling, sum.value(segment));
      co_await batch;
      if (holding) sum.absorb(segment, sibling < peers.rank());
    }
    if (peers.rank() == root) sum.settle(segment);
  }
}

/// Each rank reduces one part, and sends it to the root.
Task split_reduce(Peers peers, const void* in, void* out, Count count, op::Reducer reducer,
                  int root) {
  const Partition parts = Partition::even(count, peers.size());
  const Range own = parts[peers.rank()];
  const bool is_root = peers.rank() == root;
  const Temporaries room(peers.pool(), reducer.type(), own.count, is_root ? 0 : 1);
  void* result = is_root ? element(out, own.first, reducer) : room[0];
  Task reduction = reduce_own_part(peers, in, result, parts, reducer);
  co_await reduction;
  Batch batch(peers);
  if (!is_root) batch.send(root, elements(result, {0, own.count}, reducer));
  for (int distance = 1; is_root && distance < peers.size(); ++distance) {
    batch.receive(peers.ahead(distance), elements(out, parts[peers.ahead(distance)], reducer));
  }
  co_await batch;
}

Task hierarchical_reduce(Peers peers, const void* in, void* out, Count count, op::Reducer reducer,
                         int root) {
  const Levels levels(peers, root);
  const bool needs_room = levels.leads() && peers.rank() != root;
  const Temporaries room(peers.pool(), reducer.type(), count, needs_room ? 1 : 0);
  void* const of_host = needs_room ? room[0] : out;
  Task step = reduce(levels.host_at_start(), in, of_host, count, reducer, levels.leader());
  co_await step;
  if (!levels.leads()) co_return;
  step = reduce(levels.leaders(), of_host, out, count, reducer, levels.root_host());
  co_await step;
}

}  // namespace

Task reduce(Peers peers, const void* in, void* out, Count count, const op::Reducer& reducer,
            int root) {
  if (peers.is_inter()) return inter::reduce(peers, in, out, count, reducer, root);
  const Count bytes = count * reducer.type().size();
  if (bytes == 0 || peers.size() == 1) {
    if (bytes > 0) copy_elements(in, out, {0, count}, reducer);
    return {};
  }
  switch (peers.choose(Family::reduce, bytes, fits_board(reducer), &reducer.operation())) {
    case Algorithm::board: return board_reduce(peers, in, out, count, reducer, root);
    case Algorithm::tree: return tree_reduce(peers, in, out, count, reducer, root);
    case Algorithm::halving: return halving_reduce(peers, in, out, count, reducer, root);
    case Algorithm::hierarchical: return hierarchical_reduce(peers, in, out, count, reducer, root);
    default: return split_reduce(peers, in, out, count, reducer, root);
  }
}

}  // namespace tutti::collective
