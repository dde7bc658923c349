#include "sim/scheduler/topology_tally.hpp"

#include "collective/kind.hpp"
#include "message/partitioned.hpp"
#include "message/request.hpp"
#include "sim/frames.hpp"

namespace tutti::sim {
namespace {

bool is_among_neighbours(collective::Kind kind) {
  return kind >= collective::Kind::neighbor_allgather && is_single_operation(kind);
}

}  // namespace

void TopologyTally::hear(int slot, platform::TopologyNotes& notes) {
  if (notes.empty()) return;
  for (platform::TopologyNote& note : notes.read()) {
    topologies_[note.communicator] = note.topology;
    if (note.part) record_of(slot).notes.push_back(std::move(note));
  }
  notes.clear();
}

void TopologyTally::count_if_kept(int from, int to, const platform::Packet& packet) {
  using platform::TopologyTraffic;
  const Count bytes = bytes_begun_by(packet).value_or(0);
  if (bytes == 0) return;
  const ContextId use = packet.envelope.context % message::contexts_per_communicator;
  const bool is_collective = use != 0 && use != message::partitioned_context;
  if (is_collective && !is_among_neighbours(static_cast<collective::Kind>(packet.label))) return;
  const auto found = topologies_.find(packet.envelope.context - use);
  if (found == topologies_.end()) return;

  platform::TopologyRecord& record = record_of(from);
  if (TopologyTraffic* entry = TopologyTraffic::find(record.traffic, found->second, to)) {
    entry->bytes += bytes;
  } else if (record.traffic.size() < TopologyTraffic::most) {
    record.traffic.push_back({found->second, to, bytes});
  } else {
    record.untallied_bytes += bytes;
  }
}

platform::TopologyRecord& TopologyTally::record_of(int slot) {
  if (slot >= std::ssize(records_)) records_.resize(slot + 1);
  return records_[slot];
}

}  // namespace tutti::sim
