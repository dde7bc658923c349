#pragma once

#include <span>
#include <vector>

#include "platform/bootstrap.hpp"

namespace tutti::collective {

/// One rank's place in a tree over the members of a large board. The ranks form small groups, the
/// first rank of each leads it, and the leaders form groups again, up to one group at the top. That
/// has no leader: its members read each other, which saves a hop.
class BoardTree {
 public:
  /// The most ranks in a group, except that a pair of the ReductionTree counts as one.
  static constexpr int radix = 8;

  // `seats` has one for each rank, or is empty. There are more than twice `radix` ranks.

  /// The lowest groups are ranks that share a cache, and the next ones share a socket.
  static BoardTree by_caches(int rank, int ranks, std::span<const platform::Seat> seats);
  /// Each group is a subtree of the ReductionTree, so that a rank leads those that follow it up to
  /// `end()`. Groups are smaller where that keeps them within caches or sockets.
  static BoardTree by_brackets(int rank, int ranks, std::span<const platform::Seat> seats);

  bool is_at_top() const { return parent_ == undefined; }
  int parent() const { return parent_; }
  /// How many groups this rank leads.
  int levels() const { return static_cast<int>(level_starts_.size()) - 1; }
  /// The others in one of these, counted from the lowest.
  std::span<const int> children(int level) const {
    const auto at = static_cast<std::size_t>(level);
    return children().subspan(level_starts_[at], level_starts_[at + 1] - level_starts_[at]);
  }
  std::span<const int> children() const { return children_and_top().first(level_starts_.back()); }
  std::span<const int> top() const { return children_and_top().subspan(level_starts_.back()); }
  std::span<const int> children_and_top() const { return relatives_; }
  int end() const { return end_; }

 private:
  explicit BoardTree(int rank) : rank_(rank) {}
  /// Groups come level by level, from the lowest.
  void add_group(std::span<const int> members);

  int rank_;
  int parent_ = undefined;
  int end_ = undefined;
  std::vector<int> relatives_;
  std::vector<std::size_t> level_starts_{0};
};

}  // namespace tutti::collective
