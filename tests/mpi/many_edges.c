// Neighbourhood collectives with more edges than a post on the board can list.

#include <stdlib.h>

#include "harness.h"

/// Rank 0 has so many edges to the next rank, and each other rank has one.
static void exchange_along(int edges) {
  const int sends = world_rank == 0 ? edges : 1;
  const int receives = previous_rank == 0 ? edges : 1;
  int* out = calloc((size_t)sends, sizeof(int));
  int* in = calloc((size_t)receives, sizeof(int));
  for (int edge = 0; edge < sends; ++edge) out[edge] = next_rank;
  for (int edge = 0; edge < receives; ++edge) in[edge] = previous_rank;
  MPI_Comm graph = MPI_COMM_NULL;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, receives, in, MPI_UNWEIGHTED, sends, out,
                                 MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph);
  for (int turn = 0; turn < 3; ++turn) {
    describe("%d edges, turn %d", edges, turn);
    for (int edge = 0; edge < sends; ++edge) out[edge] = edge + turn + world_rank;
    MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, graph);
    for (int edge = 0; edge < receives; ++edge) CHECK_EQUAL(in[edge], edge + turn + previous_rank);
  }
  MPI_Comm_free(&graph);
  free(in);
  free(out);
}

TEST(the_list_of_edges_just_fits) { exchange_along(21845); }
TEST(the_list_of_edges_is_too_long_for_a_post) { exchange_along(21846); }
TEST(the_list_of_edges_is_too_long_for_the_board) { exchange_along(88000); }
