#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <set>

#include "diagnosis/inquest.hpp"
#include "diagnosis/picture.hpp"
#include "diagnosis/stuck.hpp"

namespace tutti::diagnosis {
namespace {

using Ranks = std::vector<int>;
using enum Need::Kind;

Testimony waiting(int rank, const Ranks& peers, Need::Kind kind = receive, bool needs_all = true) {
  Wait wait{"MPI_Recv", "a.c:1", needs_all};
  for (const int peer : peers) wait.needs.push_back({kind, {peer, peer, 0, "W"}});
  return {.rank = rank, .state = Testimony::State::waiting, .job = 7, .waits = {wait}};
}

Testimonies by_rank(const std::vector<Testimony>& testimonies) {
  Testimonies all;
  for (const Testimony& testimony : testimonies)
    all[testimony.rank] = unpacked<Testimony>(packed(testimony));
  return all;
}

Testimony answer(Testimony testimony, std::uint64_t question, Count balance = 0) {
  testimony.question = question;
  testimony.balance = balance;
  return testimony;
}

RC_GTEST_PROP(RankSet, HoldsItsRanksAndNoOthers, ()) {
  const auto chosen = *rc::gen::container<std::set<int>>(rc::gen::inRange(0, 400));
  const RankSet set = RankSet::of(Ranks(chosen.begin(), chosen.end()));
  for (int rank = 0; rank < 410; ++rank) RC_ASSERT(set.contains(rank) == chosen.contains(rank));
}

TEST(RankSet, IsNamedByItsFirstRuns) {
  EXPECT_EQ(name_ranks(Ranks{3}), "rank 3");
  EXPECT_EQ(name_ranks(Ranks{0, 1, 2, 5, 10, 12, 14, 20, 30}),
            "ranks 0-2, 5, 10-14 by 2 and 2 more");
}

RC_GTEST_PROP(Stuck, AreThoseThatRepeatedFreeingLeaves, ()) {
  const int size = *rc::gen::inRange(1, 9);
  Testimonies all;
  std::set<int> stuck;
  for (int rank = 0; rank < size; ++rank) {
    if (*rc::gen::inRange(0, 5) == 0) continue;
    const auto peers = *rc::gen::container<Ranks>(*rc::gen::inRange<std::size_t>(1, 4),
                                                  rc::gen::inRange(-1, size));
    all[rank] = waiting(rank, peers, receive, *rc::gen::arbitrary<bool>());
    stuck.insert(rank);
  }
  const auto can_be_met = [&](const Need& need) {
    return need.address.peer == any_source ? std::ssize(stuck) < size
                                           : !stuck.contains(need.address.peer);
  };
  for (int pass = 0; pass < size; ++pass) {
    for (const auto& [rank, testimony] : all) {
      const Wait& wait = testimony.waits.front();
      const auto met = std::ranges::count_if(wait.needs, can_be_met);
      if (met >= (wait.needs_all ? std::ssize(wait.needs) : 1)) stuck.erase(rank);
    }
  }
  RC_ASSERT(find_stuck(all, size) == Ranks(stuck.begin(), stuck.end()));
}

TEST(Stuck, AFinalizingRankFreesOnlyAnotherAndWaitsForAll) {
  Testimonies all = by_rank({waiting(0, {3}, joint), waiting(1, {0}), waiting(2, {0}, joint)});
  all[0].finalizing = all[2].finalizing = true;
  EXPECT_EQ(find_stuck(all, 4), (Ranks{0, 1, 2}));
  all.erase(1);
  EXPECT_EQ(find_stuck(all, 4), Ranks{});
}

TEST(Stuck, AReactiveRankPassesOnCollectivesButSendsNothingNew) {
  Testimonies all = by_rank({waiting(0, {1}), waiting(1, {0}, joint)});
  EXPECT_EQ(find_stuck(all, 3), (Ranks{0, 1}));
  all[0].reactive = true;
  EXPECT_EQ(find_stuck(all, 3), Ranks{});
  EXPECT_EQ(find_stuck(all, 2), (Ranks{0, 1}));
  all[0].meets_jobs = true;
  EXPECT_EQ(find_stuck(all, 2), Ranks{});
}

TEST(Stuck, AWildcardLooksOnlyAtItsCommunicator) {
  Testimonies all = by_rank({waiting(0, {any_source}), waiting(1, {0})});
  EXPECT_EQ(find_stuck(all, 3), Ranks{});
  all[0].waits[0].needs[0].sources = RankSet::of(Ranks{0, 1});
  EXPECT_EQ(find_stuck(all, 3), (Ranks{0, 1}));
}

TEST(Stuck, NobodyIsWhileARankMayWakeOrIsInAnotherProgram) {
  Testimonies all = by_rank({waiting(0, {1}), waiting(1, {0})});
  all[1].may_wake = true;
  EXPECT_EQ(find_stuck(all, 2), Ranks{});
  all[1].may_wake = false;
  all[1].job = 8;
  EXPECT_EQ(find_stuck(all, 2), Ranks{});
}

class InquestOfTwo : public testing::Test {
 protected:
  void SetUp() override {
    inquest.hear(first);
    inquest.hear(second);
    ASSERT_TRUE(inquest.suspect(1));
  }

