#include "collective/inter.hpp"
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

}  // namespace

Task reduce(Peers peers, const void* in, void* out, Count count, op::Reducer reducer, int root) {
  if (peers.is_inter()) return inter::reduce(peers, in, out, count, reducer, root);
  const Count bytes = count * reducer.type().size();
  if (bytes == 0 || peers.size() == 1) {
    if (bytes > 0) copy_elements(in, out, {0, count}, reducer);
    return {};
  }
  switch (peers.choose(Family::reduce, bytes, fits_board(reducer))) {
    case Algorithm::board: return board_reduce(peers, in, out, count, reducer, root);
    case Algorithm::tree: return tree_reduce(peers, in, out, count, reducer, root);
    case Algorithm::halving: return halving_reduce(peers, in, out, count, reducer, root);
    default: return split_reduce(peers, in, out, count, reducer, root);
  }
}

}  // namespace tutti::collective
