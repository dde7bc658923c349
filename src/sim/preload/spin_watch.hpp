#pragma once

#include "sim/segment.hpp"

namespace tutti::sim {

/// From now on, tells the scheduler if the calling thread comes back to the same state again and
/// again with no MPI call. Computing never does, however long it takes. For a rank that may share
/// memory with another; it does nothing for a light one, or a second time.
void watch_for_spinning(SharedSegment segment);

}  // namespace tutti::sim
