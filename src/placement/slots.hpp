#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "machine/shape.hpp"
#include "placement/first_cuts.hpp"
#include "placement/grid.hpp"

// Placement for a communicator: by hops onto the hosts, and then inside each host, where sockets
// and their caches form a tree of their own.

namespace tutti::placement {

/// Where a process is. Sockets and caches have small numbers, which are 0 if they are not known.
struct Slot {
  int host = 0;
  int socket = 0;
  int cache = 0;
};

/// The network of a shorthand. One that is not given, or too small for the hosts, counts as flat.
machine::Shape network_for(std::string_view shorthand, std::span<const Slot> slots);

/// The slot of each vertex, as an index into `slots`, of which there are enough. Vertices take
/// slots that are alike in ascending order, so where nothing is gained, vertex n gets slot n.
std::vector<int> choose_slots(const Grid& grid, const machine::Shape& network,
                              std::span<const Slot> slots);
std::vector<int> choose_slots(const Graph& graph, const machine::Shape& network,
                              std::span<const Slot> slots, const Partitioner& partitioner);

}  // namespace tutti::placement
