#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/types.hpp"
#include "platform/segment.hpp"

namespace tutti::platform {

/// Where this process stands in its job.
struct JobInfo {
  ProcessId self;
  int size = 1;
  int app_number = 0;     ///< Which of the programs of `a : b` this is.
  int universe_size = 1;  ///< How many processes could usefully run.
  int node_rank = 0;      ///< Among the ranks that share memory with this one.
  int node_size = 1;
  std::string host_name;
  int host_count = 1;  ///< Of the hosts that have ranks of this job.
  /// The network's shorthand, as machine::Shape reads it. Empty if it is not known.
  std::string network;
  std::optional<ProcessId> proxy;  ///< The process behind a collective::Offload.
};

/// Where inside its host a process is bound. The numbers are small, and start at 0 on each host.
struct Seat {
  int socket = 0;
  int cache = 0;  ///< Of the last level.
};

/// The rank's tie to whatever started it.
class Bootstrap {
 public:
  virtual ~Bootstrap() = default;

  virtual const JobInfo& job() const = 0;

  /// A number that is equal for processes on the same host: its place in `JobInfo::network`.
  /// Processes on one host need not share memory.
  virtual int host_of(ProcessId process) const = 0;
  /// Known for all the processes of a job, or for none: one that is not bound may be anywhere.
  virtual std::optional<Seat> seat_of(ProcessId /*process*/) const { return std::nullopt; }
  /// The process's `node_rank` if it shares memory with this one, or `undefined`.
  virtual int node_rank_of(ProcessId process) const = 0;
  /// The inverse of `node_rank_of`.
  virtual ProcessId process_at(int node_rank) const = 0;

  /// The memory that the node's ranks share. It lives as long as this object.
  virtual Segment& node_segment() = 0;

  /// Says whether MPI is initialised. A rank that exits while it is has failed.
  virtual void set_active(bool active) = 0;

  /// Ends the whole job with `status`. `message` is the one line that the user sees after "tutti:
  /// ".
  [[noreturn]] virtual void abort(int status, std::string_view message) = 0;
};

}  // namespace tutti::platform
