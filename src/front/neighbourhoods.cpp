#include "front/neighbourhoods.hpp"

namespace tutti::front {
namespace {

int source_count(const Communicator& comm) {
  return static_cast<int>(comm.neighbours().sources.size());
}

int destination_count(const Communicator& comm) {
  return static_cast<int>(comm.neighbours().destinations.size());
}

Ref<Request> gather_into(Call& call, Form form, Kind kind, const Sent& sent,
                         CheckedBlocks<void> received, Communicator& comm) {
  // A rank that has nobody to send to needs no buffer.
  const collective::SendBuffer in =
      destination_count(comm) > 0 ? checked(call, sent).buffer() : collective::SendBuffer{};
  return perform(
      form, comm, kind, {in.layout, received.type},
      [in, neighbours = comm.neighbours(), out = std::move(received.blocks)](Peers peers) {
        return collective::neighbor_allgather(peers, neighbours, in, out);
      });
}

Ref<Request> exchange_blocks(Form form, Kind kind, CheckedBlocks<const void> sent,
                             CheckedBlocks<void> received, Communicator& comm) {
  return perform(form, comm, kind, {sent.type, received.type},
                 [neighbours = comm.neighbours(), in = std::move(sent.blocks),
                  out = std::move(received.blocks)](Peers peers) {
                   return collective::neighbor_alltoall(peers, neighbours, in, out);
                 });
}

template <class SentArgument, class ReceivedArgument>
Ref<Request> exchange(Call& call, Form form, Kind kind, const SentArgument& sent,
                      const ReceivedArgument& received, Communicator& comm) {
  inspect_exchange(call, form, kind, sent, received, comm);
  CheckedBlocks<const void> in = checked_blocks(call, form, sent, destination_count(comm), comm);
  return exchange_blocks(form, kind, std::move(in),
                         checked_blocks(call, form, received, source_count(comm), comm), comm);
}

}  // namespace

[[gnu::flatten]] Ref<Request> neighbor_allgather(Call& call, Form form, const Sent& sent,
                                                 const Received& received, Communicator& comm) {
  inspect_exchange(call, form, Kind::neighbor_allgather, sent, received, comm);
  return gather_into(call, form, Kind::neighbor_allgather, sent,
                     checked_blocks(call, form, received, source_count(comm), comm), comm);
}

[[gnu::flatten]] Ref<Request> neighbor_allgatherv(Call& call, Form form, const Sent& sent,
                                                  const ReceivedBlocks& received,
                                                  Communicator& comm) {
  inspect_exchange(call, form, Kind::neighbor_allgatherv, sent, received, comm);
  return gather_into(call, form, Kind::neighbor_allgatherv, sent,
                     checked_blocks(call, form, received, source_count(comm), comm), comm);
}

[[gnu::flatten]] Ref<Request> neighbor_alltoall(Call& call, Form form, const Sent& sent,
                                                const Received& received, Communicator& comm) {
  return exchange(call, form, Kind::neighbor_alltoall, sent, received, comm);
}

[[gnu::flatten]] Ref<Request> neighbor_alltoallv(Call& call, Form form, const SentBlocks& sent,
                                                 const ReceivedBlocks& received,
                                                 Communicator& comm) {
  return exchange(call, form, Kind::neighbor_alltoallv, sent, received, comm);
}

[[gnu::flatten]] Ref<Request> neighbor_alltoallw(Call& call, Form form,
                                                 const TypedBlocksArgument<const void>& sent,
                                                 const TypedBlocksArgument<void>& received,
                                                 Communicator& comm) {
  return exchange(call, form, Kind::neighbor_alltoallw, sent, received, comm);
}

}  // namespace tutti::front