  Testimony first = waiting(0, {1});
  Testimony second = waiting(1, {0});
  Inquest inquest{2};
};

TEST_F(InquestOfTwo, IsCertainOnlyWhenBothHaveAnswered) {
  inquest.hear(answer(first, 1, 5));
  inquest.hear(answer(first, 1, 5));
  EXPECT_FALSE(inquest.is_certain());
  inquest.hear(answer(second, 1, -5));
  EXPECT_TRUE(inquest.is_certain());
}

TEST_F(InquestOfTwo, StartsAgainIfAPacketIsUnderWay) {
  inquest.hear(answer(first, 1, 5));
  inquest.hear(answer(second, 1, -4));
  EXPECT_FALSE(inquest.is_certain());
  EXPECT_TRUE(inquest.suspect(2));
}

TEST_F(InquestOfTwo, StartsAgainIfARankHasMoved) {
  ++first.epoch;
  inquest.hear(answer(first, 1));
  inquest.hear(answer(second, 1));
  EXPECT_FALSE(inquest.is_certain());
  EXPECT_TRUE(inquest.suspect(2));
}

TEST_F(InquestOfTwo, ForgetsASilentRankUntilItSpeaks) {
  inquest.hear(answer(first, 1));
  inquest.give_up();
  EXPECT_FALSE(inquest.suspect(2));
  inquest.hear(answer(second, 1));
  EXPECT_TRUE(inquest.suspect(3));
}

TEST_F(InquestOfTwo, KeepsARankThatAnsweredALaterQuestionInstead) {
  inquest.hear(answer(first, 2));
  inquest.give_up();
  EXPECT_TRUE(inquest.suspect(3));
}

TEST(Picture, FoldsARingAndKeepsTheOddRank) {
  Testimonies all;
  for (int rank = 0; rank < 4096; ++rank) all[rank] = waiting(rank, {(rank + 1) % 4096});
  all[4095].waits[0].call = "MPI_Probe";
  EXPECT_EQ(describe_deadlock(all, 4096),
            "deadlock: no rank can continue\n"
            "  ranks 0-4094  wait in MPI_Recv from rank+1, tag 0, on W      a.c:1\n"
            "  rank 4095     waits in MPI_Probe from rank 0, tag 0, on W    a.c:1\n"
            "  The cycle: rank 0 -> 1 -> 2 -> 3 -> 4 -> 5 -> 6 -> ... -> 4095 -> 0 (4096 ranks)");
}

TEST(Picture, FitsAScreenWithNoPatternAndHoldsNoControlCharacter) {
  Testimonies all;
  for (int rank = 0; rank < 4096; ++rank) {
    all[rank] = waiting(rank, {0});
    all[rank].waits[0].needs[0].address = {0, 0, rank, "\033[2J\n"};
  }
  all[2000].waits[0].call = "MPI_Probe";
  const std::string picture = describe_job(all, 4096);
  EXPECT_LE(std::ranges::count(picture, '\n'), 20);
  EXPECT_NE(picture.find("waits in MPI_Probe from rank 0, tag 2000, on ?[2J?"), std::string::npos);
}

}  // namespace
}  // namespace tutti::diagnosis
