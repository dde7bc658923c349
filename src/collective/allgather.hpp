#pragma once

#include "collective/partition.hpp"
#include "collective/task.hpp"

namespace tutti::collective {

/// Bruck's allgather, in place: `parts` cuts the bytes of `buffer`, and every rank ends with all of
/// them after log p rounds. Rank r starts with part r, or if a `root` is given with the part at its
/// distance from the root. A root has everything already, and its buffer is not written.
Task circulate(Peers peers, ReceiveBuffer buffer, Partition parts, int root = undefined);

/// The same by recursive doubling, among the leaves of the ReductionTree. No message wraps round
/// the circle, so the early rounds stay within a switch or along one axis. Pairs cost two more
/// rounds.
Task double_parts(Peers peers, ReceiveBuffer buffer, Partition parts, int root = undefined);

/// The second if `algorithm` is `doubling`, and otherwise the first.
Task gather_all_parts(Peers peers, Algorithm algorithm, ReceiveBuffer buffer, Partition parts,
                      int root = undefined);

}  // namespace tutti::collective
