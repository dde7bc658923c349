// Who gets a board and when, how far a rank may run ahead on it, and the trees of large ones.

#include <deque>
#include <set>

#include "collective/board_seat.hpp"
#include "collective/board_tree.hpp"
#include "unit/collective/world.hpp"

namespace tutti::collective {
namespace {

Word tagged(Count step, int from, int to) { return mix(mix(step, from), to); }

/// One of several operations, of any root and length, that checks itself.
void take_random_step(World& world, Channel& channel, Count step, std::uint64_t seed) {
  constexpr std::array<Count, 12> lengths{0, 1, 1, 1, 6, 7, 14, 15, 255, 256, 1100, 3100};
  // Runs of one operation let a rank get ahead.
  const Word draw = mix(seed, step / static_cast<Count>(1 + seed % 3 * 20));
  const Count words = lengths[mix(draw, step % 2) % lengths.size()];
  const int root = static_cast<int>(mix(draw, 2) % world.size);
  const int rank = world.rank;
  Words in(world, words * world.size, false);
  Words out(world, words * world.size, false);
  in.fill([&](Count at) { return tagged(step, rank, static_cast<int>(at / words)) + at % words; });
  const auto sent = SendBlocks::uniform(in.origin(), words, in.type);
  const auto received = ReceiveBlocks::uniform(out.origin(), words, out.type);
  const auto expect_block = [&](int block, Word first) {
    if (words == 0) return;
    EXPECT_EQ(out[block * words], first) << "step " << step;
    EXPECT_EQ(out[(block + 1) * words - 1], first + words - 1) << "step " << step;
  };
  const auto call = [&](Kind kind, const Body& body, const Shortcut& shortcut) {
    seed % 2 == 0 ? world.run_on(channel, kind, body, shortcut)
                  : world.call_on(channel, kind, body, shortcut);
  };
  const std::byte* const from = sent[0].address;
  std::byte* const to = received[0].address;
  const Count bytes = sent[0].bytes;
  const auto expect_all_blocks = [&](int addressee) {
    for (int other = 0; other < world.size; ++other)
      expect_block(other, tagged(step, other, addressee));
  };
  switch (draw % 7) {
    case 0:
      if (rank == root) datatype::copy(sent[0], received[0]);
      call(
          Kind::bcast, [&](Peers peers) { return bcast(peers, received[0], root); },
          [&](Channel& on) { return shortcut::bcast(on, to, bytes, root); });
      return expect_block(0, tagged(step, root, 0));
    case 1:
      call(
          Kind::gather, [&](Peers peers) { return gather(peers, sent[0], received, root); },
          [&](Channel& on) { return shortcut::gather(on, from, to, bytes, root); });
      if (rank == root) expect_all_blocks(0);
      return;
    case 2:
      call(
          Kind::scatter, [&](Peers peers) { return scatter(peers, sent, received[0], root); },
          [&](Channel& on) { return shortcut::scatter(on, from, to, bytes, root); });
      return expect_block(0, tagged(step, root, rank));
    case 3:
      call(
          Kind::allgather, [&](Peers peers) { return allgather(peers, sent[0], received); },
          [&](Channel& on) { return shortcut::allgather(on, from, to, bytes, Kind::allgather); });
      return expect_all_blocks(0);
    case 4:
      call(
          Kind::alltoall, [&](Peers peers) { return alltoall(peers, sent, received); },
          [&](Channel& on) { return shortcut::alltoall(on, from, to, bytes); });
      return expect_all_blocks(rank);
    case 5:
      call(Kind::alltoallv, [&](Peers peers) { return alltoallv(peers, sent, received); }, {});
      return expect_all_blocks(rank);
    default: return call(Kind::barrier, barrier, shortcut::barrier);
  }
}

TEST(Board, KeepsAnyRunOfOperationsApart) {
  for (const int ranks : {2, 3, 18}) {
    for (std::uint64_t seed = 0; seed < 6; ++seed) {
      const rig::Job job{.ranks = ranks, .seed = seed + 6 * ranks};
      SCOPED_TRACE(job.describe());
      rig::run(job, [&](message::Endpoint& endpoint) {
        World world(endpoint);
        for (Count step = 0; step < 2400 / ranks && !testing::Test::HasFailure(); ++step) {
          take_random_step(world, world.channel, step, job.seed);
        }
      });
    }
  }
}

// Ranks are at different stages as the boards come and go, and one's memory may still be read.
TEST(Board, ServesOneCommunicatorAfterAnother) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const rig::Job job{.ranks = 2 + static_cast<int>(seed % 3), .seed = seed};
    SCOPED_TRACE(job.describe());
    rig::run(job, [&](message::Endpoint& endpoint) {
      World world(endpoint);
      const int boards = endpoint.peers().node_memory().boards_per_rank();
      for (int generation = 0; generation < boards + 10; ++generation) {
        Channel channel(world.services, 8 + 4 * generation, world.channel.local().group,
                        world.rank);
        run(channel, Kind::barrier, barrier);
        run(channel, Kind::barrier, barrier);
        ASSERT_NE(channel.seat(), nullptr);
        for (Count step = 0; step < 4; ++step) {
          take_random_step(world, channel, step, mix(seed, generation));
        }
      }
    });
  }
}

