// Grids and graphs onto machines: known optima, and properties of random cases.

#include <gtest/gtest.h>

#include <algorithm>
#include <climits>
#include <numeric>
#include <random>
#include <set>

#include "host/partitioner.hpp"
#include "placement/bisection.hpp"
#include "placement/curves.hpp"
#include "placement/recognition.hpp"
#include "placement/search.hpp"
#include "placement/slots.hpp"
#include "placement/suggestion.hpp"

namespace tutti::placement {
namespace {

using machine::Shape;
using Ints = std::vector<int>;
using enum Objective;

constexpr bool open = false;
constexpr bool periodic = true;

Grid grid_of(const Ints& lengths, bool wraps) {
  Grid grid;
  for (const int length : lengths) grid.axes.push_back({length, wraps});
  return grid;
}

Target whole(std::string_view shorthand, int per_node = 1) {
  const Shape shape = Shape::restore(shorthand);
  std::vector<Share> shares;
  for (int host = 0; host < shape.host_count(); ++host) shares.push_back({host, per_node});
  return {shape, shares};
}

Ints numbers_below(int count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// The graph with its vertices renumbered at random, so that the identity is poor.
Graph scrambled(const Graph& graph) {
  Ints names = numbers_below(graph.size());
  std::ranges::shuffle(names, std::minstd_rand(7));
  std::vector<Graph::Edge> edges;
  graph.for_each_edge([&](int from, int to, Weight weight) {
    edges.push_back({names[from], names[to], static_cast<int>(weight)});
  });
  return Graph::of(graph.size(), edges);
}

void expect_sound(const Placement& placement, const Graph& graph, const Target& target,
                  Objective objective) {
  ASSERT_EQ(std::ssize(placement.nodes), graph.size());
  Ints taken(target.size());
  for (const int node : placement.nodes) ASSERT_LE(++taken.at(node), target.capacity(node));
  EXPECT_EQ(placement.score, score(graph, target, placement.nodes));
  const Assignment identity = target.identity(graph.size());
  const auto before = score(graph, target, identity).rank_by(objective);
  EXPECT_TRUE(placement.score.rank_by(objective) < before || placement.nodes == identity);
}

TEST(Score, CountsHopsAndLoadsOnEachKindOfNetwork) {
  const Graph star = Graph::of(4, {{0, 1, 1}, {0, 2, 10}, {3, 0, 60}, {0, 3, 40}, {2, 2, 9}});
  const auto scored = [&](std::string_view shorthand, const Assignment& nodes) {
    return score(star, whole(shorthand, 2), nodes);
  };
  EXPECT_EQ(scored("mesh:5", {0, 0, 1, 4}), (Score{410, 110, 4, 110}));
  EXPECT_EQ(scored("torus:5", {0, 0, 1, 4}), (Score{110, 110, 1, 100}));
  EXPECT_EQ(scored("torus:3x4", {0, 1, 6, 11}), (Score{231, 111, 3, 100}));
  EXPECT_EQ(scored("flat:5", {0, 0, 1, 4}), (Score{110, 110, 1, 110}));
  EXPECT_EQ(scored("fattree:2x2x2", {0, 1, 2, 4}), (Score{531, 111, 5, 111}));
  EXPECT_EQ(scored("dragonfly:2x2x2x2", {0, 2, 4, 8}), (Score{632, 111, 6, 111}));
  // Two edges from different hosts share the one link between the groups.
  EXPECT_EQ(
      busiest_load(Graph::of(4, {{0, 2, 1}, {1, 3, 1}}), whole("dragonfly:2x1x1x2"), {0, 1, 2, 3}),
      2);
  // A machine too large for a table of its links.
  const Target ends(Shape::parse("mesh:4096x4096"), {{0, 2}, {4096 * 3, 2}});
  EXPECT_EQ(score(star, ends, {0, 0, 1, 1}), (Score{330, 110, 3, 110}));
}

int distance_in(const Ints& sides, int from, int to) {
  int distance = 0;
  for (const int side : sides) {
    distance += std::abs(from % side - to % side);
    from /= side;
    to /= side;
  }
  return distance;
}

TEST(Comb, IsAShortestRingOfEveryLength) {
  for (const Ints& sides : {Ints{2, 2}, {2, 5}, {4, 6}, {5, 4}, {7, 5}, {3, 3, 3}, {5, 2, 3}}) {
    for (int length = 3; length <= volume(sides); ++length) {
      for (const bool transposed : {false, true}) {
        const Curve ring = comb(sides, length, transposed);
        ASSERT_EQ(std::ssize(ring), length);
        EXPECT_EQ(std::set(ring.begin(), ring.end()).size(), ring.size());
        EXPECT_LT(std::ranges::max(ring), volume(sides));
        int total = 0;
        for (int step = 0; step < length; ++step) {
          total += distance_in(sides, ring[step], ring[(step + 1) % length]);
        }
        EXPECT_EQ(total, length + length % 2) << spell_sides(sides) << ", length " << length;
      }
    }
  }
}

TEST(Girdle, IsARingOfSingleStepsOnceRoundTheFirstSide) {
  for (const Ints& sides : {Ints{3, 2}, {3, 5}, {5, 4}, {7, 7}, {4, 3}, {5, 3, 3}}) {
    const Ints outermost_first(sides.rbegin(), sides.rend());
    const Target torus = whole("torus:" + spell_sides(outermost_first));
    for (int length = sides[0]; length <= volume(sides); length += 2) {
      const Curve ring = girdle(sides, length);
      ASSERT_EQ(std::ssize(ring), length);
      EXPECT_EQ(std::set(ring.begin(), ring.end()).size(), ring.size());
      EXPECT_EQ(score(grid_of({length}, periodic).graph(), torus, ring).hops, length);
    }
  }
}

struct Known {
  Ints lengths;
  bool wraps;
  const char* machine;
  int per_node;
  Objective objective;
  Weight best;
};

void expect_no_worse(const Known& known) {
  SCOPED_TRACE(spell_sides(known.lengths) + " on " + known.machine);
  const Grid grid = grid_of(known.lengths, known.wraps);
  const Target target = whole(known.machine, known.per_node);
  const Placement placement = place(grid, target, known.objective);
  expect_sound(placement, grid.graph(), target, known.objective);
  EXPECT_LE(placement.score.rank_by(known.objective)[0], known.best);
}

TEST(Grid, ReachesKnownOptima) {
  const std::vector<Known> cases{
      // One hop for each edge.
      {{60}, periodic, "mesh:3x4x5", 1, hops, 60},
      {{22}, periodic, "mesh:5x5", 1, hops, 22},
      {{125}, periodic, "torus:5x5x5", 1, hops, 125},
      {{6, 10, 4}, periodic, "torus:10x4x6", 1, hops, 720},
      {{12, 12}, periodic, "torus:6x6x4", 1, hops, 288},
      {{6, 6}, periodic, "torus:3x3x4", 1, hops, 72},
      {{8, 8}, periodic, "mesh:2x2x2x2x2x2", 1, hops, 128},
      {{4, 1, 4}, open, "mesh:5x5x5", 1, hops, 24},
      {{99}, periodic, "torus:5x5x5", 1, hops, 99},
      {{9}, periodic, "torus:7x7", 1, hops, 9},
      {{7, 11}, periodic, "torus:3x4x5x4", 1, hops, 154},
      // A closed walk in a mesh has even length.
      {{45}, periodic, "mesh:3x3x5", 1, hops, 46},
      // A corner has too few links for all of a rank's neighbours, unless a node holds several.
      {{5, 7}, periodic, "mesh:7x5", 1, longest, 2},
      {{8, 8}, periodic, "mesh:4x4", 4, longest, 1},
      // The bandwidths of these graphs.
      {{5, 12}, open, "mesh:60", 1, longest, 5},
      {{4, 4, 4}, open, "mesh:64", 1, longest, 14},
      {{6, 8, 7}, open, "mesh:336", 1, longest, 38},
      {{7, 7}, periodic, "mesh:49", 1, longest, 13},
      // Each node keeps as many edges as so many cells can.
      {{12, 12, 12}, periodic, "torus:4x4x4", 27, hops, 1728},
      {{24, 24}, periodic, "flat:48", 12, cut, 336},
      {{10, 10}, open, "flat:20", 5, cut, 80},
      {{16, 16}, periodic, "fattree:4x4", 16, hops, 256},
      {{8, 8}, periodic, "torus:4x4x4", 1, load, 1},
      // The same, with tiles that lie both ways.
      {{25, 24}, open, "flat:100", 6, cut, 451},
      {{30, 31}, open, "flat:155", 6, cut, 714},
      {{24, 25}, open, "flat:50", 12, cut, 301},
      {{13, 12}, periodic, "torus:2x13", 6, cut, 130},
      {{6, 7, 8}, open, "flat:28", 12, cut, 302},
  };
  for (const Known& known : cases) expect_no_worse(known);
}

TEST(Grid, KeepsItsFiguresForShapesThatDoNotFit) {
  expect_no_worse({{16, 32}, periodic, "torus:8x8x8", 1, hops, 1088});
  expect_no_worse({{10, 10, 5}, open, "torus:8x8x8", 1, hops, 2150});
}

TEST(Grid, FindsABoxThatCrossesTheSeamOfATorus) {
  std::vector<Share> shares;
  for (const int row : {0, 1, 6, 7}) {
    for (const int column : {2, 3, 4, 5, 6}) shares.push_back({8 * row + column, 1});
  }
  const Target part(Shape::parse("torus:8x8"), shares);
  EXPECT_EQ(place(grid_of({5, 4}, open), part, hops, Effort::constructions).score.hops, 31);
}

TEST(Bisection, DoesAsWellAcrossTheSeamOfATorus) {
  const Grid grid = grid_of({7, 5}, open);
  const Graph graph = grid.graph();
  const auto hops_from = [&](int corner) {
    std::vector<Share> shares;
    for (const int cell : numbers_below(36)) {
      shares.push_back({(corner + cell / 6) % 16 * 16 + (corner + cell % 6) % 16, 1});
    }
    const Target box(Shape::parse("torus:16x16"), shares);
    return score(graph, box, bisect(graph, box, cuts_across(grid))).hops;
  };
  EXPECT_EQ(hops_from(13), hops_from(2));
}

TEST(Bisection, PrefersTheRoomiestBranchOfATree) {
  const Target target(Shape::parse("fattree:3x4"), {{0, 2}, {4, 1}, {8, 1}, {9, 1}, {11, 1}});
  const Graph line = grid_of({3}, open).graph();
  EXPECT_EQ(std::ranges::min(bisect(line, target, cuts_of_graph({}))), 2);
}

TEST(Grid, FillsNodesOfUnequalSize) {
  const Target target(Shape::parse("flat:3"), {{0, 4}, {1, 8}, {2, 4}});
  EXPECT_EQ(place(grid_of({4, 4}, open), target).score.cut, 6);
  EXPECT_EQ(place(grid_of({2, 4}, open), target).nodes, Assignment(8, 1));
}

TEST(Zones, CountAnEdgeBetweenThemAsLongerThanAnyInside) {
  const Graph star = Graph::of(4, {{0, 1, 1}, {0, 2, 10}, {0, 3, 100}});
  const Target target = whole("zones(zones(flat:2,mesh:4),flat:1)");
  EXPECT_EQ(score(star, target, {2, 5, 0, 6}), (Score{3 + 1030 + 20300, 111, 203, 100}));
}

TEST(Zones, AreNotCrossedForTheSakeOfLargerNodes) {
  std::vector<Share> shares;
  for (int host = 0; host < 10; ++host) shares.push_back({host, host < 8 ? 4 : 8});
  const Target target(Shape::restore("zones(flat:8,flat:2)"), shares);
  const Placement placement = place(grid_of({4, 8}, periodic), target);
  EXPECT_LT(std::ranges::max(placement.nodes), 8);
  EXPECT_EQ(placement.score.hops, 32);
}

TEST(Zones, KeepTheShapeOfTheOnlyOneInUse) {
  std::vector<Share> shares;
  for (int host = 5; host < 69; ++host) shares.push_back({host, 8});
  const Target target(Shape::restore("zones(flat:5,torus:4x4x4,flat:2)"), shares);
  EXPECT_EQ(target.shape().shorthand(), "torus:4x4x4");
  EXPECT_EQ(place(grid_of({8, 8, 8}, periodic), target).score, (Score{768, 768, 1, 4}));
}

TEST(Zones, TakeAGridWholeIfOneCanAndElseWithTheLeastCut) {
  const Target unequal = whole("zones(flat:5,torus:4x4x4)");
  EXPECT_EQ(place(grid_of({8, 8}, periodic), unequal).score, (Score{128, 128, 1, 1}));
  // Four edges join the halves, and each of the 48 others takes one hop.
  EXPECT_EQ(place(grid_of({4, 8}, open), whole("zones(2*mesh:2x2x4)")).score.hops, 48 + 4 * 105);
}

TEST(Zones, KeepWholeTilesIfTheCutIsTheObjective) {
  // The best shares for the zones, 5x10, would not divide into tiles of 2x2.
  EXPECT_EQ(place(grid_of({10, 10}, open), whole("zones(2*flat:13)", 4), cut).score.cut, 80);
}

class RandomCase {
 public:
  explicit RandomCase(unsigned seed) : random_(seed) {}

  int between(int lowest, int highest) {
    return lowest + static_cast<int>(random_() % (highest - lowest + 1));
  }

  Shape shape() {
    Shape shape{static_cast<Shape::Kind>(between(0, 5)), {}};
    if (shape.kind == Shape::Kind::zones) {
      for (int zones = between(2, 3); zones > 0; --zones) shape.zones.push_back(this->shape());
      return shape;
    }
    const int axes = shape.kind == Shape::Kind::flat        ? 1
                     : shape.kind == Shape::Kind::dragonfly ? 4
                                                            : between(1, 6);
    for (int axis = 0; axis < axes; ++axis) shape.sides.push_back(between(1, 1 + 8 / axes));
    return shape;
  }

  /// Whole or in part, with equal nodes or not, and in any order. It has at least `slots`.
  Target target(int slots) {
    const Shape shape = this->shape();
    Ints hosts = numbers_below(shape.host_count());
    if (between(0, 2) == 0) std::ranges::shuffle(hosts, random_);
    if (between(0, 1) == 0) hosts.resize(between(1, shape.host_count()));
    const auto fewest = static_cast<int>(divide_up(slots, std::ssize(hosts)));
    const int spread = between(0, 1) * 3;
    std::vector<Share> shares;
    for (const int host : hosts) shares.push_back({host, between(fewest, fewest + spread)});
    return {shape, shares};
  }

  Grid grid() {
    Grid grid;
    for (int axes = between(0, 4), axis = 0; axis < axes; ++axis) {
      grid.axes.push_back({between(1, 1 + 10 / axes), between(0, 1) == 1});
    }
    return grid;
  }

  Graph graph() {
    const int size = between(1, 40);
    const int heaviest = between(0, 1) == 0 ? 3 : INT_MAX - 1;
    std::vector<Graph::Edge> edges(between(0, 2 * size));
    for (Graph::Edge& edge : edges) {
      edge = {between(0, size - 1), between(0, size - 1), between(0, heaviest)};
    }
    return Graph::of(size, edges);
  }

  Objective objective() { return static_cast<Objective>(between(0, 3)); }

 private:
  std::mt19937 random_;
};

TEST(Property, AGridFitsAndIsNeverWorseThanTheIdentity) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    RandomCase random(seed);
    const Grid grid = random.grid();
    const Target target = random.target(grid.cells());
    const Objective objective = random.objective();
    expect_sound(place(grid, target, objective), grid.graph(), target, objective);
  }
}

Partitioner partitioner_of(host::ScotchPartitioner& library) {
  return std::bind_front(&host::ScotchPartitioner::bisect, &library);
}

TEST(Property, AGraphFitsAndIsNeverWorseThanTheIdentityWhateverThePartitionerSays) {
  host::ScotchPartitioner scotch(TUTTI_LIB_DIR);
  host::ScotchPartitioner missing(TUTTI_LIB_DIR "/nowhere");
  const Partitioner nonsense = [](auto, auto, auto, auto, std::span<int> parts) {
    std::ranges::fill(parts, -5);
    return true;
  };
  const std::array partitioners{partitioner_of(scotch), partitioner_of(missing), nonsense};
  for (unsigned seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    RandomCase random(seed);
    const Graph graph = random.graph();
    const Target target = random.target(graph.size());
    const Objective objective = random.objective();
    expect_sound(place(graph, target, partitioners[seed % 3], objective), graph, target, objective);
  }
}

TEST(Property, AGridIsRecognisedInAnyOrderButNotWithAnotherEdge) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    const Graph graph = scrambled(RandomCase(seed).grid().graph());
    if (graph.size() < 5) continue;
    const std::optional<GridInGraph> found = recognise_grid(graph);
    ASSERT_TRUE(found && found->has_true_weights);
    std::vector<Graph::Edge> edges{
        {0, graph.size(), 1}, {1, graph.size(), 1}, {2, graph.size(), 1}};
    graph.for_each_edge([&](int from, int to, Weight) { edges.push_back({from, to, 1}); });
    EXPECT_FALSE(recognise_grid(Graph::of(graph.size() + 1, edges)));
  }
}

