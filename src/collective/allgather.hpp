#pragma once

#include "collective/partition.hpp"
#include "collective/task.hpp"

namespace tutti::collective {

/// Bruck's allgather, in place: `parts` cuts the bytes of `buffer`, and every rank ends with all of
/// them after log p rounds. Rank r starts with part r, or if a `root` is given with the part at its
/// distance from the root. A root has everything already, and its buffer is not written.
Task circulate(Peers peers, ReceiveBuffer buffer, Partition parts, int root = undefined);

}  // namespace tutti::collective
