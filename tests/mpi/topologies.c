// Cartesian grids, graphs and distributed graphs.

#include "harness.h"

static int topology_of(MPI_Comm comm) {
  int kind;
  MPI_Topo_test(comm, &kind);
  return kind;
}

static const int* dimensions(int ranks, int axes, int* shape) {
  MPI_Dims_create(ranks, axes, shape);
  return shape;
}

TEST(balanced_dimensions) {
  CHECK_INTS(dimensions(1, 3, (int[3]){0}), 1, 1, 1);
  CHECK_INTS(dimensions(7, 2, (int[2]){0}), 7, 1);
  CHECK_INTS(dimensions(6, 3, (int[]){0, 3, 0}), 2, 3, 1);
  CHECK_INTS(dimensions(4096, 3, (int[3]){0}), 16, 16, 16);
  // Handing out prime factors greedily gets these wrong.
  CHECK_INTS(dimensions(72, 2, (int[2]){0}), 9, 8);
  CHECK_INTS(dimensions(432, 3, (int[3]){0}), 9, 8, 6);
  CHECK_INTS(dimensions(5040, 4, (int[4]){0}), 10, 9, 8, 7);
  CHECK_INTS(dimensions(2147483647, 2, (int[2]){0}), 2147483647, 1);
}

TEST(two_dimensions_are_as_square_as_can_be) {
  for (int ranks = 1; ranks <= 2000; ++ranks) {
    int short_side = 1;
    for (int side = 1; side * side <= ranks; ++side) short_side = ranks % side ? short_side : side;
    CHECK_INTS(dimensions(ranks, 2, (int[2]){0}), ranks / short_side, short_side);
  }
}

/// 3 x 2, periodic along the first axis only.
static void check_grid(MPI_Comm grid) {
  const int rank = rank_in(grid);
  int axes;
  int shape[2];
  int periodic[2];
  int place[2];
  CHECK_EQUAL(topology_of(grid), MPI_CART);
  MPI_Cartdim_get(grid, &axes);
  CHECK_EQUAL(axes, 2);
  MPI_Cart_get(grid, 2, shape, periodic, place);
  CHECK_INTS(shape, 3, 2);
  CHECK_INTS(periodic, true, false);
  CHECK_INTS(place, rank / 2, rank % 2);
  for (int other = 0; other < 6; ++other) {
    int found;
    MPI_Cart_coords(grid, other, 2, place);
    CHECK_INTS(place, other / 2, other % 2);
    MPI_Cart_rank(grid, (int[]){place[0] - 6, place[1]}, &found);
    CHECK_EQUAL(found, other);
  }
  int ends[2];
  MPI_Cart_shift(grid, 0, -4, &ends[0], &ends[1]);
  CHECK_INTS(ends, (rank + 2) % 6, (rank + 4) % 6);
  MPI_Cart_shift(grid, 1, 1, &ends[0], &ends[1]);
  CHECK_INTS(ends, rank % 2 ? rank - 1 : MPI_PROC_NULL, rank % 2 ? MPI_PROC_NULL : rank + 1);
}

static void check_slices(MPI_Comm grid) {
  MPI_Comm slice;
  MPI_Cart_sub(grid, (int[]){true, false}, &slice);
  int facts[3];
  MPI_Cart_get(slice, 1, &facts[0], &facts[1], &facts[2]);
  CHECK_INTS(facts, 3, true, rank_in(grid) / 2);
  const int rank = rank_in(grid);
  MPI_Allgather(&rank, 1, MPI_INT, facts, 1, MPI_INT, slice);
  CHECK_INTS(facts, rank % 2, rank % 2 + 2, rank % 2 + 4);
  MPI_Comm_free(&slice);

  MPI_Cart_sub(grid, (int[]){false, false}, &slice);
  MPI_Cartdim_get(slice, &facts[0]);
  CHECK(facts[0] == 0 && size_of(slice) == 1);
  MPI_Comm_free(&slice);
}

TEST_WITH_RANKS(cartesian_grid, 6) {
  for (int reorder = 0; reorder <= 1; ++reorder) {
    MPI_Comm grid;
    MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){3, 2}, (int[]){true, false}, reorder, &grid);
    int members = grid != MPI_COMM_NULL;
    MPI_Allreduce(MPI_IN_PLACE, &members, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQUAL(members, 6);
    if (grid == MPI_COMM_NULL) continue;
    if (!reorder) CHECK_EQUAL(rank_in(grid), world_rank);
    check_grid(grid);
    check_slices(grid);
    MPI_Comm copy;
    MPI_Comm_dup(grid, &copy);
    MPI_Comm_free(&grid);
    check_grid(copy);
    MPI_Comm_split(copy, 0, 0, &grid);
    CHECK_EQUAL(topology_of(grid), MPI_UNDEFINED);
    MPI_Comm_free(&grid);
    MPI_Comm_free(&copy);
  }
}

