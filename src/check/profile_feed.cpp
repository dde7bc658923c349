#include "check/profile_feed.hpp"

namespace tutti::check {
namespace {

Count bytes_in(const std::vector<Region>& regions) {
  Count bytes = 0;
  for (const Region& region : regions) bytes += region.bytes();
  return bytes;
}

}  // namespace

void ProfileFeed::on_start(Operation& operation) {
  if (operation.is_collective) {
    profiler_.on_collective(std::max(bytes_in(operation.sent), bytes_in(operation.received)));
  } else if (operation.to && leads_anywhere(operation.to)) {
    profiler_.on_send(operation.to->peer, operation.to->envelope, bytes_in(operation.sent));
  }
  if (!operation.communicator) return;
  if (const std::optional<ContextId> topology = operation.communicator->kept_topology()) {
    count_topology_traffic(operation, *topology);
  }
}

void ProfileFeed::count_topology_traffic(const Operation& operation, ContextId topology) {
  if (operation.to && leads_anywhere(operation.to)) {
    profiler_.on_topology_traffic(topology, operation.to->peer, bytes_in(operation.sent));
  }
  if (!operation.is_among_neighbours) return;
  const comm::Communicator& communicator = *operation.communicator;
  auto block = operation.sent.begin();
  for (const int rank : communicator.neighbours().destinations) {
    if (rank == no_process) continue;
    profiler_.on_topology_traffic(topology, communicator.group().at(rank), (block++)->bytes());
  }
}

void ProfileFeed::on_end(Operation& operation, const message::Status& status,
                         const Origin& /*call*/) {
  if (!leads_anywhere(operation.from) || status.cancelled) return;
  const message::Route route = operation.communicator->route_from(status.source, status.tag);
  profiler_.on_receive(route.peer, route.envelope, status.bytes, operation.serial);
}

void ProfileFeed::on_one_sided(const comm::Communicator& members, int target, Count bytes,
                               bool is_get) {
  const ProcessId peer = members.group().at(target);
  profiler_.on_one_sided(peer, bytes, is_get);
  if (const std::optional<ContextId> topology = members.kept_topology()) {
    profiler_.on_topology_traffic(*topology, peer, bytes);
  }
}

}  // namespace tutti::check
