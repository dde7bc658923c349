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
  if (peers.choose(Family::scan, bytes, false, &reducer.operation()) == Algorithm::chain) {
    return chain_scan(peers, in, out, count, reducer, inclusive);
  }
  return doubling_scan(peers, in, out, count, reducer, inclusive);
}

}  // namespace

Task scan(Peers peers, const void* in, void* out, Count count, op::Reducer reducer) {
  return any_scan(peers, in, out, count, reducer, true);
}

Task exscan(Peers peers, const void* in, void* out, Count count, op::Reducer reducer) {
  return any_scan(peers, in, out, count, reducer, false);
}

}  // namespace tutti::collective
