// What holds for all collectives: forms, boards, intercommunicators and misuse.

#include <deque>

#include "unit/collective/world.hpp"

namespace tutti::collective {
namespace {

/// An allreduce of each rank's `term`, which checks itself.
struct Sum {
  Sum(const World& world, Word term)
      : operation(op::make_builtin(op::Builtin::sum)),
        reducer(*operation, *world.dense),
        in(term + world.rank),
        wanted(term * world.size + world.size * (world.size - 1) / 2) {}

  Body body() {
    return [this](Peers peers) { return allreduce(peers, &in, &out, 1, reducer); };
  }

  Ref<op::Operation> operation;
  op::Reducer reducer;
  Word in;
  Word out = 0;
  Word wanted;
};

void for_seeds(int ranks, const std::function<void(World&)>& check) {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    rig::Job job{.ranks = ranks, .ranks_per_node = static_cast<int>(seed % 3), .seed = seed};
    if (seed > 12) {
      job.hosts = arrange(ranks, seed);
      job.hosts_share_memory = seed % 3 != 0;
      job.settings.algorithms =
          "barrier=hierarchical,bcast=hierarchical,reduce=hierarchical,allreduce=hierarchical";
    }
    SCOPED_TRACE(job.describe());
    rig::run(job, [&](message::Endpoint& endpoint) {
      World world(endpoint);
      check(world);
    });
  }
}

TEST(Forms, ManyAreInFlightBetweenBlockingOnes) {
  for_seeds(5, [](World& world) {
    std::deque<Sum> sums;
    std::deque<Word> broadcasts;
    std::vector<Ref<CollectiveRequest>> requests;
    for (Word step = 0; step < 150; ++step) {
      const int root = static_cast<int>(step / 50);
      const auto buffer =
          ReceiveBuffer::raw(&broadcasts.emplace_back(world.rank == root ? step : 0), 8);
      requests.push_back(start(world.channel, Kind::bcast,
                               [=](Peers peers) { return bcast(peers, buffer, root); }));
      requests.push_back(
          start(world.channel, Kind::allreduce, sums.emplace_back(world, step).body()));
      if (step % 60 == 59) run(world.channel, Kind::barrier, barrier);
    }
    for (; !requests.empty(); requests.pop_back()) world.endpoint.wait(*requests.back());
    for (Word step = 0; step < 150; ++step) {
      EXPECT_EQ(sums[step].out, sums[step].wanted);
      EXPECT_EQ(broadcasts[step], step);
    }
  });
}

// The late channel agrees on its board while some ranks have started more sums than others.
TEST(Forms, NonblockingOnesMayStartOnEitherSideOfABlockingOne) {
  for_seeds(5, [](World& world) {
    Channel late(world.services, 8, world.channel.local().group, world.rank);
    for (Channel* channel : {&world.channel, &late}) {
      for (Word step = 0; step < 40; ++step) {
        Sum early(world, step);
        Sum blocking(world, 1000 + step);
        Ref<CollectiveRequest> request;
        if (world.rank == static_cast<int>(step % 5)) {
          request = start(*channel, Kind::allreduce, early.body());
        }
        run(*channel, Kind::allreduce, blocking.body());
        if (!request) request = start(*channel, Kind::allreduce, early.body());
        world.endpoint.wait(*request);
        EXPECT_EQ(early.out, early.wanted);
        EXPECT_EQ(blocking.out, blocking.wanted);
      }
    }
  });
}

TEST(Boards, ServeNonblockingOperationsOnceAllRanksHaveThem) {
  rig::run({.ranks = 3}, [](message::Endpoint& endpoint) {
    World world(endpoint);
    const auto has_board = [&](Channel& channel) {
      bool found = false;
      endpoint.wait(*start(channel, Kind::barrier, [&](Peers peers) {
        found = peers.has_board();
        return barrier(peers);
      }));
      return found;
    };
    Channel late(world.services, 8, world.channel.local().group, world.rank);
    EXPECT_TRUE(has_board(world.channel));
    EXPECT_FALSE(has_board(late));
    for (int step = 0; step < 40; ++step) run(late, Kind::barrier, barrier);
    EXPECT_TRUE(has_board(late));
  });
}

TEST(Forms, PersistentOnesStartInAnyOrder) {
  for_seeds(4, [](World& world) {
    std::array sums{Sum(world, 100), Sum(world, 2000)};
    const std::array requests{prepare(world.channel, Kind::allreduce, sums[0].body()),
                              prepare(world.channel, Kind::allreduce, sums[1].body())};
    for (int round = 0; round < 5; ++round) {
      for (int index = 0; index < 2; ++index) requests[(index + world.rank * round) % 2]->start();
      for (int index = 0; index < 2; ++index) {
        world.endpoint.wait(*requests[index]);
        requests[index]->deactivate();
        EXPECT_EQ(sums[index].out, sums[index].wanted + round * world.size);
        ++sums[index].in;
      }
    }
  });
}

TEST(Boards, ARootMayRunFarAheadOfItsReaders) {
  for_seeds(3, [](World& world) {
    for (Count step = 0; step < 200; ++step) {
      const auto value = [&](Count index) { return mix(step, index); };
      Words data(world, step % 5 == 0 ? 9000 : step % 11, false);
      if (world.rank == 1) data.fill(value);
      run(world.channel, Kind::bcast, [&](Peers peers) { return bcast(peers, data.all(), 1); });
      EXPECT_TRUE(data.holds(value));
    }
  });
}

TEST(Boards, GoToCommunicatorsWhileTheyLastAndAreReused) {
  rig::run({.ranks = 3}, [](message::Endpoint& endpoint) {
    World world(endpoint);
    const int boards = endpoint.peers().node_memory().boards_per_rank();
    ContextId context = 4;
    for (int generation = 0; generation < 2; ++generation) {
      std::deque<Channel> channels;
      for (int index = 0; index < boards + 1; ++index) {
        Channel& channel = channels.emplace_back(world.services, context += 4,
                                                 world.channel.local().group, world.rank);
        for (Word step = 0; step < 3; ++step) {
          Sum sum(world, step);
          run(channel, Kind::allreduce, sum.body());
          EXPECT_EQ(sum.out, sum.wanted);
        }
        EXPECT_EQ(channel.seat() != nullptr, index < boards - 1);
      }
      channels.clear();
      run(world.channel, Kind::barrier, barrier);
    }
  });
}

/// Ranks 0 to 2 face ranks 3 and 4.
struct TwoGroups {
  explicit TwoGroups(World& world)
      : low(world.rank < 3),
        rank(low ? world.rank : world.rank - 3),
        remote_first(low ? 3 : 0),
        remote_size(low ? 2 : 3),
        channel(world.services, 8,
                group::Group::strided(rig::job_id, 3 - remote_first, 5 - remote_size), rank,
                group::Group::strided(rig::job_id, remote_first, remote_size)) {}

