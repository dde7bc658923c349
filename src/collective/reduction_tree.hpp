#pragma once

#include <algorithm>
#include <bit>

namespace tutti::collective {

/// The brackets that every reduction sets. The first ranks combine in pairs, as many as it takes to
/// leave a power of two of leaves, and the leaves combine in a perfect binary tree. For six ranks:
///
///     ((0 1) (2 3)) (4 5)
///
/// Floating-point sums depend on their brackets, so this gives the same bits whatever the
/// algorithm, the root, the form of the call or the size of the vector.
class ReductionTree {
 public:
  explicit ReductionTree(int ranks)
      : leaves_(static_cast<int>(std::bit_floor(static_cast<unsigned>(ranks)))),
        pairs_(ranks - leaves_) {}

  int leaves() const { return leaves_; }
  int leaf_of(int rank) const { return rank < 2 * pairs_ ? rank / 2 : rank - pairs_; }
  bool is_pair(int leaf) const { return leaf < pairs_; }
  int first_rank(int leaf) const { return leaf + std::min(leaf, pairs_); }
  int last_rank(int leaf) const { return is_pair(leaf) ? 2 * leaf + 1 : leaf + pairs_; }
  /// How many ranks make the left operand of the last operation. Takes two ranks or more.
  int left_ranks() const { return leaves_ / 2 + std::min(pairs_, leaves_ / 2); }

  /// The rank that holds the result of the `width` leaves around `leaf`: `root` if it is among
  /// them, and otherwise the last, since a user's operation overwrites its right operand.
  int holder(int leaf, int width, int root) const {
    const int last = leaf | (width - 1);
    return root >= 0 && (leaf_of(root) | (width - 1)) == last ? root : last_rank(last);
  }

 private:
  int leaves_;
  int pairs_;
};

}  // namespace tutti::collective
