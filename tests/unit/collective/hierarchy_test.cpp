// What is particular to collectives across hosts. The sweeps of each operation check the values.

#include <deque>
#include <map>

#include "collective/host_layout.hpp"
#include "unit/collective/world.hpp"

namespace tutti::collective {
namespace {

std::vector<int> hosts_by(int ranks, const std::function<int(int)>& host_of) {
  std::vector<int> hosts(ranks);
  for (int rank = 0; rank < ranks; ++rank) hosts[rank] = host_of(rank);
  return hosts;
}

std::vector<int> blocks_of(std::initializer_list<int> sizes) {
  std::vector<int> hosts;
  for (int host = 0; const int size : sizes) hosts.insert(hosts.end(), size, host++);
  return hosts;
}

std::shared_ptr<const HostLayout> layout_of(const std::vector<int>& hosts) {
  const rig::Cluster cluster(hosts, true);
  return HostLayout::find(*group::Group::strided(rig::job_id, 0, cluster.ranks()),
                          rig::ClusterBootstrap(cluster, 0));
}

TEST(HostLayout, FindsEveryRanksHostAndPlace) {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    const int ranks = 1 + static_cast<int>(seed / 4 % 20);
    const std::vector<int> hosts = arrange(ranks, seed);
    SCOPED_TRACE(testing::PrintToString(hosts));
    const auto layout = layout_of(hosts);
    std::map<int, std::pair<int, int>> seen;  // Each host's number, and its ranks so far.
    for (int rank = 0; rank < ranks; ++rank) {
      auto& [host, size] = seen.try_emplace(hosts[rank], seen.size(), 0).first->second;
      const int place = size++;
      if (!layout) continue;
      EXPECT_EQ(layout->host_of(rank), host);
      EXPECT_EQ(layout->place_of(rank), place);
      EXPECT_EQ(layout->rank_at(host, place), rank);
      EXPECT_EQ(layout->rank_at_position(layout->start(host) + place), rank);
    }
    EXPECT_EQ(layout != nullptr, seen.size() > 1 && std::ssize(seen) < ranks);
    if (!layout) continue;
    std::vector<int> sizes;
    sizes.reserve(seen.size());
    for (const auto& [id, host] : seen) sizes.push_back(host.second);
    EXPECT_EQ(layout->smallest_host(), std::ranges::min(sizes));
    EXPECT_EQ(layout->largest_host(), std::ranges::max(sizes));
  }
}

TEST(HostLayout, HasNoTablesForAGridInEqualTiles) {
  // Tiles of 2x1x3 in a grid of 4x5x6, on hosts in descending order.
  const auto tile_of = [](int rank) { return rank / 60 * 10 + rank / 6 % 5 * 2 + rank % 6 / 3; };
  std::vector<int> hosts = hosts_by(120, [&](int rank) { return 19 - tile_of(rank); });
  const auto layout = layout_of(hosts);
  EXPECT_FALSE(layout->has_tables());
  EXPECT_FALSE(layout->is_consecutive());
  for (int rank = 0; rank < 120; ++rank) {
    const int place = rank / 30 % 2 * 3 + rank % 3;
    EXPECT_EQ(layout->host_of(rank), tile_of(rank));
    EXPECT_EQ(layout->position_of(rank), 6 * tile_of(rank) + place);
    EXPECT_EQ(layout->rank_at(tile_of(rank), place), rank);
  }
  std::swap(hosts[116], hosts[119]);
  EXPECT_TRUE(layout_of(hosts)->has_tables());
}

TEST(HostLayout, HasNoTablesIfItIsRegular) {
  EXPECT_FALSE(layout_of(blocks_of({4, 4, 4, 1}))->has_tables());
  EXPECT_FALSE(layout_of(blocks_of({1, 4, 4, 4}))->has_tables());
  EXPECT_FALSE(layout_of({9, 9, 2, 2, 5, 5})->has_tables());
  EXPECT_FALSE(layout_of({9, 2, 5, 9, 2, 5, 9})->has_tables());
  EXPECT_EQ(layout_of({0, 0, 1, 1, 0, 0, 1, 1})->hosts(), 2);
}

TEST(HostLayout, KnowsWhenHostsAreBranchesOfTheReductionTree) {
  for (const auto& hosts : {blocks_of({4, 4, 4}), blocks_of({2, 2, 2, 2, 2}), blocks_of({4, 3})}) {
    EXPECT_TRUE(layout_of(hosts)->keeps_brackets());
  }
  for (const auto& hosts : {blocks_of({3, 3}), blocks_of({4, 4, 2}), std::vector{0, 1, 0, 1}}) {
    EXPECT_FALSE(layout_of(hosts)->keeps_brackets());
  }
}

TEST(HostLayout, IsSharedByCommunicatorsOfOneGroup) {
  rig::run({.ranks = 4, .ranks_per_node = 2}, [](message::Endpoint& endpoint) {
    World world(endpoint);
    Channel twin(world.services, 8, group::Group::strided(rig::job_id, 0, 4), world.rank);
    EXPECT_NE(twin.layout(), nullptr);
    EXPECT_EQ(twin.layout(), world.channel.layout());
  });
}

TEST(Hierarchy, IsChosenOnlyWhereItPays) {
  const auto chosen = [](const char* setting, const std::vector<int>& hosts, bool commutative) {
    const auto layout = layout_of(hosts);
    return Tuning(setting).choose({Family::allreduce, layout->ranks(), 8, layout.get(),
                                   commutative}) == Algorithm::hierarchical;
  };
  EXPECT_TRUE(chosen("", blocks_of({2, 3, 4}), true));
  EXPECT_FALSE(chosen("", blocks_of({1, 2}), true));
  EXPECT_TRUE(chosen("allreduce=hierarchical", blocks_of({1, 2}), true));
  EXPECT_FALSE(chosen("allreduce=flat", blocks_of({8, 8}), true));
  EXPECT_TRUE(chosen("", blocks_of({8, 8}), false));
  EXPECT_FALSE(chosen("allreduce=hierarchical", blocks_of({3, 3}), false));
}

/// One call with `words` for each rank or pair of ranks, on 5 hosts of 6 ranks, dealt in turn.
rig::Traffic traffic_of(Family family, const char* algorithm, Count words) {
  rig::Job job{.ranks = 30, .hosts = hosts_by(30, [](int rank) { return rank % 5; })};
  job.hosts_share_memory = words > 1;
  job.settings.algorithms = fmt::format("{}={}", name_of(family), algorithm);
  return rig::run(job, [&](message::Endpoint& endpoint) {
    World world(endpoint);
    const Ref<op::Operation> sum = op::make_builtin(op::Builtin::sum);
    const op::Reducer reducer(*sum, *world.dense);
    const bool has_blocks = family != Family::bcast && family != Family::allreduce;
    Words in(world, words * (has_blocks ? world.size : 1), false);
    Words out = in;
    const auto sent = SendBlocks::uniform(in.origin(), words, in.type);
    const auto received = ReceiveBlocks::uniform(out.origin(), words, out.type);
    constexpr int root = 13;
    run(world.channel, Kind::barrier, [&](Peers peers) {
      switch (family) {
        case Family::bcast: return bcast(peers, received[0], root);
        case Family::gather: return gather(peers, sent[0], received, root);
        case Family::scatter: return scatter(peers, sent, received[0], root);
        case Family::allgather: return allgather(peers, sent[0], received);
        case Family::alltoall: return alltoall(peers, sent, received);
        case Family::reduce: return reduce(peers, in.origin(), out.origin(), words, reducer, root);
        case Family::allreduce: return allreduce(peers, in.origin(), out.origin(), words, reducer);
        case Family::reduce_scatter:
          return reduce_scatter_block(peers, in.origin(), out.origin(), words, reducer);
        default: return barrier(peers);
      }
    });
  });
}

TEST(Hierarchy, CutsTheMessagesBetweenHosts) {
  using enum Family;
  for (const Family family : {bcast, gather, scatter, reduce}) {
    EXPECT_EQ(traffic_of(family, "auto", 1).messages, 4) << name_of(family);
  }
  for (const Family family : {barrier, allgather, alltoall, allreduce, reduce_scatter}) {
    EXPECT_LE(4 * traffic_of(family, "auto", 1).messages, traffic_of(family, "flat", 1).messages)
        << name_of(family);
  }
}

TEST(Hierarchy, SendsLongDataIntoEachHostAboutOnce) {
  constexpr Count words = 12'500;
  constexpr Count bytes = words * 8;
  // A split broadcast brings a few parts twice.
  EXPECT_LT(traffic_of(Family::bcast, "auto", words).bytes, 5 * bytes);
  EXPECT_EQ(traffic_of(Family::allreduce, "auto", words).bytes, 2 * 4 * bytes);
  EXPECT_EQ(traffic_of(Family::allgather, "auto", 100).bytes, 4 * 30 * 800);
}

TEST(Hierarchy, UsesABoardInEachHostThatHasOneToSpare) {
  const rig::Job job{.ranks = 7, .hosts = {0, 1, 1, 2, 1, 2, 2}};
  rig::run(job, [&](message::Endpoint& endpoint) {
    World world(endpoint);
    const int host = job.hosts[world.rank];
    const auto keep_busy = [&](Channel& channel) {
      for (int step = 0; step < 40; ++step) run(channel, Kind::barrier, barrier);
    };
    world.call(Kind::barrier, barrier);
    EXPECT_EQ(world.channel.seat() != nullptr, host != 0);

    std::deque<Channel> hoarders;
    const auto last_host = group::Group::of(
        std::array<ProcessId, 3>{{{rig::job_id, 3}, {rig::job_id, 5}, {rig::job_id, 6}}});
    for (int board = 1; host == 2 && board < endpoint.peers().node_memory().boards_per_rank();
         ++board) {
      keep_busy(hoarders.emplace_back(world.services, 8 + 4 * board, last_host,
                                      last_host->rank_of({rig::job_id, world.rank})));
    }
    Channel twin(world.services, 8, world.channel.local().group, world.rank);
    keep_busy(twin);
    EXPECT_EQ(twin.seat() != nullptr, host == 1);
  });
}

TEST(Hierarchy, ServesBothGroupsOfAnIntercommunicator) {
  rig::run({.ranks = 20, .ranks_per_node = 8}, [](message::Endpoint& endpoint) {
    World world(endpoint);
    const int parity = world.rank % 2;
    Channel channel(world.services, 8, group::Group::strided(rig::job_id, parity, 10, 2),
                    world.rank / 2, group::Group::strided(rig::job_id, 1 - parity, 10, 2));
    const Ref<op::Operation> sum = op::make_builtin(op::Builtin::sum);
    for (Word step = 0; step < 80; ++step) {
      const Word in = step + world.rank;
      Word out = 0;
      world.call_on(channel, Kind::allreduce, [&](Peers peers) {
        return allreduce(peers, &in, &out, 1, {*sum, *world.dense});
      });
      EXPECT_EQ(out, 10 * step + (parity == 0 ? 100 : 90));
    }
    EXPECT_NE(channel.seat(), nullptr);
  });
}

}  // namespace
}  // namespace tutti::collective
