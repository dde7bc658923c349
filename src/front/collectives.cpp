#include "front/collectives.hpp"

#include <optional>
#include <vector>

namespace tutti::front {
namespace {

// The plain and v forms of an operation differ only in how their blocks are described, so each
// pair shares one of the functions that take the core's algorithm as an argument.

using collective::ReceiveBlocks;
using collective::ReceiveBuffer;
using collective::SendBlocks;
using collective::SendBuffer;
using collective::Task;

using Gather = Task (*)(Peers, const std::optional<SendBuffer>&, const ReceiveBlocks&, int);
using Scatter = Task (*)(Peers, const SendBlocks&, const std::optional<ReceiveBuffer>&, int);
using Alltoall = Task (*)(Peers, const std::optional<SendBlocks>&, const ReceiveBlocks&);

/// This rank's block. Empty if it is MPI_IN_PLACE and may be.
template <class Void>
auto own_block(Call& call, const DataArgument<Void>& argument, bool may_be_in_place) {
  using Block = std::optional<datatype::BasicBuffer<ByteOf<Void>>>;
  if (may_be_in_place && is_in_place(argument.address.value)) return Block();
  return Block(checked(call, argument).buffer());
}

template <class Buffer>
const Datatype* layout_of(const std::optional<Buffer>& block) {
  return block ? block->layout : nullptr;
}

/// One array may serve both sides, if the types or displacements keep the parts apart.
[[gnu::always_inline]] inline bool are_aliases(const SendBuffer& in, const ReceiveBuffer& out) {
  return in.address == out.address && in.address != nullptr && in.layout == out.layout &&
         in.bytes > 0 && out.bytes > 0;
}

/// For a rank's block that starts where its place `slot` in the other buffer does.
template <class Own, class Slot>
[[gnu::always_inline]] inline void leave_in_place(const runtime::Rank& rank,
                                                  std::optional<Own>& own, const Slot& slot,
                                                  const Communicator& comm,
                                                  Habit habit = Habit::aliased_buffers) {
  check_alias(rank, slot.address, comm, habit);
  // The algorithms deal with sizes that differ.
  if (own->bytes == slot.bytes) own.reset();
}

Ref<Request> gather_into(Call& call, Form form, Kind kind, Gather algorithm, const Sent& sent,
                         CheckedBlocks<void> received, int root, Communicator& comm) {
  const Role role(comm, root);
  auto in = role.has_block ? own_block(call, sent, role.is_root) : SendBuffer{};
  if (in && role.is_root && role.has_block && are_aliases(*in, received.blocks[root]))
      [[unlikely]] {
    leave_in_place(call.rank(), in, received.blocks[root], comm);
  }
  return perform(form, comm, kind, {layout_of(in), received.type},
                 [=, out = std::move(received.blocks)](Peers peers) {
                   return algorithm(peers, in, out, root);
                 });
}

Ref<Request> scatter_from(Call& call, Form form, Kind kind, Scatter algorithm,
                          CheckedBlocks<const void> sent, const Received& received, int root,
                          Communicator& comm) {
  const Role role(comm, root);
  auto out = role.has_block ? own_block(call, received, role.is_root) : ReceiveBuffer{};
  if (out && role.is_root && role.has_block && are_aliases(sent.blocks[root], *out)) [[unlikely]] {
    leave_in_place(call.rank(), out, sent.blocks[root], comm);
  }
  return perform(
      form, comm, kind, {sent.type, layout_of(out)},
      [=, in = std::move(sent.blocks)](Peers peers) { return algorithm(peers, in, out, root); });
}

/// No blocks unless this rank is the root.
template <class Argument>
auto root_blocks(Call& call, Form form, const Argument& argument, int root, Communicator& comm) {
  using Checked = decltype(checked_blocks(call, form, argument, 0, comm));
  return Role(comm, root).is_root ? checked_blocks(call, form, argument, comm.peer_count(), comm)
                                  : Checked{};
}

template <class ReceivedArgument>
Ref<Request> allgather_into(Call& call, Form form, Kind kind, const Sent& sent,
                            const ReceivedArgument& argument, Communicator& comm) {
  CheckedBlocks<void> received = checked_blocks(call, form, argument, comm.peer_count(), comm);
  auto in = own_block(call, sent, !comm.is_inter());
  if (in && !comm.is_inter() && are_aliases(*in, received.blocks[comm.rank()])) [[unlikely]] {
    Habit habit = Habit::aliased_buffers;
    if constexpr (std::is_same_v<ReceivedArgument, ReceivedBlocks>) {
      if (sent.type.value.bits != argument.types.value.bits)
        habit = Habit::aliased_blocks_described_apart;
    }
    leave_in_place(call.rank(), in, received.blocks[comm.rank()], comm, habit);
  }
  return perform(form, comm, kind, {layout_of(in), received.type},
                 [=, out = std::move(received.blocks)](Peers peers) {
                   return collective::allgather(peers, in, out);
                 });
}

Ref<Request> exchange_blocks(Form form, Kind kind, Alltoall algorithm, std::optional<SendBlocks> in,
                             const Datatype* sent_type, CheckedBlocks<void> received,
                             Communicator& comm) {
  return perform(form, comm, kind, {sent_type, received.type},
                 [algorithm, in = std::move(in), out = std::move(received.blocks)](Peers peers) {
                   return algorithm(peers, in, out);
                 });
}

/// Sends from a copy. Working in place would need all ranks to do so, and all blocks to be aliases.
template <Alltoall algorithm>
Task copy_and_exchange(Peers peers, std::optional<SendBlocks> in, ReceiveBlocks out) {
  const Scratch copy(peers.pool(), in->total_bytes(peers.size()));
  std::vector<SendBuffer> blocks;
  std::byte* next = copy.data();
  for (int rank = 0; rank < peers.size(); ++rank) {
    datatype::pack((*in)[rank], next);
    blocks.push_back(SendBuffer::raw(next, (*in)[rank].bytes));
    next += blocks.back().bytes;
  }
  in = in->is_uniform() ? SendBlocks::raw(copy.data(), blocks[0].bytes)
                        : SendBlocks::listed(std::move(blocks));
  Task exchange = algorithm(peers, in, out);
  co_await exchange;
}

template <Alltoall algorithm>
Task exchange_from_copy(Peers peers, const std::optional<SendBlocks>& in,
                        const ReceiveBlocks& out) {
  return copy_and_exchange<algorithm>(peers, in, out);
}

/// Whether any of the first `count` pairs of blocks are aliases. Fails unless that is tolerated.
[[gnu::cold, gnu::noinline]] bool has_aliases(const runtime::Rank& rank, const SendBlocks& in,
                                              const ReceiveBlocks& out, int count,
                                              const Communicator& comm, Habit habit) {
  for (int peer = 0; peer < count; ++peer) {
    if (!are_aliases(in[peer], out[peer])) continue;
    check_alias(rank, in[peer].address, comm, habit);
    return true;
  }
  return false;
}

template <class SentArgument, class ReceivedArgument>
Ref<Request> exchange(Call& call, Form form, Kind kind, Alltoall algorithm,
                      const SentArgument& sent, const ReceivedArgument& received,
                      Communicator& comm) {
  inspect_exchange(call, form, kind, sent, received, comm);
  CheckedBlocks<void> out = checked_blocks(call, form, received, comm.peer_count(), comm);
  if (!comm.is_inter() && is_in_place(sent.address.value)) {
    return exchange_blocks(form, kind, algorithm, std::nullopt, nullptr, std::move(out), comm);
  }
  CheckedBlocks<const void> in = checked_blocks(call, form, sent, comm.peer_count(), comm);
  if constexpr (std::is_same_v<SentArgument, Sent>) {
    if (are_aliases(in.blocks[0], out.blocks[0])) [[unlikely]] {
      check_alias(call.rank(), in.blocks[0].address, comm);
      algorithm = exchange_from_copy<collective::alltoall>;
    }
  } else if (sent.address.value == received.address.value ||
             are_aliases(in.blocks[0], out.blocks[0])) [[unlikely]] {
    const Habit habit = sent.counts.is(received.counts) ? Habit::aliased_buffers
                                                        : Habit::aliased_blocks_described_apart;
    if (has_aliases(call.rank(), in.blocks, out.blocks, comm.peer_count(), comm, habit)) {
      algorithm = exchange_from_copy<collective::alltoallv>;
    }
  }
  return exchange_blocks(form, kind, algorithm, std::move(in.blocks), in.type, std::move(out),
                         comm);
}

}  // namespace

[[gnu::flatten]] Ref<Request> any_gather(Call& call, Form form, const Sent& sent,
                                         const Received& received, int root, Communicator& comm) {
  inspect_exchange(call, form, Kind::gather, sent, received, comm, root);
  return gather_into(call, form, Kind::gather, collective::gather, sent,
                     root_blocks(call, form, received, root, comm), root, comm);
}

[[gnu::flatten]] Ref<Request> gatherv(Call& call, Form form, const Sent& sent,
                                      const ReceivedBlocks& received, int root,
                                      Communicator& comm) {
  inspect_exchange(call, form, Kind::gatherv, sent, received, comm, root);
  return gather_into(call, form, Kind::gatherv, collective::gatherv, sent,
                     root_blocks(call, form, received, root, comm), root, comm);
}

[[gnu::flatten]] Ref<Request> any_scatter(Call& call, Form form, const Sent& sent,
                                          const Received& received, int root, Communicator& comm) {
  inspect_exchange(call, form, Kind::scatter, sent, received, comm, root);
  return scatter_from(call, form, Kind::scatter, collective::scatter,
                      root_blocks(call, form, sent, root, comm), received, root, comm);
}

[[gnu::flatten]] Ref<Request> scatterv(Call& call, Form form, const SentBlocks& sent,
                                       const Received& received, int root, Communicator& comm) {
  inspect_exchange(call, form, Kind::scatterv, sent, received, comm, root);
  return scatter_from(call, form, Kind::scatterv, collective::scatterv,
                      root_blocks(call, form, sent, root, comm), received, root, comm);
}

[[gnu::flatten]] Ref<Request> any_allgather(Call& call, Form form, const Sent& sent,
                                            const Received& received, Communicator& comm) {
  inspect_exchange(call, form, Kind::allgather, sent, received, comm);
  return allgather_into(call, form, Kind::allgather, sent, received, comm);
}

[[gnu::flatten]] Ref<Request> allgatherv(Call& call, Form form, const Sent& sent,
                                         const ReceivedBlocks& received, Communicator& comm) {
  inspect_exchange(call, form, Kind::allgatherv, sent, received, comm);
  return allgather_into(call, form, Kind::allgatherv, sent, received, comm);
}

[[gnu::flatten]] Ref<Request> any_alltoall(Call& call, Form form, const Sent& sent,
                                           const Received& received, Communicator& comm) {
  return exchange(call, form, Kind::alltoall, collective::alltoall, sent, received, comm);
}

[[gnu::flatten]] Ref<Request> alltoallv(Call& call, Form form, const SentBlocks& sent,
                                        const ReceivedBlocks& received, Communicator& comm) {
  return exchange(call, form, Kind::alltoallv, collective::alltoallv, sent, received, comm);
}

[[gnu::flatten]] Ref<Request> alltoallw(Call& call, Form form,
                                        const TypedBlocksArgument<const void>& sent,
                                        const TypedBlocksArgument<void>& received,
                                        Communicator& comm) {
  return exchange(call, form, Kind::alltoallw, collective::alltoallv, sent, received, comm);
}

}  // namespace tutti::front
