#pragma once

#include "sim/segment.hpp"

namespace tutti::sim {

/// From now on, tells the scheduler if the calling thread spins with no MPI call: its state
/// repeats, as that of computing never does, or it only counts while it looks at shared memory. For
/// a rank that may share memory with another; it does nothing for a light one, or a second time.
void watch_for_spinning(SharedSegment segment);

}  // namespace tutti::sim
