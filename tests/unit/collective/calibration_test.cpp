// How real jobs measure their network, and what may follow from the figures.

#include <numeric>
#include <set>

#include "collective/host_layout.hpp"
#include "collective/planner.hpp"
#include "unit/collective/world.hpp"

namespace tutti::collective {
namespace {

constexpr int calls_to_calibrate = 32;

/// Of a network without noise, which reduces 16 bytes in a nanosecond.
Timings timings_of(Count message, Count send, Count per_kibibyte, Count handshake) {
  Timings timings;
  timings.least = {send,
                   message,
                   message + 64 * per_kibibyte,
                   message + 64 * per_kibibyte + handshake,
                   message + 256 * per_kibibyte + handshake,
                   segment_bytes / 16};
  timings.measurements = 1;
  return timings;
}

LinkCosts any_costs(Word seed) {
  Timings timings;
  for (Word figure = 0; Count & time : timings.least) {
    const Word draw = mix(seed, ++figure);
    time = static_cast<Count>(draw >> 1 >> (seed % 2 == 0 ? 38 + draw % 16 : draw % 64));
  }
  return costs_from(timings);
}

std::shared_ptr<const HostLayout> arranged_layout(int ranks, Word seed) {
  const rig::Cluster cluster(arrange(ranks, seed), true);
  return HostLayout::find(*group::Group::strided(rig::job_id, 0, ranks),
                          rig::ClusterBootstrap(cluster, 0));
}

void for_layouts(const std::function<void(World&)>& check) {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    rig::Job job{.ranks = 2 + static_cast<int>(seed % 11), .seed = seed};
    job.hosts = arrange(job.ranks, seed);
    if (seed % 3 == 0) std::iota(job.hosts.begin(), job.hosts.end(), 0);
    job.hosts[0] = 100;
    job.hosts_share_memory = seed % 5 != 0;
    SCOPED_TRACE(job.describe());
    rig::run(job, [&](message::Endpoint& endpoint) {
      World world(endpoint);
      check(world);
    });
  }
}

void use_often(Channel& channel) {
  for (int call = 0; call < calls_to_calibrate; ++call) run(channel, Kind::barrier, barrier);
}

TEST(LinkCosts, AreInBytesAndInCoarseSteps) {
  const LinkCosts ethernet{32 * kibibyte, 4 * kibibyte, 64 * kibibyte, 8};
  EXPECT_EQ(costs_from(timings_of(25'000, 3'000, 800, 50'000)), ethernet);
  EXPECT_EQ(costs_from(timings_of(28'000, 2'700, 750, 41'000)), ethernet);
  const LinkCosts loopback{32 * kibibyte, 12 * kibibyte, 0, 32};
  EXPECT_EQ(costs_from(timings_of(5'500, 4'000, 170, 900)), loopback);
}

// The sanitizers look for overflows here.
TEST(LinkCosts, GiveAChoiceWhateverTheClockSaid) {
  const Tuning tuning("");
  for (Word seed = 0; seed < 3000; ++seed) {
    const LinkCosts costs = any_costs(seed);
    ASSERT_LT(2 * costs.per_message, costs.message);
    const auto family = static_cast<Family>(seed / 2 % family_count);
    const Algorithm choice = tuning.choose({.family = family,
                                            .ranks = 2 << seed % 19,
                                            .bytes = Count{1} << seed % 63,
                                            .rails = 1,
                                            .measured = &costs});
    ASSERT_EQ(std::ranges::count(algorithms_of(family), choice), 1);
  }
}

TEST(LinkCosts, MoveTheThresholdsOfFewRanksBetweenHostsOnly) {
  const LinkCosts loopback = costs_from(timings_of(5'500, 4'000, 170, 0));
  const auto choice = [&, tuning = Tuning("")](Count bytes, int rails) {
    return tuning.choose({.family = Family::allreduce,
                          .ranks = 2,
                          .bytes = bytes,
                          .rails = rails,
                          .measured = &loopback});
  };
  EXPECT_EQ(choice(100 * kibibyte, 0), Algorithm::halving);
  EXPECT_EQ(choice(100 * kibibyte, 1), Algorithm::doubling);
  EXPECT_EQ(choice(mebibyte, 1), Algorithm::split);
}

TEST(LinkCosts, NeverDecideTheBrackets) {
  const Tuning tuning("");
  std::set<Algorithm> scans;
  for (Word seed = 0; seed < 400; ++seed) {
    const int ranks = 2 + static_cast<int>(mix(seed, 7) % 60);
    const auto layout = arranged_layout(ranks, seed);
    const LinkCosts costs = any_costs(seed);
    for (Count bytes = 8; bytes < 256 * mebibyte; bytes *= 3) {
      for (const Family family : {Family::scan, Family::reduce, Family::allreduce}) {
        if (family != Family::scan && layout && layout->keeps_brackets()) continue;
        const Algorithm odd = family == Family::scan ? Algorithm::chain : Algorithm::hierarchical;
        Problem problem{family, ranks, bytes, layout.get(), true, layout ? 0 : 1};
        const Algorithm before = tuning.choose(problem);
        problem.measured = &costs;
        const Algorithm after = tuning.choose(problem);
        ASSERT_EQ(before == odd, after == odd) << seed << ", " << bytes;
        if (family == Family::scan) scans.insert(after);
      }
    }
  }
  EXPECT_EQ(scans, (std::set{Algorithm::direct, Algorithm::doubling, Algorithm::chain}));
}

// A root may send less than the others have room for.
TEST(LinkCosts, LeaveAllShortBroadcastsOneTree) {
  const Tuning tuning("");
  for (Word seed = 0; seed < 400; ++seed) {
    const int ranks = 2 + static_cast<int>(mix(seed, 7) % 200);
    const auto layout = arranged_layout(ranks, seed);
    const LinkCosts costs = any_costs(seed);
    std::set<Algorithm> chosen;
    for (Count bytes = 0; bytes < 32 * kibibyte; bytes = 2 * bytes + 1) {
      Problem problem{Family::bcast, ranks, bytes, seed % 3 == 0 ? nullptr : layout.get()};
      problem.rails = problem.layout == nullptr ? 1 : 0;
      problem.measured = &costs;
      chosen.insert(tuning.choose(problem));
      ASSERT_FALSE(tuning.goes_host_by_host(problem));
    }
    ASSERT_EQ(chosen.size(), 1) << seed;
    ASSERT_LE(*chosen.begin(), Algorithm::knomial);
  }
}

TEST(Calibrating, GivesAllRanksTheSameCostsAndMeasuresOnce) {
  for_layouts([](World& world) {
    EXPECT_EQ(world.channel.measured_costs(), nullptr);
    use_often(world.channel);
    ASSERT_NE(world.channel.measured_costs(), nullptr);
    const Timings own = world.services.timings;
    EXPECT_EQ(std::ranges::count(own.least, Timings::unknown), 0);
    Timings first = own;
    run(world.channel, Kind::bcast,
        [&](Peers peers) { return bcast(peers, ReceiveBuffer::raw(&first, sizeof first), 0); });
    EXPECT_EQ(own.least, first.least);

    if (world.rank > 0) world.services.timings = {};
    Channel later(world.services, 8, world.channel.local().group, world.rank);
    use_often(later);
    EXPECT_EQ(world.services.timings.least, own.least);
    ASSERT_NE(later.measured_costs(), nullptr);
    EXPECT_EQ(*later.measured_costs(), *world.channel.measured_costs());
  });
}

TEST(Calibrating, MeasuresASecondTimeButNoThird) {
  rig::run({.ranks = 2, .ranks_per_node = 1}, [](message::Endpoint& endpoint) {
    World world(endpoint);
    const Timings disturbed = timings_of(70'000'000, 8'000'000, 300'000, 0);
    world.services.timings = disturbed;
    use_often(world.channel);
    const LinkCosts* const first = world.channel.measured_costs();
    EXPECT_EQ(*first, costs_from(disturbed));
    const Ref<CollectiveRequest> request = prepare(world.channel, Kind::barrier, [&](Peers peers) {
      EXPECT_EQ(peers.problem(Family::barrier, 0).measured, first);
      return barrier(peers);
    });
    for (int round = 0; round < 150; ++round) use_often(world.channel);
    EXPECT_EQ(world.services.timings.measurements, 2);
    EXPECT_LT(world.services.timings.least, disturbed.least);
    EXPECT_EQ(*world.channel.measured_costs(), costs_from(world.services.timings));
    request->start();
    endpoint.wait(*request);
  });
}

TEST(Calibrating, IsLeftOutOnOneHost) {
  rig::run({.ranks = 3}, [](message::Endpoint& endpoint) {
    World world(endpoint);
    use_often(world.channel);
    EXPECT_EQ(world.channel.measured_costs(), nullptr);
  });
}

TEST(Calibrating, LetsTheRootOfBroadcastsRunAhead) {
  rig::run({.ranks = 2, .ranks_per_node = 1}, [](message::Endpoint& endpoint) {
    World world(endpoint);
    const message::Route other{{rig::job_id, 1 - world.rank}, {100, 0, 0}};
    if (world.rank == 1) endpoint.wait(*endpoint.start_receive(other, {}));
    for (int call = 0; call < 2 * calls_to_calibrate; ++call) {
      run(world.channel, Kind::bcast, [](Peers peers) { return bcast(peers, {}, 0); });
    }
    if (world.rank == 0) endpoint.send(other, {}, message::SendMode::synchronous);
    run(world.channel, Kind::barrier, barrier);
    EXPECT_NE(world.channel.measured_costs(), nullptr);
  });
}

// These sums go in parts without the costs, and by doubling with them.
TEST(Calibrating, LeavesAloneTheOperationsThatStraddleIt) {
  for_layouts([](World& world) {
    constexpr Count words = 6000;
    world.services.timings = timings_of(100'000, 1'000, 100, 0);
    const Ref<op::Operation> sum = op::make_builtin(op::Builtin::sum);
    const op::Reducer reducer(*sum, *world.dense);
    const std::vector<Word> ones(words, 1);
    std::vector<std::vector<Word>> sums(4, std::vector<Word>(words));
    std::vector<Ref<CollectiveRequest>> requests;
    const auto begin_both_forms = [&](bool has_costs) {
      for (const bool is_persistent : {false, true}) {
        const Body body = [&, has_costs, out = sums[requests.size()].data()](Peers peers) {
          EXPECT_EQ(peers.problem(Family::allreduce, 0).measured != nullptr, has_costs);
          return allreduce(peers, ones.data(), out, words, reducer);
        };
        requests.push_back(is_persistent ? prepare(world.channel, Kind::allreduce, body)
                                         : start(world.channel, Kind::allreduce, body));
      }
    };
    if (world.rank == 1) begin_both_forms(false);
    use_often(world.channel);
    if (world.rank != 1) begin_both_forms(false);
    begin_both_forms(true);
    for (const Ref<CollectiveRequest>& request : requests) {
      if (request->persistent()) request->start();
      world.endpoint.wait(*request);
    }
    for (const std::vector<Word>& result : sums) {
      EXPECT_EQ(std::ranges::count(result, static_cast<Word>(world.size)), words);
    }
  });
}

}  // namespace
}  // namespace tutti::collective
