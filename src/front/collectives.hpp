#pragma once

#include "front/collective_shortcuts.hpp"
#include "front/forms.hpp"

// The collectives that move data. Each checks only the arguments that are significant on its rank.

namespace tutti::front {

[[gnu::always_inline]] inline Ref<Request> barrier(Call& call, Form form, Communicator& comm) {
  if (shortcut::may_apply(call, form, comm) && collective::shortcut::barrier(comm.channel())) {
    return nullptr;
  }
  call.begin_collective(Kind::barrier, comm, form);
  return perform(form, comm, Kind::barrier, {},
                 [](Peers peers) { return collective::barrier(peers); });
}

[[gnu::always_inline]] inline Ref<Request> bcast(Call& call, Form form, const Received& argument,
                                                 int root, Communicator& comm) {
  if (shortcut::may_apply(call, form, comm) && shortcut::bcast(call, argument, root, comm)) {
    return nullptr;
  }
  collective::ReceiveBuffer buffer;
  const Datatype* type = nullptr;
  if (root != no_process) {
    const Data<void> data = checked(call, argument);
    buffer = data.buffer();
    type = &data.type;
  }
  if (call.inspection() != nullptr) [[unlikely]] {
    call.inspection()->on_bcast(form, {argument.address.value, argument.count.value, type}, root,
                                comm);
  }
  return perform(form, comm, Kind::bcast, {buffer.layout},
                 [=](Peers peers) { return collective::bcast(peers, buffer, root); });
}

Ref<Request> any_gather(Call& call, Form form, const Sent& sent, const Received& received, int root,
                        Communicator& comm);
Ref<Request> gatherv(Call& call, Form form, const Sent& sent, const ReceivedBlocks& received,
                     int root, Communicator& comm);
Ref<Request> any_scatter(Call& call, Form form, const Sent& sent, const Received& received,
                         int root, Communicator& comm);
Ref<Request> scatterv(Call& call, Form form, const SentBlocks& sent, const Received& received,
                      int root, Communicator& comm);
Ref<Request> any_allgather(Call& call, Form form, const Sent& sent, const Received& received,
                           Communicator& comm);
Ref<Request> allgatherv(Call& call, Form form, const Sent& sent, const ReceivedBlocks& received,
                        Communicator& comm);
Ref<Request> any_alltoall(Call& call, Form form, const Sent& sent, const Received& received,
                          Communicator& comm);
Ref<Request> alltoallv(Call& call, Form form, const SentBlocks& sent,
                       const ReceivedBlocks& received, Communicator& comm);
Ref<Request> alltoallw(Call& call, Form form, const TypedBlocksArgument<const void>& sent,
                       const TypedBlocksArgument<void>& received, Communicator& comm);

// These pass on copies, so that only the slow path has to put the arguments in memory.

[[gnu::always_inline]] inline Ref<Request> gather(Call& call, Form form, const Sent& sent,
                                                  const Received& received, int root,
                                                  Communicator& comm) {
  if (shortcut::may_apply(call, form, comm) && shortcut::gather(call, sent, received, root, comm)) {
    return nullptr;
  }
  return any_gather(call, form, Sent{sent}, Received{received}, root, comm);
}

[[gnu::always_inline]] inline Ref<Request> scatter(Call& call, Form form, const Sent& sent,
                                                   const Received& received, int root,
                                                   Communicator& comm) {
  if (shortcut::may_apply(call, form, comm) &&
      shortcut::scatter(call, sent, received, root, comm)) {
    return nullptr;
  }
  return any_scatter(call, form, Sent{sent}, Received{received}, root, comm);
}

[[gnu::always_inline]] inline Ref<Request> allgather(Call& call, Form form, const Sent& sent,
                                                     const Received& received, Communicator& comm) {
  if (shortcut::may_apply(call, form, comm) && shortcut::allgather(call, sent, received, comm)) {
    return nullptr;
  }
  return any_allgather(call, form, Sent{sent}, Received{received}, comm);
}

[[gnu::always_inline]] inline Ref<Request> alltoall(Call& call, Form form, const Sent& sent,
                                                    const Received& received, Communicator& comm) {
  if (shortcut::may_apply(call, form, comm) && shortcut::alltoall(call, sent, received, comm)) {
    return nullptr;
  }
  return any_alltoall(call, form, Sent{sent}, Received{received}, comm);
}

}  // namespace tutti::front
