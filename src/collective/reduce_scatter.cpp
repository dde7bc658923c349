#include <numeric>

#include "collective/board_algorithms.hpp"
#include "collective/inter.hpp"
#include "collective/levels.hpp"
#include "collective/reduce_parts.hpp"

namespace tutti::collective {
namespace {

Task direct_reduce_scatter(Peers peers, const void* in, void* out, Partition parts,
                           op::Reducer reducer) {
  const Count count = parts[peers.rank()].count;
  // In place, the result would overwrite parts that have yet to be sent.
  const bool staged = in == out && parts.start(peers.rank()) > 0;
  const Temporaries room(peers.pool(), reducer.type(), count, staged ? 1 : 0);
  Task reduction = reduce_own_part(peers, in, staged ? room[0] : out, parts, reducer);
  co_await reduction;
  if (staged) copy_elements(room[0], out, {0, count}, reducer);
}

/// Recursive halving leaves equal pieces on the leaves, which then go to the ranks that own them.
Task halving_reduce_scatter(Peers peers, const void* in, void* out, Partition parts,
                            op::Reducer reducer) {
  const ReductionTree tree(peers.size());
  const int leaf = tree.leaf_of(peers.rank());
  const bool holding = tree.holder(leaf, 1, everyone) == peers.rank();
  const Count count = parts.start(peers.size());
  const Partition pieces = Partition::even(count, tree.leaves());
  const Temporaries room(peers.pool(), reducer.type(), count, holding ? 2 : 0);
  Accumulator sum(reducer, in, room[0], room[1]);
  Task step = fold_pairs(peers, &sum, count, everyone);
  co_await step;
  Batch batch(peers);
  if (holding) {
    step = halve(peers, &sum, count, everyone);
    co_await step;
    const Range reduced = pieces[part_of_leaf(leaf, tree.leaves())];
    for (int rank = 0; rank < peers.size(); ++rank) {
      const Range theirs = reduced.overlap(parts[rank]);
      if (theirs.count > 0) batch.send(rank, sum.value(theirs));
    }
  }
  const Range own = parts[peers.rank()];
  for (int piece = 0; piece < tree.leaves(); ++piece) {
    const Range mine = own.overlap(pieces[piece]);
    if (mine.count == 0) continue;
    // Reversing the bits is its own inverse.
    batch.receive(tree.holder(part_of_leaf(piece, tree.leaves()), 1, everyone),
                  elements(out, {mine.first - own.first, mine.count}, reducer));
  }
  co_await batch;
}

/// A leader's steps: from its host's result in `vector`, which it may overwrite, to giving each
/// rank of the host its part.
Task reduce_scatter_among_hosts(Peers leaders, const Levels* levels, void* vector, void* out,
                                Partition parts, op::Reducer reducer) {
  const HostLayout& layout = levels->layout();
  const bool sorts = !layout.is_consecutive();
  const Temporaries room(leaders.pool(), reducer.type(), parts.start(layout.ranks()),
                         sorts ? 1 : 0);
  void* const by_host = sorts ? room[0] : vector;
  std::vector<Count> starts(1, 0);
  std::vector<SendBuffer> results;
  for (int host = 0; host < layout.hosts(); ++host) {
    Count end = starts.back();
    for (int place = 0; place < layout.size_of(host); ++place) {
      const Range part = parts[layout.rank_at(host, place)];
      const ReceiveBuffer sorted = elements(by_host, {end, part.count}, reducer);
      if (sorts) datatype::copy(elements(vector, part, reducer), sorted);
      if (host == leaders.rank()) results.push_back(sorted);
      end += part.count;
    }
    starts.push_back(end);
  }
  Task step =
      reduce_scatter_parts(leaders, by_host, element(by_host, starts[leaders.rank()], reducer),
                           Partition::listed(starts), reducer);
  co_await step;
  const Range own{0, parts[layout.rank_at(leaders.rank(), levels->leader())].count};
  step = scatterv(levels->host(), SendBlocks::listed(std::move(results)),
                  elements(out, own, reducer), levels->leader());
  co_await step;
}

Task hierarchical_reduce_scatter(Peers peers, const void* in, void* out, Partition parts,
                                 op::Reducer reducer) {
  const Levels levels(peers);
  const Count count = parts.start(peers.size());
  const Temporaries of_host(peers.pool(), reducer.type(), count, levels.leads() ? 1 : 0);
  Task step = reduce(levels.host_at_start(), in, of_host[0], count, reducer, levels.leader());
  co_await step;
  if (levels.leads()) {
    step = reduce_scatter_among_hosts(levels.leaders(), &levels, of_host[0], out, parts, reducer);
  } else {
    const Range own{0, parts[peers.rank()].count};
    step = scatterv(levels.host(), {}, elements(out, own, reducer), levels.leader());
  }
  co_await step;
}

}  // namespace

Task reduce_scatter_parts(Peers peers, const void* in, void* out, Partition parts,
                          op::Reducer reducer) {
  const Count count = parts.start(peers.size());
  const Count bytes = count * reducer.type().size();
  if (bytes == 0) return {};
  if (peers.is_inter()) return inter::reduce_scatter(peers, in, out, parts, reducer);
  if (peers.size() == 1) {
    copy_elements(in, out, {0, count}, reducer);
    return {};
  }
  const bool fits_post = bytes <= shm::Board::max_payload;
  switch (peers.choose(Family::reduce_scatter, bytes, fits_post, &reducer.operation())) {
    case Algorithm::board: return board_reduce_scatter(peers, in, out, parts, reducer);
    case Algorithm::halving: return halving_reduce_scatter(peers, in, out, parts, reducer);
    case Algorithm::hierarchical:
      return hierarchical_reduce_scatter(peers, in, out, parts, reducer);
    default: return direct_reduce_scatter(peers, in, out, parts, reducer);
  }
}

Task reduce_scatter(Peers peers, const void* in, void* out, std::vector<Count> counts,
                    op::Reducer reducer) {
  counts.push_back(0);
  std::exclusive_scan(counts.begin(), counts.end(), counts.begin(), Count{0});
  Task reduction = reduce_scatter_parts(peers, in, out, Partition::listed(counts), reducer);
  co_await reduction;
}

Task reduce_scatter_block(Peers peers, const void* in, void* out, Count count,
                          const op::Reducer& reducer) {
  return reduce_scatter_parts(peers, in, out, Partition::even(count * peers.size(), peers.size()),
                              reducer);
}

}  // namespace tutti::collective
