#pragma once

#include <cstdint>

#include "platform/packet.hpp"
#include "platform/sites.hpp"
#include "platform/topology_log.hpp"

namespace tutti::replay {
struct Gap;
struct Stream;
}  // namespace tutti::replay

// Where a rank takes down what it does. Several threads may be in calls, but only one at a time is
// in these functions.

namespace tutti::platform {

/// For --report and --trace. It is told of what the program asks for, and not of the messages
/// inside a collective.
class Profiler : public TopologyLog {
 public:
  /// Bracket a thread's outermost MPI call, from the end of MPI_Init on. `call` is a literal.
  virtual void enter(const char* call, Site site) = 0;
  virtual void leave() = 0;
  /// The timed region starts or ends.
  virtual void on_region(bool is_open) = 0;

  // The rest comes between `enter` and `leave`, on the same thread.

  /// A point-to-point send starts.
  virtual void on_send(ProcessId to, const Envelope& envelope, Count bytes) = 0;
  /// The program learns that a receive is complete. `envelope` is the message's. Of the messages
  /// between two ranks with one envelope, an earlier one has a lower `order`.
  virtual void on_receive(ProcessId from, const Envelope& envelope, Count bytes,
                          std::uint64_t order) = 0;
  /// A collective starts. `bytes` is the larger of what this rank gives and what it gets.
  virtual void on_collective(Count bytes) = 0;
  /// A put or an update starts, or if `is_get` a read.
  virtual void on_one_sided(ProcessId target, Count bytes, bool is_get) = 0;
  /// Also follows those, and each block of a neighbourhood collective, on a kept topology.
  virtual void on_topology_traffic(ContextId topology, ProcessId peer, Count bytes) = 0;

 protected:
  ~Profiler() = default;
};

/// For --record: it measures what the program does between its calls, and keeps the rank's stream.
class TraceSink {
 public:
  /// MPI has been initialised.
  virtual void start() = 0;
  /// Bracket the time in which the rank is in MPI. `enter` returns what it did before.
  virtual replay::Gap enter() = 0;
  virtual void leave() = 0;
  /// Less computing than this between two polls is the loop's own, and no work.
  virtual Count loop_overhead() const = 0;

  /// How much of its stream the rank may hold in memory.
  virtual std::size_t piece_bytes() const = 0;
  virtual void write(replay::Stream piece) = 0;

 protected:
  ~TraceSink() = default;
};

class Recorder {
 public:
  /// One of them may be null.
  virtual Profiler* profiler() = 0;
  virtual TraceSink* trace_sink() = 0;

 protected:
  ~Recorder() = default;
};

}  // namespace tutti::platform
