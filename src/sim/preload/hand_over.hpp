#pragma once

#include "sim/segment.hpp"

// How a turn passes between a rank and the scheduler. The library for processes defines these in
// one way, and that for light ranks in another.

namespace tutti::sim {

/// Follows the clearing of the slot's `turn`.
void signal_scheduler(SharedSegment segment);
/// Returns when the slot's `turn` is set.
void await_turn(RankSlot& slot);

}  // namespace tutti::sim