TEST(Property, SlotsAreOneToOne) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    RandomCase random(seed);
    const Grid grid = random.grid();
    std::vector<Slot> slots(grid.cells() + random.between(0, 5));
    for (Slot& slot : slots) {
      slot = {random.between(0, 2), random.between(0, 1), random.between(0, 2)};
    }
    const Ints chosen = choose_slots(grid, Shape::parse("torus:3"), slots);
    EXPECT_EQ(std::ssize(std::set(chosen.begin(), chosen.end())), grid.cells()) << seed;
    EXPECT_LT(std::ranges::max(chosen), std::ssize(slots));
  }
}

TEST(Graph, CutsTheLightEdges) {
  const Graph ring = Graph::of(4, {{0, 1, 1}, {1, 2, 50}, {2, 3, 1}, {3, 0, 50}});
  EXPECT_EQ(place(ring, whole("flat:2", 2), {}).score.cut, 2);
}

TEST(Graph, ThatIsAGridIsPlacedAsWellAsTheGrid) {
  const Graph cube = scrambled(grid_of({8, 8, 8}, periodic).graph());
  EXPECT_EQ(place(cube, whole("torus:4x4x4", 8), {}).score.hops, 768);
  const Graph plane = scrambled(grid_of({16, 16}, periodic).graph());
  EXPECT_EQ(place(plane, whole("torus:8x8x4"), {}).score.hops, 512);
}

