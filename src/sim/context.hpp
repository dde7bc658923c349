#pragma once

#include "platform/observer.hpp"
#include "platform/presence.hpp"
#include "sim/segment.hpp"

namespace tutti::sim {

/// A process's place in a simulation: its turns and its clock. It lives in the library that the
/// simulator preloads, as the C library's clocks need it too, and the MPI library finds it there.
class RankContext : public platform::Observer {
 public:
  virtual SharedSegment segment() const = 0;
  virtual int rank() const = 0;

  /// The clock as a program reads it, which takes a little time.
  virtual Nanoseconds read_clock() = 0;

  /// Waits for the turn, and keeps other threads from giving it back until `release_turn`.
  virtual void hold_turn() = 0;
  virtual void release_turn() = 0;
  /// Takes the time of reading or writing a file, inside an MPI call. On a machine without
  /// storage it only counts the bytes.
  virtual void access_file(Work::Kind kind, Count bytes) = 0;
  /// Takes time on the rank's core, inside an MPI call.
  virtual void charge_overhead(Nanoseconds time) = 0;
  /// Of the calling thread's outermost MPI call.
  virtual const char* call_name() const = 0;
  /// Runs an operation other than `wait`, while the request block is held.
  virtual void hand_over(Operation operation) = 0;

  /// The doorbell is rung whenever a turn begins with mail. Returns the value to wait on.
  virtual std::uint32_t arm(platform::Doorbell& doorbell) = 0;
  /// Returns when there is mail or the doorbell has rung. True if the rank is questioned instead.
  virtual bool await_mail(std::uint32_t armed_value, std::uint32_t missing_messages) = 0;
  /// Follows a poll in vain, and takes its time. In a loop that only polls, it may wait as well.
  virtual bool give_way(std::uint32_t armed_value) = 0;
  /// Follows a look into an empty inbox. A program may loop on calls that succeed and so never
  /// wait, until something arrives; after many such looks, this lets the other ranks run.
  virtual void note_empty_inbox() = 0;
  /// Follows the sending or the reading of a frame, while the turn is held.
  virtual void note_traffic() = 0;
  /// Follows a ring of the doorbell by one of the rank's own threads.
  virtual void wake_threads() = 0;

 protected:
  ~RankContext() = default;
};

/// Attaches the calling process, or returns null and says why it cannot.
using FindContext = RankContext*(std::uint64_t signature, const char** obstacle);
inline constexpr const char* find_context_symbol = "tutti_simulation_context";

}  // namespace tutti::sim