  /// The root argument that names rank 1 of the low group.
  int root() const { return !low ? 1 : rank == 1 ? root_is_here : no_process; }

  bool low;
  int rank;
  int remote_first;
  int remote_size;
  Channel channel;
};

TEST(Intercommunicators, MoveDataBetweenTheGroups) {
  for_seeds(5, [](World& world) {
    TwoGroups groups(world);
    const auto call = [&](const Body& body) { world.call_on(groups.channel, Kind::gather, body); };
    const Word own = world.rank;
    const SendBuffer in = SendBuffer::raw(&own, 8);
    const auto remote_rank = [&](Count index) { return Word(groups.remote_first + index); };
    Words gathered(world, groups.remote_size, true);
    Words everywhere = gathered;
    Words transposed = gathered;
    const auto blocks = [](Words& words) {
      return ReceiveBlocks::uniform(words.origin(), 1, words.type);
    };
    Word scattered = own;
    Word broadcast = own;
    call(barrier);
    call([&](Peers peers) {
      return bcast(peers, ReceiveBuffer::raw(&broadcast, 8), groups.root());
    });
    call([&](Peers peers) { return gather(peers, in, blocks(gathered), groups.root()); });
    call([&](Peers peers) { return allgather(peers, in, blocks(everywhere)); });
    call([&](Peers peers) {
      return alltoall(peers, SendBlocks::strided(in, 0), blocks(transposed));
    });
    const std::array<Word, 2> gifts{30, 40};
    call([&](Peers peers) {
      return scatter(peers, SendBlocks::raw(gifts.data(), 8), ReceiveBuffer::raw(&scattered, 8),
                     groups.root());
    });
    EXPECT_EQ(broadcast, groups.low ? own : 1);
    EXPECT_EQ(scattered, groups.low ? own : 10 * own);
    EXPECT_EQ(gathered.holds(remote_rank), world.rank == 1);
    EXPECT_TRUE(everywhere.holds(remote_rank));
    EXPECT_TRUE(transposed.holds(remote_rank));
  });
}

TEST(Intercommunicators, ReduceTheOtherGroupsData) {
  for_seeds(5, [](World& world) {
    TwoGroups groups(world);
    const auto call = [&](const Body& body) { world.call_on(groups.channel, Kind::reduce, body); };
    const Sum sum(world, 0);
    const auto theirs = [&](Count at) { return Word(groups.low ? 7 + 200 * at : 3 + 300 * at); };
    Words in(world, 6, false);
    Words at_root = in;
    Words everywhere = in;
    const Count share = groups.low ? 2 : 3;
    Words part(world, share, false);
    in.fill([&](Count at) { return world.rank + 100 * at; });
    call([&](Peers peers) {
      return reduce(peers, in.origin(), at_root.origin(), 6, sum.reducer, groups.root());
    });
    call([&](Peers peers) {
      return allreduce(peers, in.origin(), everywhere.origin(), 6, sum.reducer);
    });
    call([&](Peers peers) {
      return reduce_scatter_block(peers, in.origin(), part.origin(), share, sum.reducer);
    });
    EXPECT_EQ(at_root.holds(theirs), world.rank == 1);
    EXPECT_TRUE(everywhere.holds(theirs));
    EXPECT_TRUE(part.holds([&](Count at) { return theirs(groups.rank * share + at); }));
  });
}

TEST(Misuse, OnlyTooLittleRoomIsAnErrorAndLaterCallsStillWork) {
  for_seeds(2, [](World& world) {
    for (const auto& [words, error] :
         {std::pair{3, ErrorClass::truncate}, {9, ErrorClass::success}}) {
      Words data(world, world.rank == 0 ? 7 : words, false);
      const Ref<CollectiveRequest> request = start(
          world.channel, Kind::bcast, [&](Peers peers) { return bcast(peers, data.all(), 0); });
      world.endpoint.wait(*request);
      EXPECT_EQ(request->status().error, world.rank == 0 ? ErrorClass::success : error);
    }
    Sum sum(world, 5);
    run(world.channel, Kind::allreduce, sum.body());
    EXPECT_EQ(sum.out, sum.wanted);
  });
}

TEST(MisuseDeathTest, RanksInDifferentCallsEndTheJob) {
  const auto disagree = [](message::Endpoint& endpoint) {
    World world(endpoint);
    Sum sum(world, 1);
    world.rank == 0 ? run(world.channel, Kind::barrier, barrier)
                    : run(world.channel, Kind::allreduce, sum.body());
  };
  const char* report = "MPI_Barrier.*MPI_Allreduce|MPI_Allreduce.*MPI_Barrier";
  EXPECT_DEATH(rig::run({.ranks_per_node = 0}, disagree), report);
  EXPECT_DEATH(rig::run({.ranks_per_node = 1}, disagree), report);
}

TEST(MisuseDeathTest, RanksInDifferentNonblockingCallsEndTheJob) {
  const auto disagree = [](message::Endpoint& endpoint) {
    World world(endpoint);
    Sum sum(world, 1);
    endpoint.wait(*(world.rank == 0 ? start(world.channel, Kind::barrier, barrier)
                                    : start(world.channel, Kind::allreduce, sum.body())));
  };
  const char* report = "MPI_Ibarrier.*MPI_Iallreduce|MPI_Iallreduce.*MPI_Ibarrier";
  EXPECT_DEATH(rig::run({.ranks_per_node = 0}, disagree), report);
  EXPECT_DEATH(rig::run({.ranks_per_node = 1}, disagree), report);
}

TEST(MisuseDeathTest, ARankThatSkipsACallDoesNotPairWithAnEarlierOne) {
  const auto skip_one = [](message::Endpoint& endpoint) {
    World world(endpoint);
    Sum sum(world, 1);
    if (world.rank == 0) world.channel.next_tag();
    run(world.channel, Kind::allreduce, sum.body());
  };
  EXPECT_DEATH(rig::run({}, skip_one), "earlier or a later call");
}

TEST(Tuning, ReadsTheSettingAndNamesWhatIsWrongWithIt) {
  const Tuning tuning(" bcast = chain, allreduce=board,");
  EXPECT_EQ(tuning.choose({Family::bcast, 4, 8}), Algorithm::chain);
  EXPECT_FALSE(tuning.allows_board(Family::bcast));
  EXPECT_EQ(tuning.choose({Family::allreduce, 4, 8}), Algorithm::doubling);
  for (const auto& [text, culprit] : {std::pair{"bcats=tree", "bcats"}, {"bcast=ring", "ring"}}) {
    try {
      const Tuning refused(text);
      ADD_FAILURE() << text;
    } catch (const Error& error) {
      EXPECT_NE(std::string(error.what()).find(culprit), std::string::npos);
    }
  }
}

}  // namespace
}  // namespace tutti::collective
