#include "collective/reduce_parts.hpp"

#include "collective/estimate.hpp"

namespace tutti::collective {
namespace {

/// The elements that a leaf works on after its exchanges with the leaves less than `distance` away.
Range range_of_leaf(int leaf, int distance, int leaves, Count count) {
  const int width = leaves / distance;
  const int first = part_of_leaf(leaf, leaves) & -width;
  return Partition::even(count, leaves).between(first, first + width);
}

/// The reverse of `halve`, on results that are at home. Towards a root, only its side receives.
Task collect_halves(Peers peers, Accumulator* sum, Count count, int root) {
  const ReductionTree tree(peers.size());
  const int leaf = tree.leaf_of(peers.rank());
  Batch batch(peers);
  for (int distance = tree.leaves() / 2; distance > 0; distance /= 2) {
    const int partner = tree.holder(leaf ^ distance, 1, root);
    const bool done = root != everyone && ((leaf ^ tree.leaf_of(root)) & distance) != 0;
    if (root == everyone || done) {
      batch.send(partner, sum->home(range_of_leaf(leaf, 2 * distance, tree.leaves(), count)));
    }
    if (!done) {
      batch.receive(partner,
                    sum->home(range_of_leaf(leaf ^ distance, 2 * distance, tree.leaves(), count)));
    }
    co_await batch;
    if (done) break;
  }
}

}  // namespace

Task fold_pairs(Peers peers, Accumulator* sum, Count count, int root) {
  const ReductionTree tree(peers.size());
  const int leaf = tree.leaf_of(peers.rank());
  if (!tree.is_pair(leaf)) co_return;
  const int partner = peers.rank() ^ 1;
  const bool holding = tree.holder(leaf, 1, root) == peers.rank();
  const Range all{0, count};
  Batch batch(peers);
  holding ? batch.receive(partner, sum->inbox(all)) : batch.send(partner, sum->value(all));
  co_await batch;
  if (holding) sum->absorb(all, partner < peers.rank());
}

Task unfold_pairs(Peers peers, Accumulator* sum, Count count) {
  const ReductionTree tree(peers.size());
  const int leaf = tree.leaf_of(peers.rank());
  if (!tree.is_pair(leaf)) co_return;
  const ReceiveBuffer result = sum->home({0, count});
  Batch batch(peers);
  if (tree.holder(leaf, 1, everyone) == peers.rank()) {
    batch.send(peers.rank() ^ 1, result);
  } else {
    batch.receive(peers.rank() ^ 1, result);
  }
  co_await batch;
}

// The leaf's bits, reversed: the first exchange decides the half, the second the quarter, and so
// on.
int part_of_leaf(int leaf, int leaves) {
  int part = 0;
  for (int bit = 1; bit < leaves; bit *= 2) part = 2 * part + ((leaf & bit) != 0 ? 1 : 0);
  return part;
}

Task halve(Peers peers, Accumulator* sum, Count count, int root) {
  const ReductionTree tree(peers.size());
  const int leaf = tree.leaf_of(peers.rank());
  Batch batch(peers);
  for (int distance = 1; distance < tree.leaves(); distance *= 2) {
    const int partner = tree.holder(leaf ^ distance, 1, root);
    const Range kept = range_of_leaf(leaf, 2 * distance, tree.leaves(), count);
    const Range given = range_of_leaf(leaf ^ distance, 2 * distance, tree.leaves(), count);
    batch.exchange(partner, sum->value(given), partner, sum->inbox(kept));
    co_await batch;
    sum->absorb(kept, partner < peers.rank());
  }
}

Task halving_reduce(Peers peers, const void* in, void* out, Count count, op::Reducer reducer,
                    int root) {
  const ReductionTree tree(peers.size());
  const int leaf = tree.leaf_of(peers.rank());
  const bool holding = tree.holder(leaf, 1, root) == peers.rank();
  const bool has_out = root == everyone || root == peers.rank();
  const Temporaries room(peers.pool(), reducer.type(), count, !holding ? 0 : has_out ? 1 : 2);
  Accumulator sum(reducer, in, has_out ? out : room[1], room[0]);
  Task step = fold_pairs(peers, &sum, count, root);
  co_await step;
  if (holding) {
    step = halve(peers, &sum, count, root);
    co_await step;
    sum.settle(range_of_leaf(leaf, tree.leaves(), tree.leaves(), count));
    step = collect_halves(peers, &sum, count, root);
    co_await step;
  }
  if (root == everyone) {
    step = unfold_pairs(peers, &sum, count);
    co_await step;
  }
}

Task reduce_own_part(Peers peers, const void* in, void* result, Partition parts,
                     op::Reducer reducer) {
  const Range own = parts[peers.rank()];
  Count longest = 0;
  for (int rank = 0; rank < peers.size(); ++rank) longest = std::max(longest, parts[rank].count);
  const Count step = elements_in(bytes_per_round(peers.size()), reducer);
  const Count room = std::min(step, own.count);
  const Temporaries arrivals(peers.pool(), reducer.type(), room, peers.size());
  Folder folder(peers.pool(), reducer, peers.size(), room);
  Batch batch(peers);
  for (Count done = 0; done < longest; done += step) {
    const Range mine = own.slice(done, step);
    for (int distance = 1; distance < peers.size(); ++distance) {
      const Range theirs = parts[peers.ahead(distance)].slice(done, step);
      if (theirs.count > 0) batch.send(peers.ahead(distance), elements(in, theirs, reducer));
      // A rank without a part must not touch a table of all ranks.
      if (mine.count == 0) continue;
      const int from = peers.behind(distance);
      batch.receive(from, elements(arrivals[from], {0, mine.count}, reducer));
      folder.set(from, arrivals[from]);
    }
    co_await batch;
    if (mine.count == 0) continue;
    folder.set(peers.rank(), element(in, mine.first, reducer));
    folder.fold(mine.count, element(result, done, reducer));
  }
}

}  // namespace tutti::collective
