#pragma once

#include <span>
#include <vector>

#include "comm/communicator.hpp"

namespace tutti::rma {

/// Collective, while a window is made: replaces each value by the largest that any rank has.
void agree_on_largest(comm::Communicator& comm, std::span<Count> values);

/// In order, and with this rank.
std::vector<int> ranks_on_own_node(const comm::Communicator& comm);

}  // namespace tutti::rma
