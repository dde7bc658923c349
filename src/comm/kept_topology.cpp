#include "comm/kept_topology.hpp"

#include "comm/arrangement.hpp"

namespace tutti::comm {
namespace {

/// A program may make a topology in every step, and its first ones stand for the rest.
constexpr int most_logged_topologies = 16;

}  // namespace

void log_if_kept(const Communicator& parent, ContextId context, Communicator* child,
                 const DescribeTopology& describe) {
  Factory& factory = parent.factory();
  const platform::Platform& platform = factory.services().endpoint.platform();
  if (platform.topology_log == nullptr || may_reorder(parent) || !can_place(parent) ||
      factory.reordering().logged_topologies == most_logged_topologies) {
    return;
  }
  ++factory.reordering().logged_topologies;
  const platform::Seat seat = platform.bootstrap.seat_of(factory.self()).value_or(platform::Seat{});
  platform::TopologyPart part = describe();
  part.rank = parent.rank();
  part.processes = parent.size();
  part.host = platform.bootstrap.host_of(factory.self());
  part.socket = seat.socket;
  part.cache = seat.cache;
  platform.topology_log->note({context, context, std::move(part)});
  if (child != nullptr) child->set_kept_topology(context);
}

}  // namespace tutti::comm
