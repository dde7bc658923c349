#pragma once

#include <algorithm>
#include <bit>

namespace tutti::collective {

/// A binomial tree over places 0 to size - 1, where place 0 is the root and places follow ranks
/// round the circle. The subtree of a place is the next `reach()` places, and its children lie 1,
/// 2, 4, ... places on.
class BinomialTree {
 public:
  BinomialTree(int rank, int size, int root)
      : size_(size), root_(root), place_(rank < root ? rank - root + size : rank - root) {}

  int place() const { return place_; }
  bool is_root() const { return place_ == 0; }
  int rank_at(int place) const {
    return place < size_ - root_ ? place + root_ : place - (size_ - root_);
  }
  int parent() const { return rank_at(place_ & (place_ - 1)); }
  int child(int distance) const { return rank_at(place_ + distance); }

  /// The size of this place's subtree, or of a child's.
  int reach() const { return is_root() ? size_ : std::min(place_ & -place_, size_ - place_); }
  int child_reach(int distance) const { return std::min(distance, reach() - distance); }
  /// The distance to the farthest child, which has the deepest subtree. Zero for a leaf.
  int farthest_child() const {
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(reach() - 1)));
  }

 private:
  int size_;
  int root_;
  int place_;
};

}  // namespace tutti::collective
