#include "front/collectives.hpp"

#include <optional>

namespace tutti::front {
namespace {

// The plain and v forms of an operation differ only in how their blocks are described, so each
// pair shares one of the functions that take the core's algorithm as an argument.

using collective::ReceiveBlocks;
using collective::ReceiveBuffer;
using collective::SendBlocks;
using collective::SendBuffer;
using collective::Task;

using Gather = Task (*)(Peers, std::optional<SendBuffer>, ReceiveBlocks, int);
using Scatter = Task (*)(Peers, SendBlocks, std::optional<ReceiveBuffer>, int);
using Alltoall = Task (*)(Peers, std::optional<SendBlocks>, ReceiveBlocks);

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
void check_distinct_blocks(const SendBuffer& in, const ReceiveBuffer& out) {
  if (in.bytes > 0 && out.bytes > 0 && in.layout == out.layout) {
    check_distinct(in.address, out.address);
  }
}

Ref<Request> gather_into(Call& call, Form form, Kind kind, Gather algorithm, const Sent& sent,
                         CheckedBlocks<void> received, int root, Communicator& comm) {
  const Role role(comm, root);
  const auto in = role.has_block ? own_block(call, sent, role.is_root) : SendBuffer{};
  if (in && role.is_root && role.has_block) check_distinct_blocks(*in, received.blocks[root]);
  return perform(form, comm, kind, {layout_of(in), received.type},
                 [=, out = std::move(received.blocks)](Peers peers) {
                   return algorithm(peers, in, out, root);
                 });
}

Ref<Request> scatter_from(Call& call, Form form, Kind kind, Scatter algorithm,
                          CheckedBlocks<const void> sent, const Received& received, int root,
                          Communicator& comm) {
  const Role role(comm, root);
  const auto out = role.has_block ? own_block(call, received, role.is_root) : ReceiveBuffer{};
  if (out && role.is_root && role.has_block) check_distinct_blocks(sent.blocks[root], *out);
  return perform(
      form, comm, kind, {sent.type, layout_of(out)},
      [=, in = std::move(sent.blocks)](Peers peers) { return algorithm(peers, in, out, root); });
}

/// No blocks unless this rank is the root.
template <class Argument>
auto root_blocks(Call& call, const Argument& argument, int root, const Communicator& comm) {
  using Checked = decltype(checked_blocks(call, argument, 0));
  return Role(comm, root).is_root ? checked_blocks(call, argument, comm.peer_count()) : Checked{};
}

Ref<Request> allgather_into(Call& call, Form form, Kind kind, const Sent& sent,
                            CheckedBlocks<void> received, Communicator& comm) {
  const auto in = own_block(call, sent, !comm.is_inter());
  if (in && !comm.is_inter()) check_distinct_blocks(*in, received.blocks[comm.rank()]);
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

template <class SentArgument, class ReceivedArgument>
Ref<Request> exchange(Call& call, Form form, Kind kind, Alltoall algorithm,
                      const SentArgument& sent, const ReceivedArgument& received,
                      Communicator& comm) {
  inspect_exchange(call, form, kind, sent, received, comm);
  CheckedBlocks<void> out = checked_blocks(call, received, comm.peer_count());
  if (!comm.is_inter() && is_in_place(sent.address.value)) {
    return exchange_blocks(form, kind, algorithm, std::nullopt, nullptr, std::move(out), comm);
  }
  CheckedBlocks<const void> in = checked_blocks(call, sent, comm.peer_count());
  check_distinct_blocks(in.blocks[0], out.blocks[0]);
  return exchange_blocks(form, kind, algorithm, std::move(in.blocks), in.type, std::move(out),
                         comm);
}

}  // namespace

Ref<Request> gather(Call& call, Form form, const Sent& sent, const Received& received, int root,
                    Communicator& comm) {
  inspect_exchange(call, form, Kind::gather, sent, received, comm, root);
  return gather_into(call, form, Kind::gather, collective::gather, sent,
                     root_blocks(call, received, root, comm), root, comm);
}

Ref<Request> gatherv(Call& call, Form form, const Sent& sent, const ReceivedBlocks& received,
                     int root, Communicator& comm) {
  inspect_exchange(call, form, Kind::gatherv, sent, received, comm, root);
  return gather_into(call, form, Kind::gatherv, collective::gatherv, sent,
                     root_blocks(call, received, root, comm), root, comm);
}

Ref<Request> scatter(Call& call, Form form, const Sent& sent, const Received& received, int root,
                     Communicator& comm) {
  inspect_exchange(call, form, Kind::scatter, sent, received, comm, root);
  return scatter_from(call, form, Kind::scatter, collective::scatter,
                      root_blocks(call, sent, root, comm), received, root, comm);
}

Ref<Request> scatterv(Call& call, Form form, const SentBlocks& sent, const Received& received,
                      int root, Communicator& comm) {
  inspect_exchange(call, form, Kind::scatterv, sent, received, comm, root);
  return scatter_from(call, form, Kind::scatterv, collective::scatterv,
                      root_blocks(call, sent, root, comm), received, root, comm);
}

Ref<Request> allgather(Call& call, Form form, const Sent& sent, const Received& received,
                       Communicator& comm) {
  inspect_exchange(call, form, Kind::allgather, sent, received, comm);
  return allgather_into(call, form, Kind::allgather, sent,
                        checked_blocks(call, received, comm.peer_count()), comm);
}

Ref<Request> allgatherv(Call& call, Form form, const Sent& sent, const ReceivedBlocks& received,
                        Communicator& comm) {
  inspect_exchange(call, form, Kind::allgatherv, sent, received, comm);
  return allgather_into(call, form, Kind::allgatherv, sent,
                        checked_blocks(call, received, comm.peer_count()), comm);
}

Ref<Request> alltoall(Call& call, Form form, const Sent& sent, const Received& received,
                      Communicator& comm) {
  return exchange(call, form, Kind::alltoall, collective::alltoall, sent, received, comm);
}

Ref<Request> alltoallv(Call& call, Form form, const SentBlocks& sent,
                       const ReceivedBlocks& received, Communicator& comm) {
  return exchange(call, form, Kind::alltoallv, collective::alltoallv, sent, received, comm);
}

Ref<Request> alltoallw(Call& call, Form form, const TypedBlocksArgument<const void>& sent,
                       const TypedBlocksArgument<void>& received, Communicator& comm) {
  return exchange(call, form, Kind::alltoallw, collective::alltoallv, sent, received, comm);
}

}  // namespace tutti::front
