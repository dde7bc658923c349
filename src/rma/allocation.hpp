#pragma once

#include <span>

#include "comm/communicator.hpp"

namespace tutti::rma {

/// Collective, while a window is made: replaces each value by the largest that any rank has.
void agree_on_largest(comm::Communicator& comm, std::span<Count> values);

}  // namespace tutti::rma