TEST(Board, LetsRanksThatOnlyPostRunFarAhead) {
  constexpr Word calls = 200;
  rig::run({.ranks = 4}, [](message::Endpoint& endpoint) {
    World world(endpoint);
    const Ref<op::Operation> sum = op::make_builtin(op::Builtin::sum);
    const op::Reducer reducer(*sum, *world.dense);
    Channel gate(world.services, 8, world.channel.local().group, world.rank);
    // Rank 0 makes all its calls before any other rank makes one.
    if (world.rank != 0) run(gate, Kind::barrier, barrier);
    for (Word call = 0; call < calls; ++call) {
      std::array<Word, 4> all{call, call + 1, call + 2, call + 3};
      const Word own = 10 * call + world.rank;
      Word got = 0;
      const auto one = ReceiveBuffer::raw(&got, 8);
      if (call % 3 == 0) {
        run(world.channel, Kind::scan,
            [&](Peers peers) { return scan(peers, &own, &got, 1, reducer); });
        EXPECT_EQ(got, (own + 10 * call) * (world.rank + 1) / 2);
      } else if (call % 3 == 1) {
        run(world.channel, Kind::scatter,
            [&](Peers peers) { return scatter(peers, SendBlocks::raw(all.data(), 8), one, 0); });
        EXPECT_EQ(got, call + world.rank);
      } else {
        run(world.channel, Kind::gather, [&](Peers peers) {
          return gather(peers, SendBuffer::raw(&own, 8), ReceiveBlocks::raw(all.data(), 8), 3);
        });
        EXPECT_EQ(all[0], world.rank == 3 ? 10 * call : call);
      }
    }
    if (world.rank == 0) run(gate, Kind::barrier, barrier);
  });
}

TEST(Board, GoesToEachPersistentOperationWhileTheyLast) {
  rig::run({.ranks = 3}, [](message::Endpoint& endpoint) {
    World world(endpoint);
    const int boards = endpoint.peers().node_memory().boards_per_rank();
    std::vector<Ref<CollectiveRequest>> requests;
    std::vector<Word> values(boards);
    int on_boards = 0;
    for (int index = 0; index < boards; ++index) {
      requests.push_back(prepare(world.channel, Kind::bcast, [&, index](Peers peers) {
        on_boards += peers.has_board() ? 1 : 0;
        return bcast(peers, ReceiveBuffer::raw(&values[index], 8), index % 3);
      }));
    }
    for (Count round = 0; round < 3; ++round) {
      on_boards = 0;
      for (int step = 0; step < boards; ++step) {
        // One order at first, so that all ranks run out of boards at the same operation.
        const int index = round == 0 || world.rank == 0 ? step : boards - 1 - step;
        values[index] = tagged(round, world.rank, index);
        requests[index]->start();
      }
      for (int index = 0; index < boards; ++index) {
        endpoint.wait(*requests[index]);
        requests[index]->deactivate();
        EXPECT_EQ(values[index], tagged(round, index % 3, index));
      }
      EXPECT_EQ(on_boards, boards - boards / 4 - 1);
    }
  });
}

TEST(Board, FinishesWhatAShortcutHasBegun) {
  for (const int ranks : {2, 3}) {
    rig::run({.ranks = ranks}, [](message::Endpoint& endpoint) {
      World world(endpoint);
      run(world.channel, Kind::barrier, barrier);
      // Rank 0's block takes several rounds, and does not fit in the others' room.
      const Count words = world.rank == 0 ? 70'000 : 1;
      Words all(world, words * world.size, false);
      all[words * world.rank] = 5 + world.rank;
      const auto blocks = ReceiveBlocks::uniform(all.origin(), words, all.type);
      const auto gather_all = [&] {
        run(world.channel, Kind::allgather,
            [&](Peers peers) { return allgather(peers, {}, blocks); });
      };
      EXPECT_FALSE(shortcut::allgather(world.channel, nullptr, blocks[0].address, blocks[0].bytes,
                                       Kind::allgather));
      if (world.rank == 0) {
        gather_all();
      } else {
        EXPECT_THROW(gather_all(), Error);
      }
      EXPECT_EQ(all[words], 6U);
      EXPECT_TRUE(shortcut::barrier(world.channel));
    });
  }
}

/// Edges from `from` to `to`, of which there may be none or several, also to itself.
int edges_between(std::uint64_t seed, int from, int to) {
  return std::max(static_cast<int>(mix(mix(seed, from), to) % 5) - 1, 0);
}

