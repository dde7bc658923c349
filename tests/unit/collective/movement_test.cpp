// The collectives that only move data. Ranks use different layouts for the same words.

#include "unit/collective/world.hpp"

namespace tutti::collective {
namespace {

using enum Algorithm;

/// Word `index` of what one rank has for another.
Word word(int from, int to, Count index) { return mix(mix(from + 1, to + 1), index); }

bool gaps(const World& world, Count words) { return (world.rank + words) % 3 == 0; }

/// Blocks of different sizes, some empty, in reverse order.
struct Ragged {
  Ragged(const World& world, const std::function<Count(int)>& size_of) {
    for (int rank = world.size - 1; rank >= 0; --rank) {
      ranges.insert(ranges.begin(), {static_cast<Count>(cells.size()), size_of(rank)});
      for (Count index = 0; index < size_of(rank); ++index) cells.emplace_back(rank, index);
    }
  }
  template <class Result>
  Result blocks(Words& words) const {
    std::vector<typename Result::Buffer> buffers;
    for (const auto& [first, count] : ranges) buffers.push_back(words.part(first, count));
    return Result::listed(std::move(buffers));
  }
  Count total() const { return static_cast<Count>(cells.size()); }

  std::vector<std::pair<Count, Count>> ranges;
  std::vector<std::pair<int, Count>> cells;  ///< The rank and index of each word.
};

void check_bcast(World& world, Count words) {
  for (const int root : world.roots(words)) {
    const auto value = [&](Count index) { return word(root, 0, index); };
    Words data(world, words, gaps(world, words));
    if (world.rank == root) data.fill(value);
    world.call(Kind::bcast, [&](Peers peers) { return bcast(peers, data.all(), root); });
    EXPECT_TRUE(data.holds(value)) << words << " words from " << root;
  }
}

void check_gather(World& world, Count words) {
  for (const int root : world.roots(words)) {
    const auto own = [&](Count index) { return word(world.rank, root, index); };
    const bool is_root = world.rank == root;
    Words in(world, words, gaps(world, words));
    Words out(world, is_root ? words * world.size : 0, gaps(world, words + 1));
    std::optional<SendBuffer> block = in.fill(own).all();
    if (is_root && (root + words) % 2 == 0) {
      datatype::copy(*std::exchange(block, {}), out.part(root * words, words));
    }
    const auto blocks =
        is_root ? ReceiveBlocks::uniform(out.origin(), words, out.type) : ReceiveBlocks{};
    world.call(Kind::gather, [&](Peers peers) { return gather(peers, block, blocks, root); });
    EXPECT_TRUE(out.holds([&](Count at) { return word(at / words, root, at % words); })) << words;
  }
}

void check_scatter(World& world, Count words) {
  for (const int root : world.roots(words)) {
    const bool is_root = world.rank == root;
    const bool in_place = is_root && (root + words) % 2 == 0;
    Words in(world, is_root ? words * world.size : 0, gaps(world, words + 1));
    Words out(world, in_place ? 0 : words, gaps(world, words));
    in.fill([&](Count at) { return word(root, at / words, at % words); });
    const auto blocks = is_root ? SendBlocks::uniform(in.origin(), words, in.type) : SendBlocks{};
    const auto block = in_place ? std::nullopt : std::optional(out.all());
    world.call(Kind::scatter, [&](Peers peers) { return scatter(peers, blocks, block, root); });
    EXPECT_TRUE(out.holds([&](Count index) { return word(root, world.rank, index); })) << words;
  }
}

void check_allgather(World& world, Count words) {
  Words in(world, words, gaps(world, words));
  Words out(world, words * world.size, gaps(world, words + 1));
  std::optional<SendBuffer> block =
      in.fill([&](Count index) { return word(world.rank, 0, index); }).all();
  if (words % 2 == 0)
    datatype::copy(*std::exchange(block, {}), out.part(world.rank * words, words));
  world.call(Kind::allgather, [&](Peers peers) {
    return allgather(peers, block, ReceiveBlocks::uniform(out.origin(), words, out.type));
  });
  EXPECT_TRUE(out.holds([&](Count at) { return word(at / words, 0, at % words); })) << words;
}

void check_vector_forms(World& world, Count words) {
  const auto size_of = [&](int rank) { return words * (rank % 3); };
  const Ragged ragged(world, size_of);
  const auto own = [&](Count index) { return word(world.rank, 0, index); };
  const auto whole = [&](Count at) {
    return word(ragged.cells[at].first, 0, ragged.cells[at].second);
  };
  const int root = world.roots(2)[0];
  Words mine(world, size_of(world.rank), gaps(world, words));
  Words everywhere(world, ragged.total(), gaps(world, words + 1));
  Words at_root = everywhere;
  Words returned = mine;
  mine.fill(own);
  world.call(Kind::allgatherv, [&](Peers peers) {
    return allgather(peers, mine.all(), ragged.blocks<ReceiveBlocks>(everywhere));
  });
  world.call(Kind::gatherv, [&](Peers peers) {
    return gatherv(peers, mine.all(), ragged.blocks<ReceiveBlocks>(at_root), root);
  });
  world.call(Kind::scatterv, [&](Peers peers) {
    return scatterv(peers, ragged.blocks<SendBlocks>(at_root), returned.all(), root);
  });
  EXPECT_TRUE(everywhere.holds(whole)) << words;
  EXPECT_TRUE(world.rank != root || at_root.holds(whole)) << words;
  EXPECT_TRUE(returned.holds(own)) << words;
}

void check_alltoall(World& world, Count words) {
  for (const bool in_place : {false, true}) {
    Words in(world, words * world.size, gaps(world, words));
    Words out(world, words * world.size, gaps(world, words + 1));
    (in_place ? out : in).fill([&](Count at) { return word(world.rank, at / words, at % words); });
    const auto blocks =
        in_place ? std::nullopt : std::optional(SendBlocks::uniform(in.origin(), words, in.type));
    world.call(Kind::alltoall, [&](Peers peers) {
      return alltoall(peers, blocks, ReceiveBlocks::uniform(out.origin(), words, out.type));
    });
    EXPECT_TRUE(out.holds([&](Count at) { return word(at / words, world.rank, at % words); }))
        << words;
    if (world.size > 17) break;
  }
}

void check_alltoallv(World& world, Count words) {
  const Ragged ragged(world, [&](int rank) { return words * ((rank + world.rank) % 3) / 2; });
  Words in(world, ragged.total(), gaps(world, words));
  Words out(world, ragged.total(), gaps(world, words + 1));
  const bool in_place = words % 2 == 0;
  (in_place ? out : in).fill([&](Count at) {
    return word(world.rank, ragged.cells[at].first, ragged.cells[at].second);
  });
  const auto blocks = in_place ? std::nullopt : std::optional(ragged.blocks<SendBlocks>(in));
  world.call(Kind::alltoallv, [&](Peers peers) {
    return alltoallv(peers, blocks, ragged.blocks<ReceiveBlocks>(out));
  });
  EXPECT_TRUE(out.holds([&](Count at) {
    return word(ragged.cells[at].first, world.rank, ragged.cells[at].second);
  })) << words;
}

TEST(Barrier, LetsNobodyOutBeforeAllAreIn) {
  int inside = 0;
  const auto check = [&](World& world, Count /*words*/) {
    ++inside;
    world.call(Kind::barrier, barrier);
    EXPECT_EQ(inside, world.size);
    world.call(Kind::barrier, barrier);
    --inside;
    world.call(Kind::barrier, barrier);
  };
  sweep(Family::barrier, 1, check);
  on_large_nodes(1, check);
  at_scale(Family::barrier, {dissemination, hierarchical}, 1, check);
}

TEST(Bcast, DeliversTheRootsData) {
  sweep(Family::bcast, 1, check_bcast);
  on_large_nodes(1, check_bcast);
  at_scale(Family::bcast, {tree, knomial, chain, split, doubling, hierarchical}, 300, check_bcast);
  across_hosts(Family::bcast, 120'001, check_bcast);
}

TEST(Gather, OrdersBlocksByRank) {
  sweep(Family::gather, 1, check_gather);
  at_scale(Family::gather, {tree, direct, hierarchical}, 3, check_gather);
}

TEST(Scatter, GivesEachRankItsBlock) {
  sweep(Family::scatter, 1, check_scatter);
  at_scale(Family::scatter, {tree, direct}, 3, check_scatter);
}

TEST(Allgather, OrdersBlocksByRank) {
  sweep(Family::allgather, 2, check_allgather);
  on_large_nodes(2, check_allgather);
  at_scale(Family::allgather, {bruck, doubling}, 1, check_allgather);
  across_hosts(Family::allgather, 2500, check_vector_forms);
}

TEST(VectorForms, TakeBlocksOfAnySizeAndPlace) {
  sweep(Family::allgather, 2, check_vector_forms);
  on_large_nodes(2, check_vector_forms);
}

TEST(Alltoall, Transposes) {
  sweep(Family::alltoall, 2, check_alltoall);
  at_scale(Family::alltoall, {bruck}, 1, check_alltoall);
}

TEST(Alltoallv, TakesBlocksOfAnySizeAndPlace) {
  for (const int ranks : {1, 2, 3, 7, 40}) {
    for (const int per_node : {2, 0}) {
      rig::run({.ranks = ranks, .ranks_per_node = per_node}, [](message::Endpoint& endpoint) {
        World world(endpoint);
        const Count most = 400'000 / world.size / world.size;
        for (const Count words : std::initializer_list<Count>{0, 1, 2, 33, most, most | 1}) {
          check_alltoallv(world, words);
        }
      });
    }
  }
}

// Small posts wrap early in the arena, among large ones that slower ranks have yet to read.
TEST(Board, KeepsPostsOfMixedSizesApartWhileTheRootRunsAhead) {
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    rig::run({.ranks = 3, .seed = seed}, [seed](message::Endpoint& endpoint) {
      World world(endpoint);
      constexpr std::array<Count, 8> lengths{7, 39, 39, 250, 250, 1000, 3000, 20'000};
      for (int call = 0; call < 300; ++call) {
        const auto value = [&](Count index) { return word(call, 0, index); };
        Words data(world, lengths[mix(seed, call) % lengths.size()], false);
        if (world.rank == 0) data.fill(value);
        run(world.channel, Kind::bcast, [&](Peers peers) { return bcast(peers, data.all(), 0); });
        EXPECT_TRUE(data.holds(value)) << "call " << call << ", seed " << seed;
      }
    });
  }
}

TEST(Alltoallv, SendsWhatDoesNotFitInAPost) {
  rig::run({.ranks = 20}, [](message::Endpoint& endpoint) {
    World world(endpoint);
    for (int form = 0; form < 4; ++form) check_alltoallv(world, 4095);
  });
}

TEST(NeighborAlltoall, PairsOppositeDirectionsEvenWithOneNeighbour) {
  for (int ranks = 1; ranks <= 4; ++ranks) {
    rig::run({.ranks = ranks}, [](message::Endpoint& endpoint) {
      World world(endpoint);
      const int left = (world.rank + world.size - 1) % world.size;
      const int right = (world.rank + 1) % world.size;
      const std::vector<int> sides{left, right, no_process, no_process};
      std::vector<int> in{10 * world.rank, 10 * world.rank + 1, 7, 7};
      std::vector<int> out(4, -1);
      world.call(Kind::neighbor_alltoall, [&](Peers peers) {
        return neighbor_alltoall(peers, {sides, sides, true},
                                 SendBlocks::raw(in.data(), sizeof(int)),
                                 ReceiveBlocks::raw(out.data(), sizeof(int)));
      });
      EXPECT_EQ(out, (std::vector{10 * left + 1, 10 * right, -1, -1}));
    });
  }
}

}  // namespace
}  // namespace tutti::collective
