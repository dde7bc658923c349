#pragma once

#include "check/operation.hpp"

namespace tutti::check {

/// A call that is no Operation: a probe, a constructor, or a call on a window or a file. Its event
/// is as a trace has it, but for the slots, for which it has objects.
struct Action {
  replay::Event event;
  const Object* subject = nullptr;
  const Object* made = nullptr;
  const comm::Communicator* bridge = nullptr;  ///< Of MPI_Intercomm_create, at the leader.
  std::optional<replay::Note> note{};
};

/// Hears the stream of a rank's calls: what the program asks for, and what it learns. Several
/// threads may be in calls, but only one at a time is in these functions.
class Listener {
 public:
  /// Bracket a thread's outermost call, from the end of MPI_Init on. `call` is a literal.
  virtual void enter(const char* /*call*/, platform::Site /*site*/) {}
  virtual void leave(const char* /*call*/) {}

  /// MPI starts for the rank, or the call under way ends it. Sessions may do so several times.
  virtual void on_activity(bool /*is_active*/) {}
  /// The timed region starts or ends, in a call or outside.
  virtual void on_region(bool /*is_open*/) {}
  /// The call under way returns an error. After a truncation it has communicated all the same.
  virtual void on_failure(bool /*is_truncation*/) {}

  // The life of an operation

  /// A persistent one is made.
  virtual void on_prepared(Operation& /*operation*/) {}
  /// Just before it starts.
  virtual void on_start(Operation& /*operation*/) {}
  /// The program is given a request for it.
  virtual void on_request(Operation& /*operation*/) {}
  /// A partition is marked as ready, or is seen to have arrived.
  virtual void on_partition(Operation& /*operation*/, int /*partition*/) {}
  /// The program learns that it is complete, in `call`.
  virtual void on_end(Operation& /*operation*/, const message::Status& /*status*/,
                      const Origin& /*call*/) {}
  /// The program frees its request.
  virtual void on_abandoned(Operation& /*operation*/, const message::Request& /*request*/) {}

  // Other calls

  virtual void on_action(const Action& /*action*/) {}
  /// `target` is a rank of `members`.
  virtual void on_one_sided(const comm::Communicator& /*members*/, int /*target*/, Count /*bytes*/,
                            bool /*is_get*/) {}
  /// The program is given a handle by `call`, or frees one.
  virtual void on_communicator(const comm::Communicator& /*communicator*/, const Origin& /*call*/) {
  }
  virtual void on_datatype(const datatype::Datatype& /*type*/, const Origin& /*call*/) {}
  virtual void on_freed(const Object& /*object*/, const Origin& /*call*/) {}

 protected:
  ~Listener() = default;
};

}  // namespace tutti::check
