#pragma once

#include <functional>

#include "comm/communicator.hpp"
#include "platform/topology_log.hpp"

namespace tutti::comm {

/// Gives the vertices of a topology, and its grid or the edges of this process's vertex.
using DescribeTopology = std::function<platform::TopologyPart()>;

/// Follows a constructor in which the program allowed reordering. If only the setting has kept the
/// ranks, it tells the platform's TopologyLog, if there is one. It takes no communication.
/// `context` is the new communicator's, and `child` is null on a spare process.
void log_if_kept(const Communicator& parent, ContextId context, Communicator* child,
                 const DescribeTopology& describe);

}  // namespace tutti::comm
