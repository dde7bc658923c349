#include "collective/inter.hpp"

#include "collective/operands.hpp"

namespace tutti::collective::inter {
namespace {

constexpr int leader = 0;

/// Leaves the other group's reduction in `theirs`, on the leader.
Task swap_reductions(Peers peers, const void* in, void* theirs, Count count, op::Reducer reducer) {
  const bool leading = peers.rank() == leader;
  const Temporaries ours(peers.pool(), reducer.type(), count, leading ? 1 : 0);
  Task reduction = collective::reduce(peers.local(), in, ours[0], count, reducer, leader);
  co_await reduction;
  if (!leading) co_return;
  Batch batch(peers.remote());
  batch.exchange(leader, SendBuffer::of(ours[0], count, reducer.type()), leader,
                 ReceiveBuffer::of(theirs, count, reducer.type()));
  co_await batch;
}

}  // namespace

Task barrier(Peers peers) {
  Task arrival = collective::barrier(peers.local());
  co_await arrival;
  Batch batch(peers.remote());
  if (peers.rank() == leader) batch.exchange(leader, {}, leader, {});
  co_await batch;
  Task release = collective::bcast(peers.local(), {}, leader);
  co_await release;
}

Task bcast(Peers peers, ReceiveBuffer buffer, int root) {
  Batch batch(peers.remote(), Sizes::at_most);
  if (root == root_is_here) batch.send(leader, buffer);
  if (root >= 0 && peers.rank() == leader) batch.receive(root, buffer);
  co_await batch;
  if (root < 0) co_return;
  Task spread = collective::bcast(peers.local(),
                                  buffer.window(0, buffer.bytes - batch.missing_bytes()), leader);
  co_await spread;
}

Task allgather(Peers peers, SendBuffer in, ReceiveBlocks out) {
  const int senders = peers.remote().size();
  const Scratch packed(peers.pool(), out.total_bytes(senders));
  const bool leading = peers.rank() == leader;
  Batch batch(peers.remote(), Sizes::at_most);
  batch.send(leader, in);
  for (int rank = 0; leading && rank < senders; ++rank) batch.receive(rank, out[rank]);
  co_await batch;
  std::byte* block = packed.data();
  for (int rank = 0; leading && rank < senders; block += out[rank++].bytes)
    datatype::pack(out[rank], block);
  Task spread =
      collective::bcast(peers.local(), ReceiveBuffer::raw(packed.data(), packed.size()), leader);
  co_await spread;
  for (int rank = 0; !leading && rank < senders; block += out[rank++].bytes)
    datatype::unpack(block, out[rank]);
}

Task reduce(Peers peers, const void* in, void* out, Count count, op::Reducer reducer, int root) {
  if (root == no_process) co_return;
  Batch batch(peers.remote());
  if (root == root_is_here) {
    batch.receive(leader, ReceiveBuffer::of(out, count, reducer.type()));
    co_await batch;
    co_return;
  }
  const bool leading = peers.rank() == leader;
  const Temporaries result(peers.pool(), reducer.type(), count, leading ? 1 : 0);
  Task reduction = collective::reduce(peers.local(), in, result[0], count, reducer, leader);
  co_await reduction;
  if (leading) batch.send(root, SendBuffer::of(result[0], count, reducer.type()));
  co_await batch;
}

Task allreduce(Peers peers, const void* in, void* out, Count count, op::Reducer reducer) {
  Task swap = swap_reductions(peers, in, out, count, reducer);
  co_await swap;
  Task spread =
      collective::bcast(peers.local(), ReceiveBuffer::of(out, count, reducer.type()), leader);
  co_await spread;
}

Task reduce_scatter(Peers peers, const void* in, void* out, Partition parts, op::Reducer reducer) {
  const bool leading = peers.rank() == leader;
  const Count count = parts.start(peers.size());
  const Temporaries theirs(peers.pool(), reducer.type(), count, leading ? 1 : 0);
  Task swap = swap_reductions(peers, in, theirs[0], count, reducer);
  co_await swap;
  Batch batch(peers.local());
  batch.receive(leader, ReceiveBuffer::of(out, parts[peers.rank()].count, reducer.type()));
  for (int rank = 0; leading && rank < peers.size(); ++rank) {
    batch.send(rank, elements(theirs[0], parts[rank], reducer));
  }
  co_await batch;
}

}  // namespace tutti::collective::inter
