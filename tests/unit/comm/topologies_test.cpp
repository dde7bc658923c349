// Grids, graphs and distributed graphs, on the rig.

#include <algorithm>
#include <array>
#include <climits>
#include <random>

#include "comm/cartesian.hpp"
#include "comm/derivation.hpp"
#include "comm/distributed_graph.hpp"
#include "comm/graph.hpp"
#include "unit/comm/member.hpp"

namespace tutti::comm {
namespace {

Ranks listed(std::span<const int> ranks) { return {ranks.begin(), ranks.end()}; }

/// 2 x 3 x 2, and periodic in the middle.
Ref<Communicator> brick(Member& member) {
  return create_cartesian(*member.world, {Ranks{2, 3, 2}, Ranks{0, 5, 0}}, /*reorder=*/false);
}

TEST(Cartesian, NumbersRanksInRowMajorOrderAndLeavesOutTheRest) {
  on_jobs_of({12, 14}, [](Member& member) {
    const Ref<Communicator> grid = brick(member);
    ASSERT_EQ(!grid, member.rank >= 12);
    if (!grid) return;
    expect_working(*grid, ranks_between(0, 12));

    const Ref<Communicator> copy = dup(*grid, member.handles());
    const Cartesian& cartesian = cartesian_of(*copy);
    Ranks lengths(3);
    Ranks periods(3);
    Ranks own(3);
    cartesian.get(lengths, periods, own);
    EXPECT_EQ(lengths, (Ranks{2, 3, 2}));
    EXPECT_EQ(periods, (Ranks{0, 1, 0}));
    EXPECT_EQ(own, (Ranks{member.rank / 6, member.rank / 2 % 3, member.rank % 2}));
    EXPECT_EQ(cartesian.rank_at(Ranks{own[0], own[1] - 30, own[2]}), member.rank);
    cartesian.coordinates_of(9, own);
    EXPECT_EQ(own, (Ranks{1, 1, 1}));
    EXPECT_EQ(split(*grid, 0, 0)->topology(), nullptr);
  });
}

TEST(Cartesian, ShiftsWrapOrFallOffTheEdge) {
  const auto grid = make_ref<Cartesian>(std::vector<Cartesian::Axis>{{4, false}, {3, true}}, 3);
  const auto shift = [&](int direction, int displacement) {
    const Cartesian::Shift ends = grid->shift(direction, displacement);
    return Ranks{ends.source, ends.destination};
  };
  EXPECT_EQ(shift(0, 2), (Ranks{no_process, 9}));
  EXPECT_EQ(shift(0, 0), (Ranks{3, 3}));
  EXPECT_EQ(shift(0, INT_MAX), (Ranks{no_process, no_process}));
  EXPECT_EQ(shift(1, -7), (Ranks{4, 5}));
  EXPECT_EQ(shift(1, INT_MIN), (Ranks{5, 4}));
  EXPECT_EQ(listed(grid->neighbours().sources), (Ranks{0, 6, 5, 4}));
  EXPECT_TRUE(grid->neighbours().cartesian);

  Ranks room(1);
  EXPECT_REFUSED(grid->shift(2, 1), arg, "direction is 2");
  EXPECT_REFUSED(grid->rank_at(Ranks{4, 0}), arg, "coords[0] is 4");
  EXPECT_REFUSED(grid->coordinates_of(12, room), rank, "rank is 12");
  grid->coordinates_of(11, room);
  EXPECT_EQ(room, Ranks{3});
}

TEST(Cartesian, HasASubgridForEveryChoiceOfDimensions) {
  on_jobs_of({12}, [](Member& member) {
    const Ref<Communicator> grid = brick(member);
    for (int choice = 0; choice < 8; ++choice) {
      const Ranks remain{choice & 1, choice & 2, choice & 4};
      const auto dropped_coordinates = [&](int rank) {
        return Ranks{remain[0] != 0 ? 0 : rank / 6, remain[1] != 0 ? 0 : rank / 2 % 3,
                     remain[2] != 0 ? 0 : rank % 2};
      };
      Ranks expected = ranks_between(0, 12);
      std::erase_if(expected, [&](int rank) {
        return dropped_coordinates(rank) != dropped_coordinates(member.rank);
      });
      const Ref<Communicator> part = create_subgrid(*grid, remain);
      expect_working(*part, expected);
      EXPECT_EQ(cartesian_of(*part).dimensions(), 3 - std::ranges::count(remain, 0));
      for (const Cartesian::Axis& axis : cartesian_of(*part).axes()) {
        EXPECT_EQ(axis.periodic, axis.length == 3);
      }
    }
  });
}

TEST(Cartesian, OfNoDimensionsHasOneRank) {
  on_jobs_of({1, 3}, [](Member& member) {
    const Ref<Communicator> point = create_cartesian(*member.world, {}, /*reorder=*/true);
    ASSERT_EQ(!point, member.rank != 0);
    if (!point) return;
    EXPECT_EQ(cartesian_of(*point).rank_at({}), 0);
    EXPECT_TRUE(point->neighbours().sources.empty());
    expect_working(*create_subgrid(*point, {}), {0});
  });
}

TEST(Graph, KeepsRepeatedEdgesAndLeavesOutRanksBeyondIt) {
  on_jobs_of({3, 5}, [](Member& member) {
    const Ranks index{3, 3, 5};
    const Ranks edges{2, 0, 2, 0, 0};
    const Ref<Communicator> graph = create_graph(*member.world, {index, edges}, /*reorder=*/false);
    EXPECT_FALSE(create_graph(*member.world, {}, /*reorder=*/true));
    ASSERT_EQ(!graph, member.rank >= 3);
    if (!graph) return;
    expect_working(*graph, {0, 1, 2});
    EXPECT_EQ(listed(graph_of(*graph).index()), index);
    const std::array expected{Ranks{2, 0, 2}, Ranks{}, Ranks{0, 0}};
    EXPECT_EQ(listed(graph->neighbours().destinations), expected[member.rank]);
    EXPECT_REFUSED(graph_of(*graph).neighbours_of(3), rank, "rank is 3");
    EXPECT_REFUSED(cartesian_of(*graph), topology, "no Cartesian");
  });
}

TEST(DistributedGraph, KeepsAdjacentEdgesAsTheyAreGiven) {
  on_jobs_of({1, 4}, [](Member& member) {
    const Ranks sources{(member.rank + 1) % member.size, no_process};
    const Ranks destinations{(member.rank + member.size - 1) % member.size};
    const Ranks weights{7, 0};
    AdjacentEdges edges{sources, weights, destinations, std::span(weights).first(1)};
    const Ref<Communicator> weighted =
        create_distributed_graph(*member.world, edges, nullptr, true);
    expect_working(*weighted, ranks_between(0, member.size));
    EXPECT_EQ(listed(weighted->neighbours().sources), sources);
    EXPECT_EQ(listed(weighted->neighbours().destinations), destinations);
    EXPECT_EQ(distributed_graph_of(*weighted).sources().weights, weights);

    edges.source_weights = edges.destination_weights = std::nullopt;
    EXPECT_FALSE(distributed_graph_of(*create_distributed_graph(*weighted, edges, nullptr, false))
                     .weighted());
  });
}

/// The edges that one rank gives: none, or many with repeats and loops.
struct Contribution {
  Contribution(int rank, int size) {
    std::minstd_rand random(rank + 1);
    const auto below = [&](int bound) { return static_cast<int>(random() / 64 % bound); };
    for (int node = 0; node < rank % 4; ++node) {
      sources.push_back(below(size));
      degrees.push_back(below(6));
      for (int edge = 0; edge < degrees.back(); ++edge) {
        edge_sources.push_back(sources.back());
        destinations.push_back(below(size));
        weights.push_back(below(1000));
      }
    }
  }