TEST(Board, MatchesTheEdgesOfAnyGraphInOrder) {
  constexpr std::array<Count, 6> lengths{0, 1, 9, 300, 4096, 4097};
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    const rig::Job job{.ranks = 2 + static_cast<int>(seed / 4 * (seed % 4)), .seed = seed};
    SCOPED_TRACE(job.describe());
    rig::run(job, [&](message::Endpoint& endpoint) {
      World world(endpoint);
      for (Count step = 0; step < 7; ++step) {
        std::vector<int> sources{no_process};
        std::vector<int> destinations{no_process};
        std::vector<SendBuffer> sent(1);
        std::vector<ReceiveBuffer> received(1);
        std::deque<Words> given;
        std::deque<std::tuple<Words, Word>> wanted;
        for (int edge = 0; edge < 3; ++edge) {
          for (int other = world.size - 1; other >= 0; --other) {
            if (edge < edges_between(seed, world.rank, other)) {
              const Word first = tagged(3 * step + edge, world.rank, other);
              Words& words = given.emplace_back(world, lengths[first % lengths.size()], edge == 1);
              sent.push_back(words.fill([&](Count at) { return first + at; }).all());
              destinations.push_back(other);
            }
            if (edge < edges_between(seed, other, world.rank)) {
              const Word first = tagged(3 * step + edge, other, world.rank);
              wanted.emplace_back(Words(world, lengths[first % lengths.size()], edge == 2), first);
              received.push_back(std::get<Words>(wanted.back()).all());
              sources.push_back(other);
            }
          }
        }
        world.call(Kind::neighbor_alltoallv, [&](Peers peers) {
          return neighbor_alltoall(peers, {sources, destinations}, SendBlocks::listed(sent),
                                   ReceiveBlocks::listed(received));
        });
        for (const auto& [words, first] : wanted) {
          EXPECT_TRUE(words.holds([start = first](Count at) { return start + at; }));
        }
      }
    });
  }
}

TEST(BoardTree, TellsEveryRankOfOneThatHasAnotherCount) {
  for (const int odd_one : {0, 5, 39}) {
    rig::run({.ranks = 40}, [&](message::Endpoint& endpoint) {
      World world(endpoint);
      const Ref<op::Operation> sum = op::make_builtin(op::Builtin::sum);
      std::vector<Word> vector(9, 1);
      const auto reduce_words = [&](Count count) {
        run(world.channel, Kind::allreduce, [&](Peers peers) {
          return allreduce(peers, vector.data(), vector.data(), count, {*sum, *world.dense});
        });
      };
      EXPECT_THROW(reduce_words(world.rank == odd_one ? 9 : 2), Error);
      vector[0] = 1;
      reduce_words(1);
      EXPECT_EQ(vector[0], 40U);
    });
  }
}

using TreeShape = BoardTree (*)(int, int, std::span<const platform::Seat>);

/// How many ranks have a parent on another cache, and how many on another socket.
std::pair<int, int> far_parents(TreeShape shape, const std::vector<platform::Seat>& seats) {
  const int ranks = static_cast<int>(seats.size());
  std::pair<int, int> far;
  std::multiset<int> reached;
  for (int rank = 0; rank < ranks; ++rank) {
    const BoardTree tree = shape(rank, ranks, seats);
    EXPECT_LE(tree.children_and_top().size(), 40U);
    reached.insert(tree.children().begin(), tree.children().end());
    if (tree.is_at_top()) {
      reached.insert(rank);
      continue;
    }
    far.first += seats[tree.parent()].cache != seats[rank].cache ? 1 : 0;
    far.second += seats[tree.parent()].socket != seats[rank].socket ? 1 : 0;
  }
  EXPECT_EQ(std::ssize(reached), ranks);
  EXPECT_EQ(std::ssize(std::set(reached.begin(), reached.end())), ranks);
  return far;
}

TEST(BoardTree, FollowsCachesAndSockets) {
  const auto seats = [](int ranks, int per_cache, bool in_turn) {
    std::vector<platform::Seat> all;
    for (int rank = 0; rank < ranks; ++rank) {
      const int core = in_turn ? rank % 2 * (ranks / 2) + rank / 2 : rank;
      all.push_back({core / (ranks / 2), core / per_cache});
    }
    return all;
  };
  // All but the leaders of the caches stay in theirs, and those stay in their socket.
  EXPECT_EQ(far_parents(BoardTree::by_caches, seats(144, 6, true)), std::pair(24 - 4, 0));
  EXPECT_EQ(far_parents(BoardTree::by_caches, seats(512, 16, false)), std::pair(32 - 4, 0));
  EXPECT_EQ(far_parents(BoardTree::by_brackets, seats(128, 4, false)), std::pair(32 - 4, 0));
  EXPECT_EQ(far_parents(BoardTree::by_brackets, seats(512, 16, false)), std::pair(32 - 4, 0));
}

}  // namespace
}  // namespace tutti::collective