static void check_each_place_is_taken_once(int place, int places) {
  int taken = place == MPI_UNDEFINED ? 0 : 1 << place;
  MPI_Allreduce(MPI_IN_PLACE, &taken, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK_EQUAL(taken, (1 << places) - 1);
}

// The standard's example: 0 is joined to 1 and 3, and 2 to 3.
static const int graph_ends[] = {2, 3, 4, 6};
static const int graph_edges[] = {1, 3, 0, 3, 0, 2};

TEST_WITH_RANKS(maps, 4) {
  int place;
  MPI_Cart_map(MPI_COMM_WORLD, 2, (int[]){2, 2}, (int[]){false, true}, &place);
  check_each_place_is_taken_once(place, 4);
  MPI_Cart_map(MPI_COMM_WORLD, 2, (int[]){2, 0}, (int[]){false, true}, &place);
  CHECK_EQUAL(place, MPI_UNDEFINED);
  MPI_Graph_map(MPI_COMM_WORLD, 4, graph_ends, graph_edges, &place);
  check_each_place_is_taken_once(place, 4);
}

TEST_WITH_RANKS(graph, 4) {
  MPI_Comm graph;
  MPI_Graph_create(MPI_COMM_WORLD, 4, graph_ends, graph_edges, false, &graph);
  CHECK_EQUAL(graph == MPI_COMM_NULL, world_rank >= 4);
  if (graph == MPI_COMM_NULL) return;
  CHECK_EQUAL(topology_of(graph), MPI_GRAPH);
  int ends[4];
  int edges[6];
  MPI_Graphdims_get(graph, &ends[0], &ends[1]);
  CHECK_INTS(ends, 4, 6);
  MPI_Graph_get(graph, 4, 6, ends, edges);
  CHECK_INTS(ends, 2, 3, 4, 6);
  CHECK_INTS(edges, 1, 3, 0, 3, 0, 2);
  int degree;
  MPI_Graph_neighbors_count(graph, 3, &degree);
  CHECK_EQUAL(degree, 2);
  MPI_Graph_neighbors(graph, 3, 2, edges);
  CHECK_INTS(edges, 0, 2);
  MPI_Comm_free(&graph);
}

/// Each rank has one edge to the next, which weighs 10 more than its source's rank.
static void check_ring(MPI_Comm ring, bool weighted) {
  CHECK_EQUAL(topology_of(ring), MPI_DIST_GRAPH);
  int facts[3];
  MPI_Dist_graph_neighbors_count(ring, &facts[0], &facts[1], &facts[2]);
  CHECK_INTS(facts, 1, 1, weighted);
  int ends[2];
  int weights[2];
  MPI_Dist_graph_neighbors(ring, 1, &ends[0], &weights[0], 1, &ends[1], &weights[1]);
  CHECK_INTS(ends, previous_rank, next_rank);
  if (weighted) CHECK_INTS(weights, previous_rank + 10, world_rank + 10);
  MPI_Comm_free(&ring);
}

/// Hides a sentinel from GCC, which would take it for an array that is too short.
static const int* opaque(const int* volatile sentinel) { return sentinel; }

TEST(distributed_graph_from_adjacent_edges) {
  const int weights[] = {previous_rank + 10, world_rank + 10};
  for (int weighted = 0; weighted <= 1; ++weighted) {
    MPI_Comm ring;
    MPI_Dist_graph_create_adjacent(
        MPI_COMM_WORLD, 1, &previous_rank, weighted ? &weights[0] : opaque(MPI_UNWEIGHTED), 1,
        &next_rank, weighted ? &weights[1] : opaque(MPI_UNWEIGHTED), MPI_INFO_NULL, false, &ring);
    check_ring(ring, weighted);
  }
}

TEST(distributed_graph_from_edges_that_other_ranks_give) {
  int sources[max_ranks];
  int degrees[max_ranks];
  int destinations[max_ranks];
  int weights[max_ranks];
  for (int rank = 0; rank < max_ranks; ++rank) {
    sources[rank] = rank;
    degrees[rank] = 1;
    destinations[rank] = (rank + 1) % world_size;
    weights[rank] = rank + 10;
  }
  MPI_Comm ring;
  MPI_Dist_graph_create(MPI_COMM_WORLD, next_rank == 0 ? world_size : 0, sources, degrees,
                        destinations, next_rank == 0 ? weights : opaque(MPI_WEIGHTS_EMPTY),
                        MPI_INFO_NULL, false, &ring);
  check_ring(ring, true);
  MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &next_rank, degrees, &destinations[next_rank],
                        opaque(MPI_UNWEIGHTED), MPI_INFO_NULL, false, &ring);
  check_ring(ring, false);
}
