#pragma once

#include <utility>

#include "collective/call.hpp"
#include "collective/operations.hpp"
#include "front/blocks.hpp"
#include "front/inspection.hpp"

// What the front functions of all collectives share.

namespace tutti::front {

using collective::Kind;
using collective::Peers;

using Sent = DataArgument<const void>;
using Received = DataArgument<void>;
using SentBlocks = BlocksArgument<const void>;
using ReceivedBlocks = BlocksArgument<void>;

/// What an operation needs to stay alive, beside its communicator. Either may be null.
struct Kept {
  const Object* first = nullptr;
  const Object* second = nullptr;
};

Ref<Request> hand_over(const Ref<collective::CollectiveRequest>& request, const Communicator& comm,
                       Kept kept);

template <class Body>
[[gnu::noinline]] Ref<Request> make_request(Form form, Communicator& comm, Kind kind, Kept kept,
                                            Body body) {
  collective::Channel& channel = comm.channel();
  return hand_over(form == Form::persistent ? collective::prepare(channel, kind, std::move(body))
                                            : collective::start(channel, kind, std::move(body)),
                   comm, kept);
}

/// Carries out a collective in any form. `body` is as for `collective::run`, and captures by value.
/// Returns the request, or null for the blocking form.
template <class Body>
[[gnu::always_inline]] inline Ref<Request> perform(Form form, Communicator& comm, Kind kind,
                                                   Kept kept, Body body) {
  if (form != Form::blocking) return make_request(form, comm, kind, kept, std::move(body));
  collective::run(comm.channel(), kind, body);
  return nullptr;
}

/// A rank's part in a collective that has a root. On an intercommunicator the root has no block of
/// its own, and the others in its group have no part at all.
struct Role {
  Role(const Communicator& comm, int root)
      : is_root(root == (comm.is_inter() ? root_is_here : comm.rank())), has_block(root >= 0) {}

  bool is_root;
  bool has_block;
};

template <class SentArgument, class ReceivedArgument>
void inspect_exchange(Call& call, Form form, Kind kind, const SentArgument& sent,
                      const ReceivedArgument& received, Communicator& comm,
                      std::optional<int> root = {}) {
  if (call.inspection() != nullptr) [[unlikely]] {
    call.inspection()->on_exchange(call, form, kind, sent, received, root, comm);
  }
}

/// For one buffer that is both sent and received. It returns for MPI_BOTTOM, and if the call may go
/// on as if it had been given MPI_IN_PLACE.
[[gnu::cold]] void check_alias(const runtime::Rank& rank, const void* address,
                               const Communicator& comm, Habit habit = Habit::aliased_buffers);

}  // namespace tutti::front
