#pragma once

#include "sim/segment.hpp"

namespace tutti::sim {

/// Whether this process is to fork all ranks. True once at most.
bool is_fork_server(SharedSegment segment);

/// Returns only in the ranks, with the rank. A fork of the loaded program takes a fraction of the
/// time of an exec, and all ranks share the pages that the loader has relocated.
int fork_ranks(SharedSegment segment);

}  // namespace tutti::sim