  Ranks sources;
  Ranks degrees;
  Ranks edge_sources;
  Ranks destinations;
  Ranks weights;
};

TEST(DistributedGraph, DeliversEachEdgeToBothEndsInOneOrder) {
  on_jobs_of({1, 2, 3, 8, 13, 40}, [](Member& member) {
    DistributedGraph::Ends incoming;
    DistributedGraph::Ends outgoing;
    const auto note = [](DistributedGraph::Ends& ends, int rank, int weight) {
      ends.ranks.push_back(rank);
      ends.weights.push_back(weight);
    };
    for (int rank = 0; rank < member.size; ++rank) {
      const Contribution given(rank, member.size);
      for (std::size_t edge = 0; edge < given.weights.size(); ++edge) {
        const int source = given.edge_sources[edge];
        const int destination = given.destinations[edge];
        if (source == member.rank) note(outgoing, destination, given.weights[edge]);
        if (destination == member.rank) note(incoming, source, given.weights[edge]);
      }
    }

    const Contribution own(member.rank, member.size);
    for (const bool weighted : {true, false}) {
      const ContributedEdges edges{own.sources, own.degrees, own.destinations,
                                   weighted ? Weights(own.weights) : std::nullopt};
      const Ref<Communicator> made = create_distributed_graph(*member.world, edges, nullptr, false);
      const DistributedGraph& graph = distributed_graph_of(*made);
      EXPECT_EQ(graph.weighted(), weighted);
      EXPECT_EQ(graph.sources().ranks, incoming.ranks);
      EXPECT_EQ(graph.destinations().ranks, outgoing.ranks);
      EXPECT_EQ(graph.sources().weights, weighted ? incoming.weights : Ranks{});
      EXPECT_EQ(graph.destinations().weights, weighted ? outgoing.weights : Ranks{});
    }
  });
}

int host_of_rank(const Member& member, const Communicator& communicator, int rank) {
  return member.endpoint().platform().bootstrap.host_of(communicator.group().at(rank));
}

/// How many of the neighbours that this rank sends to are on its own host.
int near_neighbours(const Member& member, const Communicator& communicator) {
  const int own = host_of_rank(member, communicator, communicator.rank());
  return static_cast<int>(
      std::ranges::count_if(communicator.neighbours().destinations, [&](int rank) {
        return rank != no_process && host_of_rank(member, communicator, rank) == own;
      }));
}

/// Checks that all ranks hold the same group, and that neighbours hear each other's new ranks.
void expect_connected(Communicator& communicator) {
  expect_working(communicator, members_of(communicator.group()));
  const collective::Neighbours neighbours = communicator.neighbours();
  Ranks heard(neighbours.sources.size(), no_process);
  int own = communicator.rank();
  run(communicator.channel(), collective::Kind::neighbor_allgather, [&](collective::Peers peers) {
    return neighbor_allgather(peers, neighbours, collective::SendBuffer(bytes_of(own)),
                              collective::ReceiveBlocks::raw(heard.data(), sizeof(int)));
  });
  EXPECT_EQ(heard, listed(neighbours.sources));
}

void with_reordering(rig::Job job, const Body& body) {
  job.settings.reorder = true;
  on_rig(job, body);
}

TEST(Reordering, GivesEachHostATileOfAGrid) {
  // The larger group is too large for a table.
  for (const int side : {4, 18}) {
    with_reordering({.ranks = side * side + 4, .ranks_per_node = 4}, [&](Member& member) {
      const Ranks lengths{side, side};
      const Ranks periods{0, 0};
      const Ref<Communicator> grid = create_cartesian(*member.world, {lengths, periods}, true);
      EXPECT_EQ(map_cartesian(*member.world, {lengths, periods}), grid ? grid->rank() : undefined);
      ASSERT_EQ(!grid, member.rank >= side * side);
      if (!grid) return;
      EXPECT_EQ(near_neighbours(member, *grid), 2);
      expect_connected(*grid);
      const Ref<Communicator> row = create_subgrid(*grid, Ranks{0, 1});
      EXPECT_EQ(row->rank(), grid->rank() % side);
      expect_connected(*row);
    });
  }
}

TEST(Reordering, MayLeaveOutTheFirstRanksOfPartOfAJob) {
  with_reordering({.ranks = 8, .hosts = {2, 0, 1, 2, 1, 0, 1, 1}}, [](Member& member) {
    const Ref<Communicator> part = split(*member.world, member.rank == 1 ? undefined : 0, 0);
    if (!part) return;
    const Ref<Communicator> grid = create_cartesian(*part, {Ranks{2, 2}, Ranks{1, 0}}, true);
    ASSERT_EQ(!grid, host_of_rank(member, *part, part->rank()) != 1);
    if (grid) expect_working(*grid, {2, 4, 6, 7});
  });
}

TEST(Reordering, NeedsTheFlagAndTheSettingExceptInAMapCall) {
  for (const bool allowed : {false, true}) {
    rig::Job job{.ranks = 16, .ranks_per_node = 4};
    job.settings.reorder = allowed;
    on_rig(job, [&](Member& member) {
      const Ranks lengths{4, 4};
      const Ranks periods{0, 0};
      EXPECT_EQ(create_cartesian(*member.world, {lengths, periods}, !allowed)->rank(), member.rank);
      EXPECT_FALSE(member.factory.reordering().has_happened);
      // A host's four ranks get a tile of 2x2, whose last cell is five after its first.
      const int place = map_cartesian(*member.world, {lengths, periods});
      const int corner = place - Ranks{0, 1, 4, 5}[member.rank % 4];
      EXPECT_EQ(std::ranges::count(Ranks{0, 2, 8, 10}, corner), 1) << place;
    });
  }
}

TEST(Reordering, PutsTheCliquesOfAGraphOnOneHostEach) {
  with_reordering({.ranks = 9, .ranks_per_node = 3}, [](Member& member) {
    Ranks index;
    Ranks edges;
    for (int node = 0; node < 9; ++node) {
      edges.insert(edges.end(), {(node + 3) % 9, (node + 6) % 9});
      index.push_back(2 * node + 2);
    }
    const Ref<Communicator> graph = create_graph(*member.world, {index, edges}, /*reorder=*/true);
    EXPECT_EQ(map_graph(*member.world, {index, edges}), graph->rank());
    EXPECT_EQ(near_neighbours(member, *graph), 2);
    expect_connected(*graph);
  });
}

/// Vertex v sends much to the opposite one of 10, and little to the next.
void expect_heavy_edges_kept(const Member& member, Communicator& made) {
  const int vertex = made.rank();
  const DistributedGraph::Ends& out = distributed_graph_of(made).destinations();
  EXPECT_EQ(out.ranks, (Ranks{(vertex + 5) % 10, (vertex + 1) % 10}));
  EXPECT_EQ(out.weights, (Ranks{100 + vertex, 1}));
  EXPECT_EQ(host_of_rank(member, made, out.ranks[0]), host_of_rank(member, made, vertex));
  expect_connected(made);
}

TEST(Reordering, FollowsTheWeightsOfADistributedGraphAndMovesItsEdges) {
  for (const std::uint64_t seed : {1, 2, 3}) {
    with_reordering({.ranks = 10, .ranks_per_node = 2, .seed = seed}, [](Member& member) {
      const int vertex = member.rank;
      const Ranks to{(vertex + 5) % 10, (vertex + 1) % 10};
      const Ranks to_weights{100 + vertex, 1};
      const Ranks from{to[0], no_process, (vertex + 9) % 10};
      const Ranks from_weights{100 + to[0], 0, 1};
      const AdjacentEdges adjacent{from, from_weights, to, to_weights};
      expect_heavy_edges_kept(member,
                              *create_distributed_graph(*member.world, adjacent, nullptr, true));
      const Ranks degree{2};
      const ContributedEdges given{std::span(&vertex, 1), degree, to, to_weights};
      expect_heavy_edges_kept(member,
                              *create_distributed_graph(*member.world, given, nullptr, true));
    });
  }
}

TEST(Topology, RefusesBadShapes) {
  on_job(2, [](Member& member) {
    Communicator& world = *member.world;
    const auto grid = [&](const Ranks& lengths) {
      return create_cartesian(world, {lengths, lengths}, /*reorder=*/false);
    };
    EXPECT_REFUSED(grid({2, 0}), dims, "dims[1] is 0");
    EXPECT_REFUSED(grid({2, INT_MAX, INT_MAX, INT_MAX}), arg, "the communicator has 2");
    EXPECT_REFUSED(count_graph_edges(Ranks{2, 1}), arg, "index[1] is 1");
    EXPECT_REFUSED(map_graph(world, {Ranks{0, 0, 0}, {}}), arg, "nnodes is 3");
    EXPECT_REFUSED(map_graph(world, {Ranks{1}, Ranks{1}}), arg, "edges[0] is 1");
    EXPECT_REFUSED(count_contributed_edges(Ranks{1, -1}), arg, "degrees[1] is -1");
    EXPECT_REFUSED(count_contributed_edges(Ranks{1, INT_MAX}), arg, "more edges");

    const auto edge = [&](int destination, int weight) {
      const Ranks one{1};
      const ContributedEdges edges{one, one, {&destination, 1}, std::span(&weight, 1)};
      return create_distributed_graph(world, edges, nullptr, /*reorder=*/false);
    };
    EXPECT_REFUSED(edge(2, 0), rank, "destinations[0] is 2");
    EXPECT_REFUSED(edge(0, -4), arg, "weights[0] is -4");
    EXPECT_REFUSED(world.neighbours(), topology, "no topology");
    EXPECT_REFUSED(graph_of(world), topology, "MPI_Graph_create");
    EXPECT_REFUSED(distributed_graph_of(world), topology, "no distributed graph");
  });
}

}  // namespace
}  // namespace tutti::comm
