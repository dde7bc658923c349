#pragma once

#include <span>

#include "group/group.hpp"

// The standard's operations on groups. They check the ranks that they are given. A result may have
// no members, which the front end shows as MPI_GROUP_EMPTY.

namespace tutti::group {

/// `congruent` is for communicators only.
enum class Comparison { identical, congruent, similar, unequal };

/// A triplet of MPI_Group_range_incl, with the layout of `int[3]`.
struct Range {
  int first = 0;
  int last = 0;
  int stride = 1;
};

Ref<const Group> include(const Group& group, std::span<const int> ranks);
Ref<const Group> exclude(const Group& group, std::span<const int> ranks);
Ref<const Group> include_ranges(const Group& group, std::span<const Range> ranges);
Ref<const Group> exclude_ranges(const Group& group, std::span<const Range> ranges);

Ref<const Group> union_of(const Group& first, const Group& second);
Ref<const Group> intersection_of(const Group& first, const Group& second);
Ref<const Group> difference_of(const Group& first, const Group& second);
/// The members of `first` and then those of `second`, which has none of them.
Ref<const Group> concatenate(const Group& first, const Group& second);

Comparison compare(const Group& first, const Group& second);
bool is_subset(const Group& part, const Group& whole);
bool are_disjoint(const Group& first, const Group& second);

/// The rank in `to` of a rank of `from`, or `undefined`. `no_process` stays what it is.
int translate_rank(const Group& from, int rank, const Group& to);

}  // namespace tutti::group
