#pragma once

#include "collective/kind.hpp"
#include "group/group.hpp"
#include "op/operation.hpp"

// A rank's proxy lives in the scheduler's process, stands where the rank does, and runs its
// barriers and short allreduces, with the same algorithms and so the same messages and bits. The
// rank would be woken for each of their log p steps, and waking a process costs several times what
// a step does.

namespace tutti::sim {

/// Of the messages between a rank and its proxy. Each ProxyRequest has its own tag.
inline constexpr ContextId proxy_context = ~ContextId{0};

/// The operand follows in a message of its own. The proxy answers with the result; or with an
/// empty message whose label is an ErrorClass, and then the error's text.
struct ProxyRequest {
  static constexpr Count largest_operand = 128 * kibibyte;

  ContextId context;  ///< The communicator's.
  group::Run members;
  int rank;
  int tag;
  collective::Kind kind;
  op::Builtin operation;
  datatype::Basic type;
  Count count;  ///< Zero for a barrier.
};

}  // namespace tutti::sim
