#pragma once

#include "collective/task.hpp"
#include "op/reducer.hpp"

// A platform may give each rank a deputy: a process that stands where the rank does, and runs its
// barriers and short allreduces for it, with the same algorithms and so the same messages and bits.
// The simulator does, because a rank would be woken for each of their log p steps, and waking a
// process costs several times what a step does.

namespace tutti::collective {

/// Of the messages between a rank and its deputy. Each Order has its own tag.
inline constexpr ContextId deputy_context = ~ContextId{0};

/// The operand follows in a message of its own. The deputy answers with the result; or with an
/// empty message whose label is an ErrorClass, and then the error's text.
struct Order {
  static constexpr Count largest_operand = 128 * kibibyte;

  ContextId context;  ///< The communicator's.
  group::Run members;
  int rank;
  int tag;
  Kind kind;
  op::Builtin operation;
  datatype::Basic type;
  Count count;  ///< Zero for a barrier.
};

/// Whether the deputy takes a barrier of these ranks. Equal on all of them. It would move a
/// nonblocking one on while its rank computes, which nothing does in a real run.
inline bool suits_deputy(Peers peers) {
  const Channel& channel = peers.execution().channel();
  return channel.services().deputy && peers.execution().waits_in_place() && peers.size() > 2 &&
         &peers.side() == &channel.local() && !channel.is_inter() &&
         peers.side().group->single_run() != nullptr;
}

/// The same for an allreduce of so many bytes.
inline bool suits_deputy(Peers peers, Count bytes, const op::Reducer& reducer) {
  return suits_deputy(peers) && bytes <= Order::largest_operand && reducer.is_builtin();
}

// These return when the operation is done.
Task barrier_by_deputy(Peers peers);
Task allreduce_by_deputy(Peers peers, const void* in, void* out, Count count, op::Reducer reducer);

}  // namespace tutti::collective
