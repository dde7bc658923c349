#pragma once

#include "collective/operands.hpp"
#include "collective/reduction_tree.hpp"
#include "collective/task.hpp"

// Steps that reduce, allreduce and reduce_scatter share.

namespace tutti::collective {

/// The `root` of a reduction whose result goes to all ranks.
inline constexpr int everyone = undefined;

/// If this rank is one of a pair in the ReductionTree, the pair's holder absorbs the other's
/// vector.
Task fold_pairs(Peers peers, Accumulator* sum, Count count, int root);
/// The holder of a pair gives the other the result, which is at home.
Task unfold_pairs(Peers peers, Accumulator* sum, Count count);

/// Which of `leaves` equal parts of the vector a leaf has reduced after `halve`.
int part_of_leaf(int leaf, int leaves);

/// Recursive halving, among the holders of the leaves. Neighbours go first, to keep the rank order.
Task halve(Peers peers, Accumulator* sum, Count count, int root);

/// Rabenseifner's algorithm: recursive halving, and then the same steps backwards to collect.
Task halving_reduce(Peers peers, const void* in, void* out, Count count, op::Reducer reducer,
                    int root);

/// Every rank sends each part straight to its owner, who folds them into `result`. That may be the
/// owner's part of `in`, and otherwise must not overlap it.
Task reduce_own_part(Peers peers, const void* in, void* result, Partition parts,
                     op::Reducer reducer);

/// MPI_Reduce_scatter. `out` may be `in`, or this rank's part of it.
Task reduce_scatter_parts(Peers peers, const void* in, void* out, Partition parts,
                          op::Reducer reducer);

}  // namespace tutti::collective