TEST(Graph, ScotchCutsAMeshWellAndAlwaysAlike) {
  if (TUTTI_HAS_SCOTCH == 0) GTEST_SKIP() << "built without Scotch";
  host::ScotchPartitioner scotch(TUTTI_LIB_DIR);
  Ints parts(4);
  ASSERT_TRUE(
      scotch.bisect(Ints{0, 1, 3, 5, 6}, Ints{2, 2, 3, 0, 1, 1}, Ints(6, 1), Ints(4, 1), parts));
  EXPECT_EQ(parts, (Ints{parts[0], 1 - parts[0], parts[0], 1 - parts[0]}));

  std::vector<Graph::Edge> edges{{0, 17, 1}};  // With this diagonal it is no grid.
  grid_of({16, 16}, open).graph().for_each_edge([&](int from, int to, Weight) {
    edges.push_back({from, to, 1});
  });
  const Graph mesh = scrambled(Graph::of(256, edges));
  const Target target = whole("flat:4", 64);
  const Placement first = place(mesh, target, partitioner_of(scotch));
  EXPECT_LE(first.score.cut, 36);  // Quadrants cut 32, and strips 48.
  EXPECT_EQ(place(mesh, target, partitioner_of(scotch)).nodes, first.nodes);
}

TEST(Slots, StayInOrderWhereNothingIsGained) {
  const Shape flat = Shape::parse("flat:2");
  EXPECT_EQ(choose_slots(grid_of({2, 3}, periodic), flat, std::vector<Slot>(8)), numbers_below(6));
  EXPECT_EQ(choose_slots(grid_of({4}, open), flat, std::vector<Slot>{{1}, {1}, {0}, {0}}),
            numbers_below(4));
}

