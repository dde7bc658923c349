#pragma once

#include <mpi.h>

#include <array>
#include <memory>
#include <variant>

#include "replay/file.hpp"

namespace tutti::player {

using replay::Event;
using replay::Form;
using replay::Verb;
namespace flag = replay::flag;

/// What all ranks of a process have in common.
struct Shared {
  const replay::TraceView& trace;
  double reference_speed;  ///< For the streams of real ranks.
  bool reorders;
  /// Folded, and with room for `trace.buffer_bytes()`.
  void* sent;
  void* received;
};

/// The arrays of one side of a collective.
struct Blocks {
  std::vector<MPI_Count> counts;
  std::vector<MPI_Aint> displacements;
  std::vector<MPI_Datatype> types;
};

/// Makes the calls of one rank. A million may live in one process, so it is small. MPI's errors end
/// the job, and those of the trace are thrown as an Error.
class Player {
 public:
  explicit Player(const Shared& shared) : shared_(shared) {}

  void play();

 private:
  struct Request {
    MPI_Request handle = MPI_REQUEST_NULL;
    std::unique_ptr<std::pair<Blocks, Blocks>> arrays;
  };
  using Handle = std::variant<std::monostate, MPI_Comm, MPI_Win, MPI_File, MPI_Message>;
  struct ElementType {
    Count numbers;
    MPI_Datatype number, type;
  };

  // player.cpp
  int take_place();
  void spend(const replay::Gap& gap) const;
  void poll(const replay::Gap& gap, Count polls) const;
  void perform(const Event& event);
  void wait(const Event& event);
  Request& request(const Event& event);
  Request& request_at(Count slot);
  void keep(Count slot, Handle handle);
  Count checked_bytes(Count bytes, Count times = 1) const;
  template <class Kind>
  Kind& handle(Count slot) {
    Kind* found = slot >= 0 && slot < std::ssize(handles_)
                      ? std::get_if<Kind>(&handles_[static_cast<std::size_t>(slot)])
                      : nullptr;
    if (found == nullptr) replay::refuse_damage("a call uses a handle that none has made");
    return *found;
  }

  // messages.cpp
  void play_message(const Event& event);
  void send(const Event& event);

  // collectives.cpp
  void play_collective(const Event& event);
  void play_uniform(const Event& event, MPI_Comm comm);
  void play_varying(const Event& event, MPI_Comm comm);
  void play_reduction(const Event& event, MPI_Comm comm);
  Blocks lay_out(const std::vector<Count>& sizes, int length, bool is_typed = false) const;
  MPI_Datatype element_type(Count numbers, MPI_Datatype number);
  MPI_Op user_operation(bool is_commutative);
  template <class Blocking, class Nonblocking, class Persistent, class... Arguments>
  void run(const Event& event, Blocking blocking, Nonblocking nonblocking, Persistent persistent,
           Arguments... arguments);

  // communicators.cpp
  void play_constructor(const Event& event);

  // windows.cpp
  void play_window(const Event& event);
  void play_access(const Event& event, MPI_Win window);
  void play_file(const Event& event);

  const Shared& shared_;
  double speed_ = 0;
  int rank_ = 0;  ///< Whose stream it plays.
  bool has_send_buffer_ = false;
  std::vector<Handle> handles_;
  std::vector<Request> requests_;
  std::vector<MPI_Request> awaited_;
  std::vector<ElementType> element_types_;
  std::array<MPI_Op, 2> user_operations_{MPI_OP_NULL, MPI_OP_NULL};
};

// A trace's numbers in MPI's terms.
int to_int(Count number);
int to_rank(Count rank);
int to_tag(Count tag);
std::vector<int> to_ints(const std::vector<Count>& numbers);
/// The members of `whole`, which it frees, that have these ranks.
MPI_Group subgroup(MPI_Group whole, const std::vector<Count>& ranks);
MPI_Comm make_topology(MPI_Comm parent, const Event& event, bool may_reorder);

}  // namespace tutti::player
