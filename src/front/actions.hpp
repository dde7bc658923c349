#pragma once

#include <span>

#include "front/call.hpp"
#include "replay/event.hpp"

// The calls that are no check::Operation, for a rank that has an Inspection. `made` is null for a
// rank that gets no communicator.

namespace tutti::rma {
class Window;
}

namespace tutti::front {

using replay::Verb;

/// `message` is that of a matching probe.
[[gnu::cold]] void inspect_probe(Inspection& inspection, const Communicator& comm, int source,
                                 int tag, const Object* message);

/// A call on a window or a file. `made` is the one that it makes of the communicator `subject`.
[[gnu::cold]] void inspect_action(Inspection& inspection, Verb verb, const Object& subject,
                                  Count flags = 0, int peer = 0, const Object* made = nullptr);
[[gnu::cold]] void inspect_window(Inspection& inspection, const Communicator& comm,
                                  const rma::Window& made);
[[gnu::cold]] void inspect_epoch(Inspection& inspection, Verb verb, const rma::Window& window,
                                 const Group& group, Count flags);
[[gnu::cold]] void inspect_file_access(Inspection& inspection, Verb verb, Form form,
                                       const Object& file, Count bytes, bool is_collective);

/// What a constructor was given, beside its communicator.
struct Construction {
  Verb verb;
  Form form = Form::blocking;
  int number = 0;  ///< The colour, the local leader, or whether the group is the high one.
  int tag = 0;     ///< Or the key.
  const Group* group = nullptr;
  const Communicator* bridge = nullptr;
  int remote_leader = 0;
  std::span<const int> first{}, second{};  ///< The arrays of a grid or a graph.
  bool may_reorder = false;
  bool is_stand_in = false;  ///< For MPI_Comm_split_type or MPI_Dist_graph_create.
};
[[gnu::cold]] void inspect_construction(Inspection& inspection, const Communicator& parent,
                                        const Construction& construction, const Communicator* made);

inline Ref<Communicator> constructed(const Call& call, const Communicator& parent,
                                     const Construction& construction, Ref<Communicator> made) {
  if (call.inspection() != nullptr) [[unlikely]] {
    inspect_construction(*call.inspection(), parent, construction, made.get());
  }
  return made;
}

[[gnu::always_inline]] inline void inspect_action(const Call& call, Verb verb,
                                                  const Object& subject, Count flags = 0,
                                                  int peer = 0) {
  if (call.inspection() != nullptr) [[unlikely]] {
    inspect_action(*call.inspection(), verb, subject, flags, peer);
  }
}

}  // namespace tutti::front
