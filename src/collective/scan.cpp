#include "collective/estimate.hpp"
#include "collective/operands.hpp"
#include "collective/operations.hpp"

namespace tutti::collective {
namespace {

/// Hillis and Steele's scan: before round k a rank's `total` covers the 2^k ranks up to itself.
Task doubling_scan(Peers peers, const void* in, void* out, Count count, op::Reducer reducer,
                   bool inclusive) {
  const Range all{0, count};
  const Temporaries room(peers.pool(), reducer.type(), count, inclusive ? 1 : 2);
  void* const incoming = room[0];
  void* const total_home = inclusive ? out : room[1];
  const void* total = in;
  Batch batch(peers);
  for (int distance = 1; distance < peers.size(); distance *= 2) {
    const bool receives = peers.rank() >= distance;
    if (distance < peers.size() - peers.rank()) {
      batch.send(peers.rank() + distance, elements(total, all, reducer));
    }
    if (receives) batch.receive(peers.rank() - distance, elements(incoming, all, reducer));
    co_await batch;
    if (!receives) continue;
    reducer.combine(incoming, total, total_home, count);
    total = total_home;
    if (inclusive) continue;
    distance == 1 ? copy_elements(incoming, out, all, reducer)
                  : reducer.combine(incoming, out, out, count);
  }
  if (inclusive) copy_elements(total, out, all, reducer);
}

/// Combines the vectors of all lower ranks by the brackets of `doubling_scan`. `lower[d - 1]` is
/// from the rank at distance d, and becomes the total that this rank would have sent.
void fold_like_doubling(const Temporaries& lower, int rank, const void* in, void* out, Count count,
                        const op::Reducer& reducer, bool inclusive) {
  const void* result = inclusive ? in : lower[0];
  for (int distance = 1; distance <= rank; distance *= 2) {
    if (inclusive || distance > 1) {
      reducer.combine(lower[distance - 1], result, out, count);
      result = out;
    }
    for (int near = 2 * distance; near + distance <= rank; near += 2 * distance) {
      reducer.combine(lower[near + distance - 1], lower[near - 1], lower[near - 1], count);
    }
  }
  if (inclusive || rank > 0) copy_elements(result, out, {0, count}, reducer);
}

/// Each rank sends its vector to all higher ranks, which takes a single latency.
Task direct_scan(Peers peers, const void* in, void* out, Count count, op::Reducer reducer,
                 bool inclusive) {
  const Count step = std::min(count, elements_in(bytes_per_scan_round(peers.size()), reducer));
  const Temporaries lower(peers.pool(), reducer.type(), step, peers.rank());
  Batch batch(peers);
  for (Count done = 0; done < count; done += step) {
    const Range piece = Range{0, count}.slice(done, step);
    for (int higher = peers.size() - 1; higher > peers.rank(); --higher) {
      batch.send(higher, elements(in, piece, reducer));
    }
    for (int distance = 1; distance <= peers.rank(); ++distance) {
      batch.receive(peers.rank() - distance,
                    elements(lower[distance - 1], {0, piece.count}, reducer));
    }
    co_await batch;
    fold_like_doubling(lower, peers.rank(), element(in, done, reducer), element(out, done, reducer),
                       piece.count, reducer, inclusive);
  }
}

/// Segments flow from rank to rank, so each rank sends the vector only once.
Task chain_scan(Peers peers, const void* in, void* out, Count count, op::Reducer reducer,
                bool inclusive) {
  const Count step = std::min(count, elements_in(segment_bytes, reducer));
  const Temporaries room(peers.pool(), reducer.type(), step, 2);
  Batch receiving(peers);
  Batch sending(peers);
  for (Count done = 0; done < count; done += step) {
    const Range segment{0, std::min(step, count - done)};
    const void* total = element(in, done, reducer);
    void* const result = element(out, done, reducer);
    if (peers.rank() > 0) {
      receiving.receive(peers.rank() - 1, elements(room[0], segment, reducer));
      co_await receiving;
      co_await sending;
      void* const total_home = inclusive ? result : room[1];
      reducer.combine(room[0], total, total_home, segment.count);
      total = total_home;
      if (!inclusive) copy_elements(room[0], result, segment, reducer);
    } else if (inclusive) {
      copy_elements(total, result, segment, reducer);
    }
    if (peers.rank() + 1 < peers.size()) {
      sending.send(peers.rank() + 1, elements(total, segment, reducer));
    }
  }
  co_await sending;
}

Task any_scan(Peers peers, const void* in, void* out, Count count, op::Reducer reducer,
              bool inclusive) {
  const Count bytes = count * reducer.type().size();
  if (bytes == 0) return {};
  switch (peers.choose(Family::scan, bytes, false, &reducer.operation())) {
    case Algorithm::chain: return chain_scan(peers, in, out, count, reducer, inclusive);
    case Algorithm::direct: return direct_scan(peers, in, out, count, reducer, inclusive);
    default: return doubling_scan(peers, in, out, count, reducer, inclusive);
  }
}

}  // namespace

Task scan(Peers peers, const void* in, void* out, Count count, op::Reducer reducer) {
  return any_scan(peers, in, out, count, reducer, true);
}

Task exscan(Peers peers, const void* in, void* out, Count count, op::Reducer reducer) {
  return any_scan(peers, in, out, count, reducer, false);
}

}  // namespace tutti::collective
