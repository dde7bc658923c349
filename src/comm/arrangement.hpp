#pragma once

#include "comm/communicator.hpp"

namespace tutti::comm {

/// The processes that take the `nodes` places of a topology, in the order of their new ranks.
///
/// The constructors and the `_map` calls both ask here, which is why they agree. It keeps the first
/// ranks in their order, which the standard allows even if the user permits reordering.
inline Ref<const group::Group> arrange(const Communicator& parent, int nodes, bool /*reorder*/) {
  if (nodes == parent.size()) return &parent.group();
  if (nodes == 0) return group::Group::empty();
  const group::Range first_ranks{0, nodes - 1};
  return include_ranges(parent.group(), std::span(&first_ranks, 1));
}

}  // namespace tutti::comm
