// Groups against a plain list of their members.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <climits>
#include <numeric>
#include <random>
#include <vector>

#include "group/operations.hpp"
#include "unit/base/refusal.hpp"

namespace tutti::group {
namespace {

using Model = std::vector<ProcessId>;
using Ranks = std::vector<int>;
using Ranges = std::vector<Range>;

constexpr JobId jobs = 2;
constexpr int job_size = 48;

int pick(int lowest, int highest) {
  return *rc::gen::resize(100, rc::gen::inRange(lowest, highest + 1));
}

int rank_in(const Model& model, ProcessId process) {
  const auto found = std::ranges::find(model, process);
  return found == model.end() ? undefined : static_cast<int>(found - model.begin());
}

/// From no runs to many, so that every form of a group comes up.
Model any_model() {
  Model model;
  for (int runs = pick(0, 1) == 0 ? pick(0, 2) : pick(0, 16); runs > 0; --runs) {
    ProcessId next{static_cast<JobId>(pick(0, jobs - 1)), pick(0, job_size - 1)};
    const int stride = pick(1, 4) * (pick(0, 1) == 0 ? 1 : -1);
    for (int left = pick(1, 20); left > 0 && next.rank >= 0 && next.rank < job_size; --left) {
      if (rank_in(model, next) == undefined) model.push_back(next);
      next.rank += stride;
    }
  }
  return model;
}

Ranks any_distinct_ranks(int size) {
  Ranks ranks(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  std::ranges::shuffle(ranks, std::minstd_rand(pick(1, 1 << 20)));
  ranks.resize(pick(0, size));
  return ranks;
}

Model selected(const Model& model, const Ranks& ranks) {
  Model result;
  for (const int rank : ranks) result.push_back(model[rank]);
  return result;
}

Model filtered(Model model, const Model& other, bool in_other) {
  std::erase_if(model, [&](ProcessId id) { return (rank_in(other, id) != undefined) != in_other; });
  return model;
}

bool matches(const Ref<const Group>& group, const Model& model) {
  if (group->size() != std::ssize(model)) return false;
  for (int rank = 0; rank < group->size(); ++rank) {
    if (group->at(rank) != model[rank]) return false;
  }
  for (JobId job = 0; job <= jobs; ++job) {
    for (int rank = 0; rank <= job_size; ++rank) {
      if (group->rank_of({job, rank}) != rank_in(model, {job, rank})) return false;
    }
  }
  // The compact form depends on the members alone, and not on how the group came about.
  return group->runs() == Group::of(model)->runs();
}

RC_GTEST_PROP(Group, HoldsItsMembersAndSurvivesItsCompactForm, ()) {
  const Model model = any_model();
  RC_ASSERT(matches(Group::of(model), model));
  RC_ASSERT(matches(Group::of(Group::of(model)->runs()), model));
}

RC_GTEST_PROP(Group, IncludesAndExcludesRanks, ()) {
  const Model model = any_model();
  const Ref<const Group> group = Group::of(model);
  const Ranks ranks = any_distinct_ranks(group->size());
  RC_ASSERT(matches(include(*group, ranks), selected(model, ranks)));
  RC_ASSERT(matches(exclude(*group, ranks), filtered(model, selected(model, ranks), false)));
}

RC_GTEST_PROP(Group, IncludesAndExcludesRangesUnlessTheyOverlap, ()) {
  const Model model = any_model();
  RC_PRE(!model.empty());
  const Ref<const Group> group = Group::of(model);
  Ranges ranges(pick(0, 3));
  Ranks ranks;
  for (Range& range : ranges) {
    range = {pick(0, group->size() - 1), pick(0, group->size() - 1), pick(1, 6)};
    if (range.last < range.first) range.stride = -range.stride;
    for (int step = 0; step <= (range.last - range.first) / range.stride; ++step) {
      ranks.push_back(range.first + step * range.stride);
    }
  }
  if (std::ranges::any_of(ranks, [&](int rank) { return std::ranges::count(ranks, rank) > 1; })) {
    RC_ASSERT_THROWS_AS(include_ranges(*group, ranges), Error);
    RC_ASSERT_THROWS_AS(exclude_ranges(*group, ranges), Error);
    return;
  }
  RC_ASSERT(matches(include_ranges(*group, ranges), selected(model, ranks)));
  RC_ASSERT(
      matches(exclude_ranges(*group, ranges), filtered(model, selected(model, ranks), false)));
}

RC_GTEST_PROP(Group, CombinesAsOrderedSets, ()) {
  const Model left = any_model();
  const Model right = any_model();
  const Ref<const Group> first = Group::of(left);
  const Ref<const Group> second = Group::of(right);
  const Model only_right = filtered(right, left, false);
  Model both = left;
  both.insert(both.end(), only_right.begin(), only_right.end());

  RC_ASSERT(matches(union_of(*first, *second), both));
  RC_ASSERT(matches(concatenate(*first, *Group::of(only_right)), both));
  RC_ASSERT(matches(intersection_of(*first, *second), filtered(left, right, true)));
  RC_ASSERT(matches(difference_of(*second, *first), only_right));
  RC_ASSERT(is_subset(*second, *first) == only_right.empty());
  RC_ASSERT(are_disjoint(*first, *second) == (only_right == right));
  for (int rank = 0; rank < first->size(); ++rank) {
    RC_ASSERT(translate_rank(*first, rank, *second) == rank_in(right, left[rank]));
  }
}

RC_GTEST_PROP(Group, ComparesByMembersAndOrder, ()) {
  const Model left = any_model();
  Model right = pick(0, 3) == 0 ? any_model() : left;
  if (pick(0, 1) == 0) std::ranges::reverse(right);
  Comparison expected = Comparison::unequal;
  if (std::ranges::is_permutation(left, right)) expected = Comparison::similar;
  if (left == right) expected = Comparison::identical;
  RC_ASSERT(compare(*Group::of(left), *Group::of(right)) == expected);
}

TEST(Group, FindsEverySubsetAmongSingleRuns) {
  const Ref<const Group> whole = Group::strided(1, 20, 7, -3);
  for (int first = 0; first < 24; ++first) {
    for (int stride = 1; stride < 8; ++stride) {
      for (int count = 0; count < 9; ++count) {
        const Ref<const Group> part = Group::strided(1, first, count, stride);
        EXPECT_EQ(is_subset(*part, *whole), difference_of(*part, *whole)->size() == 0);
      }
    }
  }
}

// A table of these groups would take 16 GiB.
TEST(Group, StaysCompactInTheLargestJob) {
  const Ref<const Group> world = Group::strided(7, 0, INT_MAX);
  const Ref<const Group> reversed = include_ranges(*world, Ranges{{INT_MAX - 1, 0, -2}});
  ASSERT_NE(reversed->single_run(), nullptr);
  EXPECT_EQ(reversed->at(1).rank, INT_MAX - 3);
  EXPECT_EQ(reversed->rank_of({7, 0}), reversed->size() - 1);
  EXPECT_TRUE(is_subset(*reversed, *world));

  const Ref<const Group> holed = exclude(*world, Ranks{1000, 5});
  EXPECT_EQ(holed->runs().size(), 3U);
  EXPECT_EQ(holed->at(INT_MAX - 3).rank, INT_MAX - 1);
  EXPECT_EQ(holed->rank_of({7, 1001}), 999);
}

TEST(Group, DetectsAStrideInAList) {
  const Ref<const Group> group = include(*Group::strided(1, 0, 100), Ranks{90, 60, 30, 0});
  EXPECT_EQ(group->runs(), (std::vector<group::Run>{{1, 90, -30, 4}}));
}

TEST(Group, TakesARangeWhoseBoundIsNotARank) {
  const Ref<const Group> group = Group::strided(1, 0, 4, 2);
  EXPECT_EQ(include_ranges(*group, Ranges{{1, 4, 2}})->size(), 2);
  EXPECT_EQ(include_ranges(*group, Ranges{{3, 3, INT_MIN}})->at(0).rank, 6);
}

TEST(Group, RefusesBadRanks) {
  const Ref<const Group> group = Group::strided(1, 0, 4);
  EXPECT_REFUSED(include(*group, Ranks{0, 4}), rank, "ranks[1] is 4");
  EXPECT_REFUSED(exclude(*group, Ranks{-1}), rank, "ranks[0] is -1");
  EXPECT_REFUSED(include(*group, Ranks{2, 1, 2}), rank, "rank 2 more than once");
  EXPECT_REFUSED(include_ranges(*group, Ranges(1, {0, 3, 0})), arg, "stride 0");
  EXPECT_REFUSED(include_ranges(*group, Ranges(1, {3, 0, 1})), arg, "from 3 to 0");
  EXPECT_REFUSED(exclude_ranges(*group, Ranges(1, {0, 4, 2})), rank, "rank 4");
  EXPECT_REFUSED(exclude_ranges(*group, Ranges(1, {INT_MAX, INT_MIN, INT_MIN})), rank, "ranges[0]");
  EXPECT_REFUSED(translate_rank(*group, 4, *group), rank, "rank 4");
  EXPECT_EQ(translate_rank(*group, no_process, *Group::empty()), no_process);
}

/// A 32x32x16 grid in tiles of 2x2x2, with one axis of tiles interleaved and one mirrored.
Ranks placed_grid() {
  Ranks ranks;
  for (int cell = 0; cell < 16384; ++cell) {
    const int x = cell / 512;
    const int y = cell / 16 % 32;
    const int z = cell % 16;
    const int layer = x < 16 ? x / 2 * 2 : 31 - x / 2 * 2;
    const int row = layer % 2 == 0 ? y / 2 : 15 - y / 2;
    ranks.push_back(((layer * 16 + row) * 8 + z / 2) * 8 + x % 2 * 4 + y % 2 * 2 + z % 2);
  }
  return ranks;
}

void expect_selected(const Ranks& ranks, const Ranks& shape, std::size_t most_bytes) {
  const Selection selection = Selection::of(ranks, shape);
  EXPECT_LE(4 * selection.words().size(), most_bytes);
  const Ref<const Group> whole = Group::strided(1, 40000, 20000, -2);
  const Ref<const Group> group = Group::selected(*whole, Selection(selection.words()));
  ASSERT_EQ(group->size(), std::ssize(ranks));
  for (int rank = 0; rank < group->size(); ++rank) {
    ASSERT_EQ(group->at(rank), whole->at(ranks[rank]));
    if (rank % 61 == 0) {
      ASSERT_EQ(group->rank_of(group->at(rank)), rank);
    }
  }
  EXPECT_EQ(group->rank_of(whole->at(19999)), undefined);
  EXPECT_EQ(group->rank_of({1, 39999}), undefined);
  EXPECT_EQ(group->runs(), include(*whole, ranks)->runs());
}

TEST(Selection, IsSmallIfRegularAndPackedIfNot) {
  Ranks ranks = placed_grid();
  expect_selected(ranks, {32, 32, 16}, 512);
  expect_selected(ranks, {16384}, 2048);
  std::ranges::shuffle(ranks, std::minstd_rand(1));
  expect_selected(ranks, {32, 32, 16}, 16384 * 14 / 8 + 32);
  expect_selected({ranks.begin(), ranks.begin() + 401}, {1, 401}, 800);
  expect_selected({9, 3, 5}, {3}, 32);
  expect_selected({7}, {}, 32);
}

}  // namespace
}  // namespace tutti::group
