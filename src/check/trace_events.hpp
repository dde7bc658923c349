#pragma once

#include "check/operation.hpp"

// The core's terms in those of a trace.

namespace tutti::check {

/// Of a rank or a root, which may be one of the core's sentinels.
Count traced_rank(int rank);
Count traced_tag(int tag);

/// With no slots. Nothing for an operation that moves no data of the program's.
std::optional<replay::Event> event_for(const Operation& operation);

/// The rank that each member of `group` has in `whole`.
std::vector<Count> ranks_in(const group::Group& whole, const group::Group& group);

}  // namespace tutti::check
