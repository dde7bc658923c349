#pragma once

#include <functional>
#include <optional>

#include "collective/kind.hpp"
#include "comm/communicator.hpp"
#include "comm/kept_topology.hpp"
#include "placement/graph.hpp"
#include "placement/grid.hpp"

// Which processes take the places of a topology. The constructors and the `_map` calls run the same
// search on the same input, which is why they agree.

namespace tutti::comm {

/// The parent's ranks in their new order, or nothing if the first ones keep their numbers.
using Order = std::optional<group::Selection>;

// These two are the same on all ranks, and take no search.

/// False if no process is known to be nearer than another.
bool can_place(const Communicator& parent);
/// Whether the user also lets constructors reorder. Many programs allow it and go on with their old
/// ranks, since other libraries never do.
bool may_reorder(const Communicator& parent);

// These search, and are local.
Order find_order(const Communicator& parent, const placement::Grid& grid);
Order find_order(const Communicator& parent, const placement::Graph& graph);

/// Collective: calls `find` on rank 0 alone, and gives every rank its result.
Order share_order(Communicator& parent, collective::Kind kind, const std::function<Order()>& find);

/// The processes that take the `places` of a topology, in the order of their new ranks.
Ref<const group::Group> arrange(const Communicator& parent, int places, Order order);

/// Collective: the communicator of a topology that every rank knows all of, as yet without that.
/// Null on spare processes. `reorder` is the program's argument.
Ref<Communicator> derive_arranged(Communicator& parent, collective::Kind kind, int places,
                                  bool reorder, const std::function<Order()>& find,
                                  const DescribeTopology& describe);

}  // namespace tutti::comm
