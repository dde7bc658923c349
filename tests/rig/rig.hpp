#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "message/endpoint.hpp"

/// Runs a whole job in one thread: each rank is a fiber with the real library on a fake platform.
/// A seeded scheduler delays ranks and packets, so the same Job replays the same run.
namespace tutti::rig {

enum class DirectCopy { works, denied, fails_at_random };

/// Copies into packets; also reads in place and cuts packets, as TCP does; or also writes to
/// exposed buffers, at random failing to.
enum class NetworkKind { packets, stream, rdma };

/// What happens when the last rank maps a region, or for `out_of_memory` when the one before it
/// creates one.
enum class Sharing { works, denied, out_of_addresses, out_of_memory };

/// The network's own one-sided operations.
enum class RemoteAccess {
  none,
  complete,
  no_int64_product,
  no_atomics,
  last_rank_cannot_export,
  puts_fail
};

struct Job {
  int ranks = 2;
  /// Consecutive ranks on one host; zero for all.
  int ranks_per_node = 0;
  std::uint64_t seed = 1;
  Settings settings;
  DirectCopy direct_copy = DirectCopy::works;
  /// Each rank's host, in place of `ranks_per_node`.
  std::vector<int> hosts;
  /// False as in a simulation. Ranks that share no memory talk over the network.
  bool hosts_share_memory = true;
  Sharing sharing = Sharing::works;
  RemoteAccess remote_access = RemoteAccess::none;
  /// Whether ranks can map each other's blocks from ProcessMemory::allocate.
  DirectCopy mapping = DirectCopy::works;
  /// Where each rank is bound, if any is.
  std::vector<platform::Seat> seats{};
  /// Whether a rank that waits or tests sees hundreds of microseconds go by.
  bool time_passes = false;

  NetworkKind network() const { return static_cast<NetworkKind>(seed % 3); }
  /// For a failing test's trace.
  std::string describe() const;
};

/// What went from one host to another.
struct Traffic {
  Count messages = 0;
  Count bytes = 0;
};

/// Calls `body` on every rank, and returns when all are done. An abort or a deadlock prints a line
/// and ends the process, so expect those with a death test. A missed wake-up is a deadlock here.
Traffic run(const Job& job, const std::function<void(message::Endpoint&)>& body);

/// The same, for a body that makes its own Endpoint and ends with a barrier.
void run_on_platform(const Job& job, const std::function<void(const platform::Platform&)>& body);

inline int rank_of(const message::Endpoint& endpoint) {
  return endpoint.platform().bootstrap.job().self.rank;
}

}  // namespace tutti::rig
