// The rules of the choice. bench/algorithms.py compares its results with the simulator's times.

#include <gtest/gtest.h>

#include <limits>
#include <set>

#include "collective/host_layout.hpp"
#include "collective/planner.hpp"
#include "rig/cluster.hpp"
#include "rig/rig.hpp"

namespace tutti::collective {
namespace {

std::shared_ptr<const HostLayout> in_blocks(int ranks, int width) {
  std::vector<int> hosts(ranks);
  for (int rank = 0; rank < ranks; ++rank) hosts[rank] = rank / width;
  const rig::Cluster cluster(hosts, true);
  return HostLayout::find(*group::Group::strided(rig::job_id, 0, ranks),
                          rig::ClusterBootstrap(cluster, 0));
}

Problem on_hosts(Family family, int ranks, Count bytes) {
  return {.family = family, .ranks = ranks, .bytes = bytes, .rails = 1};
}

/// One switch that never blocks.
CostModel star_with(Count latency, Count per_message = 0) {
  const CostModel::Traffic lone{latency, latency, 100};
  CostModel costs;
  for (auto* table : {&costs.shift, &costs.swap, &costs.rise}) table->fill(lone);
  for (Count children = 0; CostModel::Traffic & level : costs.fan) {
    level = {latency, latency, 100 * ++children};
  }
  costs.pairing = costs.next = costs.any_shift = costs.star = costs.all_pairs = lone;
  costs.per_message = per_message;
  return costs;
}

TEST(Estimate, IsTheTextbookCostOnASwitch) {
  constexpr Count latency = 1000;
  constexpr Count bytes = 1600;
  const auto time = [costs = star_with(latency)](Family family, Algorithm algorithm) {
    return estimate(costs, Crowd::on_a_host_each(16), family, algorithm, bytes);
  };
  EXPECT_EQ(time(Family::barrier, Algorithm::dissemination), 4 * latency);
  EXPECT_EQ(time(Family::gather, Algorithm::tree), 4 * latency + 15 * bytes);
  EXPECT_EQ(time(Family::gather, Algorithm::direct), latency + 15 * bytes);
  EXPECT_EQ(time(Family::allgather, Algorithm::ring), 15 * (latency + bytes));
  EXPECT_EQ(time(Family::allgather, Algorithm::doubling), 4 * latency + 15 * bytes);
  EXPECT_EQ(time(Family::scan, Algorithm::direct), latency + 15 * bytes);
  EXPECT_EQ(time(Family::alltoall, Algorithm::bruck), 4 * (latency + 8 * bytes));
  EXPECT_EQ(time(Family::allreduce, Algorithm::doubling), 4 * (latency + bytes));
  EXPECT_EQ(time(Family::allreduce, Algorithm::halving), 2 * (4 * latency + bytes * 15 / 16));
}

TEST(Choice, KeepsItsThresholdsForFewRanksAndInsideARealHost) {
  const CostModel distant = star_with(mebibyte);
  EXPECT_EQ(Tuning("", false, &distant).choose(on_hosts(Family::allreduce, 8, 16 * kibibyte)),
            Algorithm::halving);
  const Tuning real("");
  EXPECT_EQ(real.choose({Family::allreduce, 64, 16 * kibibyte - 8}), Algorithm::doubling);
  EXPECT_EQ(real.choose({Family::allreduce, 64, 16 * kibibyte}), Algorithm::halving);
  EXPECT_EQ(real.choose({Family::gather, 8, 8}), Algorithm::direct);
  EXPECT_EQ(real.choose({Family::gather, 9, 8}), Algorithm::tree);
}

TEST(Choice, TakesFewerStepsWhereLatencyIsHigh) {
  const Problem problem = on_hosts(Family::allreduce, 1024, 32 * kibibyte);
  const CostModel close = star_with(kibibyte);
  const CostModel distant = star_with(mebibyte);
  EXPECT_EQ(Tuning("", false, &close).choose(problem), Algorithm::halving);
  EXPECT_EQ(Tuning("", false, &distant).choose(problem), Algorithm::doubling);
}

TEST(Choice, SparesARootManyMessagesIfEachCostsIt) {
  const Problem problem = on_hosts(Family::gather, 1024, 8);
  const CostModel free_messages = star_with(16 * kibibyte);
  EXPECT_EQ(Tuning("", false, &free_messages).choose(problem), Algorithm::direct);
  EXPECT_EQ(Tuning("").choose(problem), Algorithm::tree);
  EXPECT_EQ(Tuning("").choose(on_hosts(Family::reduce, 16, 8)), Algorithm::tree);
}

TEST(Choice, WidensATreeWhileLatencyCountsMost) {
  const CostModel costs = star_with(16 * kibibyte);
  const Tuning tuning("", false, &costs);
  EXPECT_EQ(tuning.choose(on_hosts(Family::bcast, 64, 8)), Algorithm::knomial);
  EXPECT_EQ(tuning.choose(on_hosts(Family::bcast, 64, 64 * kibibyte)), Algorithm::doubling);
}

TEST(Choice, KeepsToNeighboursWhereFarRoutesCollide) {
  const Problem problem = on_hosts(Family::allgather, 64, 32 * kibibyte);
  CostModel costs = star_with(32 * kibibyte);
  EXPECT_EQ(Tuning("", false, &costs).choose(problem), Algorithm::doubling);
  costs.shift[5].load_percent = costs.swap[5].load_percent = 800;
  EXPECT_EQ(Tuning("", false, &costs).choose(problem), Algorithm::ring);
}

TEST(Choice, BoundsTheShortMessagesBetweenAllPairs) {
  const CostModel costs = star_with(mebibyte);
  const Tuning tuning("", false, &costs);
  EXPECT_EQ(tuning.choose(on_hosts(Family::reduce_scatter, 512, 4096)), Algorithm::direct);
  EXPECT_EQ(tuning.choose(on_hosts(Family::reduce_scatter, 1024, 8192)), Algorithm::halving);
  EXPECT_EQ(tuning.choose(on_hosts(Family::reduce, 1024, 8)), Algorithm::split);
  EXPECT_EQ(tuning.choose(on_hosts(Family::reduce, 1024, 8192)), Algorithm::tree);
}

/// Whether the reductions are hierarchical, over all three and many sizes.
std::set<bool> hierarchies_of(const HostLayout& layout, bool commutative, bool reproducible) {
  const Tuning tuning("", reproducible);
  std::set<bool> seen;
  for (const Family family : {Family::reduce, Family::allreduce, Family::reduce_scatter}) {
    for (Count bytes = 8; bytes < 1024 * mebibyte; bytes *= 2) {
      seen.insert(tuning.choose({family, layout.ranks(), bytes, &layout, commutative}) ==
                  Algorithm::hierarchical);
    }
  }
  return seen;
}

TEST(Choice, LetsNoSizeDecideTheBrackets) {
  const auto uneven = in_blocks(100, 16);
  EXPECT_EQ(hierarchies_of(*uneven, true, false), std::set{true});
  EXPECT_EQ(hierarchies_of(*uneven, false, false), std::set{false});
  EXPECT_EQ(hierarchies_of(*uneven, true, true), std::set{false});
  EXPECT_EQ(hierarchies_of(*in_blocks(128, 16), false, true), (std::set{false, true}));
}

TEST(Choice, LetsNoNetworkDecideTheBracketsOfAScanThatMustRepeat) {
  const CostModel close = star_with(1);
  Problem problem = on_hosts(Family::scan, 64, mebibyte - 8);
  const Algorithm on_one_host = Tuning("").choose({Family::scan, 64, problem.bytes});
  EXPECT_EQ(Tuning("", false, &close).choose(problem), on_one_host);
  problem.commutative = true;
  EXPECT_EQ(Tuning("", true, &close).choose(problem), on_one_host);
  EXPECT_NE(Tuning("", false, &close).choose(problem), on_one_host);
}

TEST(Choice, SendsAnEmptyBroadcastAsMessages) {
  const CostModel costs = star_with(0);
  const auto layout = in_blocks(12, 6);
  EXPECT_FALSE(Tuning("", false, &costs).goes_host_by_host({Family::bcast, 12, 0, layout.get()}));
}

TEST(Choice, DoesNotDependOnEarlierCalls) {
  const auto layout = in_blocks(64, 8);
  const Tuning used("");
  for (int turn = 0; turn < 2000; ++turn) {
    Problem problem = on_hosts(static_cast<Family>(turn % family_count), 64, Count{8} << turn % 23);
    if (turn % 3 == 0) problem.layout = layout.get();
    if (turn % 3 == 1) problem.rails = 8;
    ASSERT_EQ(used.choose(problem), Tuning("").choose(problem)) << turn;
  }
}

// The sanitizers look for overflows here.
TEST(Choice, IsOneOfTheFamilyAtAnySize) {
  using enum Crowd::Order;
  for (const Crowd& crowd :
       {Crowd::on_a_host_each(2), Crowd::on_a_host_each(1'000'003), Crowd{9, 2, 8, 1, scattered},
        Crowd{35, 5, 7, 7, round_robin}, Crowd{1 << 20, 1 << 12, 256, 256, blocks}}) {
    for (std::size_t index = 0; index < family_count; ++index) {
      const auto family = static_cast<Family>(index);
      for (const Count bytes : {Count{0}, Count{1}, mebibyte, std::numeric_limits<Count>::max()}) {
        const Plan plan = plan_by_estimates({family, Hierarchy::if_faster, crowd, bytes}, nullptr);
        EXPECT_GT(plan.algorithm, Algorithm::automatic);
        EXPECT_NE(plan.algorithm, Algorithm::board);
        EXPECT_EQ(std::ranges::count(algorithms_of(family), plan.algorithm), 1);
        EXPECT_LE(plan.rails, crowd.least_width);
      }
    }
  }
}

}  // namespace
}  // namespace tutti::collective
