#pragma once

#include <unordered_map>
#include <vector>

#include "platform/topology_log.hpp"

namespace tutti::sim {

/// Counts the bytes that ranks send on the communicators of kept topologies. Of the collectives
/// only those among neighbours count, as the others choose their messages by where the ranks are.
class TopologyTally {
 public:
  /// Takes the notes of the rank that has had the turn.
  void hear(int slot, platform::TopologyNotes& notes);

  void count(int from, int to, const platform::Packet& packet) {
    if (!topologies_.empty()) count_if_kept(from, to, packet);
  }

  /// By slot. It may end before the last.
  std::vector<platform::TopologyRecord> take_records() { return std::move(records_); }

 private:
  void count_if_kept(int from, int to, const platform::Packet& packet);
  platform::TopologyRecord& record_of(int slot);

  std::unordered_map<ContextId, ContextId> topologies_;  ///< By communicator.
  std::vector<platform::TopologyRecord> records_;
};

}  // namespace tutti::sim
