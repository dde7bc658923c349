#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "platform/topology_log.hpp"
#include "sim/network/network.hpp"

namespace tutti::sim {

/// A rank in a deadlock.
struct Stuck {
  int rank = 0;
  std::string state;  ///< As in "waits in MPI_Recv from rank 0, tag 22".

  static auto fields(auto& self) { return std::tie(self.rank, self.state); }
};

/// The part of a run that MPI_Pcontrol has marked.
struct Region {
  double seconds = 0;  ///< The longest total of any rank.
  /// Means over the ranks that have entered it.
  double computing_seconds = 0;
  double waiting_seconds = 0;

  static auto fields(auto& self) {
    return std::tie(self.seconds, self.computing_seconds, self.waiting_seconds);
  }
};

/// How a simulation ended.
struct Outcome {
  int status = 0;
  std::string failure;  ///< Empty if there was none.
  std::string picture;  ///< The lines that follow it.
  std::vector<Stuck> deadlock;

  Nanoseconds time = 0;  ///< When the last rank ended.
  /// Means over the ranks. A rank waits, in MPI or asleep, whenever it does not compute.
  double computing_seconds = 0;
  double waiting_seconds = 0;
  double other_threads_seconds = 0;  ///< As in RankSlot.
  std::optional<Region> region;
  Omissions omissions{};
  Count messages = 0;
  Count bytes = 0;
  std::vector<LinkLoad> busiest_links;
  std::vector<platform::TopologyRecord> topologies;  ///< By slot.

  /// All but the links and the topologies.
  static auto fields(auto& self) {
    return std::tie(self.status, self.failure, self.picture, self.deadlock, self.time,
                    self.computing_seconds, self.waiting_seconds, self.other_threads_seconds,
                    self.region, self.omissions, self.messages, self.bytes);
  }
};

}  // namespace tutti::sim
