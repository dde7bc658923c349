#include "collective/board_tree.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "collective/reduction_tree.hpp"

namespace tutti::collective {
namespace {

enum class Domain : std::uint8_t { cache, socket, node };

/// Tells which ranks are near each other. Ranks that are not bound only share the node.
class Nearness {
 public:
  explicit Nearness(std::span<const platform::Seat> seats) : seats_(seats) {}

  bool share(Domain domain, int first, int second) const {
    if (domain == Domain::node || seats_.empty()) return domain == Domain::node;
    const platform::Seat& one = seats_[static_cast<std::size_t>(first)];
    const platform::Seat& other = seats_[static_cast<std::size_t>(second)];
    return one.socket == other.socket && (domain == Domain::socket || one.cache == other.cache);
  }

  /// The smallest that any two ranks in a row share.
  Domain smallest_shared(std::span<const int> ranks) const {
    for (const Domain domain : {Domain::cache, Domain::socket}) {
      const auto are_near = [&](int first, int second) { return share(domain, first, second); };
      if (std::ranges::adjacent_find(ranks, are_near) != ranks.end()) return domain;
    }
    return Domain::node;
  }

  /// Whether each subtree of `width` leaves lies within one.
  bool holds_subtrees(Domain domain, const ReductionTree& brackets, int width) const {
    for (int leaf = 0; leaf < brackets.leaves(); leaf += width) {
      const int first = brackets.first_rank(leaf);
      for (int rank = first + 1; rank < brackets.first_rank(leaf + width); ++rank) {
        if (!share(domain, first, rank)) return false;
      }
    }
    return true;
  }

 private:
  std::span<const platform::Seat> seats_;
};

/// The leaves under each group of the next level.
int next_width(const Nearness& nearness, const ReductionTree& brackets, int width) {
  const int widest = std::min(width * BoardTree::radix, brackets.leaves() / 2);
  for (const Domain domain : {Domain::cache, Domain::socket}) {
    for (int wider = widest; wider > width; wider /= 2) {
      if (nearness.holds_subtrees(domain, brackets, wider)) return wider;
    }
  }
  return widest;
}

}  // namespace

void BoardTree::add_group(std::span<const int> members) {
  if (members.size() < 2) return;
  if (members.front() == rank_) {
    relatives_.insert(relatives_.end(), members.begin() + 1, members.end());
    level_starts_.push_back(relatives_.size());
  } else if (std::ranges::find(members, rank_) != members.end()) {
    parent_ = members.front();
  }
}

BoardTree BoardTree::by_caches(int rank, int ranks, std::span<const platform::Seat> seats) {
  const Nearness nearness(seats);
  std::vector<int> level(static_cast<std::size_t>(ranks));
  std::iota(level.begin(), level.end(), 0);
  if (!seats.empty()) {
    std::ranges::sort(level, {}, [&](int member) {
      const platform::Seat& seat = seats[static_cast<std::size_t>(member)];
      return std::tuple(seat.socket, seat.cache, member);
    });
  }
  BoardTree tree(rank);
  while (std::ssize(level) > radix) {
    const Domain domain = nearness.smallest_shared(level);
    std::vector<int> leaders;
    for (auto start = level.begin(); start != level.end();) {
      const auto end = std::find_if(
          start, level.end(), [&](int member) { return !nearness.share(domain, *start, member); });
      for (Count groups = divide_up(end - start, radix); groups > 0; --groups) {
        const auto next = start + divide_up(end - start, groups);
        tree.add_group({start, next});
        leaders.push_back(*std::exchange(start, next));
      }
    }
    level = std::move(leaders);
  }
  tree.relatives_.insert(tree.relatives_.end(), level.begin(), level.end());
  return tree;
}

BoardTree BoardTree::by_brackets(int rank, int ranks, std::span<const platform::Seat> seats) {
  const Nearness nearness(seats);
  const ReductionTree brackets(ranks);
  BoardTree tree(rank);
  tree.end_ = rank + 1;
  int width = 1;
  while (brackets.leaves() / width > radix) {
    const int wider = next_width(nearness, brackets, width);
    const int first_leaf = brackets.leaf_of(rank) & -wider;
    std::vector<int> group;
    for (int leaf = first_leaf; leaf < first_leaf + wider; leaf += width) {
      group.push_back(brackets.first_rank(leaf));
      if (width == 1 && brackets.is_pair(leaf)) group.push_back(brackets.last_rank(leaf));
    }
    tree.add_group(group);
    if (group.front() == rank) tree.end_ = brackets.first_rank(first_leaf + wider);
    width = wider;
  }
  for (int leaf = 0; leaf < brackets.leaves(); leaf += width) {
    tree.relatives_.push_back(brackets.first_rank(leaf));
  }
  return tree;
}

}  // namespace tutti::collective
