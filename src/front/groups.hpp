#pragma once

#include <span>
#include <vector>

#include "front/entry.hpp"
#include "group/operations.hpp"

namespace tutti::front {

/// The `int[][3]` of the C interface.
using Triplets = std::span<int[3]>;

inline std::vector<group::Range> ranges_of(Triplets triplets) {
  std::vector<group::Range> ranges;
  for (const auto& [first, last, stride] : triplets) ranges.push_back({first, last, stride});
  return ranges;
}

/// Makes a new group belong to the session of the one that it comes from.
inline Ref<const Group> derived(const Group& origin, Ref<const Group> made) {
  if (made->size() > 0 && origin.session() != no_handle) made->set_session(origin.session());
  return made;
}

inline int group_size(Call& /*call*/, const Group& group) { return group.size(); }

inline int group_rank(Call& call, const Group& group) {
  return group.rank_of(call.rank().job().self);
}

template <class Abi>
void group_translate_ranks(Entry<Abi>& /*call*/, const Group& from, std::span<const int> ranks,
                           const Group& to, std::span<int> translated) {
  // All are checked before any is written.
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    const int rank = ranks[index];
    if (rank != Abi::no_process && (rank < 0 || rank >= from.size())) {
      fail(ErrorClass::rank, "ranks1[{}] is {}, but group1 has {} members", index, rank,
           from.size());
    }
  }
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    const int rank = ranks[index] == Abi::no_process ? no_process : ranks[index];
    translated[index] = Abi::to_rank(group::translate_rank(from, rank, to));
  }
}

inline group::Comparison group_compare(Call& /*call*/, const Group& first, const Group& second) {
  return group::compare(first, second);
}

inline Ref<const Group> group_union(Call& /*call*/, const Group& first, const Group& second) {
  return derived(first.size() > 0 ? first : second, group::union_of(first, second));
}

inline Ref<const Group> group_intersection(Call& /*call*/, const Group& first,
                                           const Group& second) {
  return derived(first, group::intersection_of(first, second));
}

inline Ref<const Group> group_difference(Call& /*call*/, const Group& first, const Group& second) {
  return derived(first, group::difference_of(first, second));
}

inline Ref<const Group> group_incl(Call& /*call*/, const Group& group, std::span<const int> ranks) {
  return derived(group, group::include(group, ranks));
}

inline Ref<const Group> group_excl(Call& /*call*/, const Group& group, std::span<const int> ranks) {
  return derived(group, group::exclude(group, ranks));
}

inline Ref<const Group> group_range_incl(Call& /*call*/, const Group& group, Triplets ranges) {
  return derived(group, group::include_ranges(group, ranges_of(ranges)));
}

inline Ref<const Group> group_range_excl(Call& /*call*/, const Group& group, Triplets ranges) {
  return derived(group, group::exclude_ranges(group, ranges_of(ranges)));
}

/// MPI_GROUP_EMPTY may be freed, since any constructor can return it.
inline void group_free(Call& call, const Group& group) {
  if (group.size() > 0) call.free(group, "group");
}

}  // namespace tutti::front