TEST(Slots, KeepNeighboursOnAHostThenASocketThenACache) {
  std::vector<Slot> slots;
  for (int rank = 0; rank < 16; ++rank) slots.push_back({rank % 2, rank / 2 % 2, rank / 4 % 2});
  const Ints chosen = choose_slots(grid_of({16}, open), Shape::parse("flat:2"), slots);
  Ints crossings(3);
  for (int cell = 1; cell < 16; ++cell) {
    const Slot& from = slots[chosen[cell - 1]];
    const Slot& to = slots[chosen[cell]];
    const int level = from.host != to.host ? 0 : from.socket != to.socket ? 1 : 2;
    if (level < 2 || from.cache != to.cache) ++crossings[level];
  }
  EXPECT_EQ(crossings, (Ints{1, 2, 4}));
}

TEST(Slots, TileTheSocketsAndCachesOfEachHost) {
  // Two hosts, each with two sockets of four caches, which are numbered through the host.
  std::vector<Slot> slots;
  for (int rank = 0; rank < 512; ++rank)
    slots.push_back({rank / 256, rank / 128 % 2, rank / 32 % 8});
  const Grid grid = grid_of({8, 8, 8}, open);
  const Ints chosen = choose_slots(grid, Shape::parse("flat:2"), slots);
  Ints crossings(3);
  grid.graph().for_each_edge([&](int from, int to, Weight) {
    const Slot& one = slots[chosen[from]];
    const Slot& other = slots[chosen[to]];
    if (one.host == other.host && one.cache == other.cache) return;
    ++crossings[one.host != other.host ? 0 : one.socket != other.socket ? 1 : 2];
  });
  EXPECT_EQ(crossings, (Ints{64, 64, 192}));
}

TEST(Suggestion, SuitsTheMachine) {
  const auto suggested = [](int ranks, int dimensions, const Target& target) {
    Ints lengths;
    const Grid grid = suggest_grid(ranks, std::vector(dimensions, periodic), target, hops);
    for (const Grid::Axis& axis : grid.axes) lengths.push_back(axis.length);
    return lengths;
  };
  EXPECT_EQ(suggested(256, 2, whole("flat:16", 16)), (Ints{16, 16}));
  EXPECT_EQ(suggested(512, 3, whole("torus:4x4x4", 8)), (Ints{8, 8, 8}));
  // The squarest grid, 15x14, fits this torus badly.
  EXPECT_EQ(suggested(210, 2, whole("torus:10x21")), (Ints{21, 10}));
  EXPECT_EQ(suggested(7, 2, whole("flat:7")), (Ints{7, 1}));
}

}  // namespace
}  // namespace tutti::placement
