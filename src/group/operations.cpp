#include "group/operations.hpp"

#include <algorithm>
#include <vector>

#include "base/error.hpp"

namespace tutti::group {
namespace {

/// Evenly spaced ranks of a group.
struct Slice {
  int first;
  int count;
  int stride = 1;
};

bool has_rank(const Group& group, Count rank) { return 0 <= rank && rank < group.size(); }

void add_slice(Builder& builder, const Group& group, Slice slice) {
  const Run* run = group.single_run();
  if (run != nullptr && slice.count > 1) {
    builder.add(Run{run->job, run->at(slice.first).rank, run->stride * slice.stride, slice.count});
    return;
  }
  for (int index = 0; index < slice.count; ++index) {
    builder.add(group.at(slice.first + index * slice.stride));
  }
}

/// Adds the members of `group` that are in `other`, or those that are not.
void add_filtered(Builder& builder, const Group& group, const Group& other, bool in_other) {
  for (int rank = 0; rank < group.size(); ++rank) {
    if (other.contains(group.at(rank)) == in_other) builder.add(group.at(rank));
  }
}

/// Checks that `ranks` are distinct ranks of the group, and sorts them.
std::vector<int> checked_and_sorted(const Group& group, std::span<const int> ranks,
                                    const char* argument) {
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    if (!has_rank(group, ranks[index])) {
      fail(ErrorClass::rank, "{}[{}] is {}, but the group has {} ranks", argument, index,
           ranks[index], group.size());
    }
  }
  std::vector<int> sorted(ranks.begin(), ranks.end());
  std::ranges::sort(sorted);
  if (const auto twin = std::ranges::adjacent_find(sorted); twin != sorted.end()) {
    fail(ErrorClass::rank, "{} names rank {} more than once", argument, *twin);
  }
  return sorted;
}

Slice checked_slice(const Group& group, Range range, std::size_t index) {
  const Count distance = Count{range.last} - range.first;
  if (range.stride == 0 || distance * range.stride < 0) {
    fail(ErrorClass::arg, "ranges[{}] has stride {}, which does not lead from {} to {}", index,
         range.stride, range.first, range.last);
  }
  // `last` is only a bound, and need not be a rank.
  const Count steps = distance / range.stride;
  for (const Count end : {Count{range.first}, range.first + steps * range.stride}) {
    if (!has_rank(group, end)) {
      fail(ErrorClass::rank, "ranges[{}] names rank {}, but the group has {} ranks", index, end,
           group.size());
    }
  }
  return {range.first, static_cast<int>(steps) + 1, range.stride};
}

std::vector<int> expand(const Group& group, std::span<const Range> ranges) {
  std::vector<int> ranks;
  for (std::size_t index = 0; index < ranges.size(); ++index) {
    const Slice slice = checked_slice(group, ranges[index], index);
    for (int step = 0; step < slice.count; ++step) {
      ranks.push_back(slice.first + step * slice.stride);
    }
    // There is a repeat by now, which the caller will report.
    if (std::ssize(ranks) > group.size()) break;
  }
  return ranks;
}

Ref<const Group> with_ranks(const Group& group, std::span<const int> ranks, const char* argument) {
  checked_and_sorted(group, ranks, argument);
  Builder builder;
  for (const int rank : ranks) builder.add(group.at(rank));
  return builder.finish();
}

Ref<const Group> without_ranks(const Group& group, std::span<const int> ranks,
                               const char* argument) {
  Builder builder;
  int next = 0;
  for (const int excluded : checked_and_sorted(group, ranks, argument)) {
    add_slice(builder, group, {next, excluded - next});
    next = excluded + 1;
  }
  add_slice(builder, group, {next, group.size() - next});
  return builder.finish();
}

bool have_same_order(const Group& first, const Group& second) {
  if (first.single_run() != nullptr && second.single_run() != nullptr) {
    return *first.single_run() == *second.single_run();
  }
  for (int rank = 0; rank < first.size(); ++rank) {
    if (first.at(rank) != second.at(rank)) return false;
  }
  return true;
}

}  // namespace

Ref<const Group> include(const Group& group, std::span<const int> ranks) {
  return with_ranks(group, ranks, "ranks");
}

Ref<const Group> exclude(const Group& group, std::span<const int> ranks) {
  return without_ranks(group, ranks, "ranks");
}

Ref<const Group> include_ranges(const Group& group, std::span<const Range> ranges) {
  if (ranges.size() != 1) return with_ranks(group, expand(group, ranges), "ranges");
  // One range cannot repeat a rank, so it needs no list of them.
  Builder builder;
  add_slice(builder, group, checked_slice(group, ranges.front(), 0));
  return builder.finish();
}

Ref<const Group> exclude_ranges(const Group& group, std::span<const Range> ranges) {
  return without_ranks(group, expand(group, ranges), "ranges");
}

Ref<const Group> union_of(const Group& first, const Group& second) {
  Builder builder;
  add_slice(builder, first, {0, first.size()});
  add_filtered(builder, second, first, /*in_other=*/false);
  return builder.finish();
}

Ref<const Group> intersection_of(const Group& first, const Group& second) {
  Builder builder;
  add_filtered(builder, first, second, /*in_other=*/true);
  return builder.finish();
}

Ref<const Group> difference_of(const Group& first, const Group& second) {
  Builder builder;
  add_filtered(builder, first, second, /*in_other=*/false);
  return builder.finish();
}

Ref<const Group> concatenate(const Group& first, const Group& second) {
  Builder builder;
  add_slice(builder, first, {0, first.size()});
  add_slice(builder, second, {0, second.size()});
  return builder.finish();
}

Comparison compare(const Group& first, const Group& second) {
  if (first.size() != second.size()) return Comparison::unequal;
  if (&first == &second || have_same_order(first, second)) return Comparison::identical;
  return is_subset(first, second) ? Comparison::similar : Comparison::unequal;
}

bool is_subset(const Group& part, const Group& whole) {
  // A run that lies in another has its first step and its end there.
  if (part.size() > 2 && part.single_run() != nullptr && whole.single_run() != nullptr) {
    return whole.contains(part.at(0)) && whole.contains(part.at(1)) &&
           whole.contains(part.at(part.size() - 1));
  }
  for (int rank = 0; rank < part.size(); ++rank) {
    if (!whole.contains(part.at(rank))) return false;
  }
  return true;
}

bool are_disjoint(const Group& first, const Group& second) {
  const Group& smaller = first.size() <= second.size() ? first : second;
  const Group& larger = &smaller == &first ? second : first;
  for (int rank = 0; rank < smaller.size(); ++rank) {
    if (larger.contains(smaller.at(rank))) return false;
  }
  return true;
}

int translate_rank(const Group& from, int rank, const Group& to) {
  if (rank == no_process) return no_process;
  if (!has_rank(from, rank)) {
    fail(ErrorClass::rank, "ranks1 names rank {}, but group1 has {} ranks", rank, from.size());
  }
  return to.rank_of(from.at(rank));
}

}  // namespace tutti::group
