// Ranks that are bound to two sockets in turn: even ranks to one, and odd ranks to the other.

#include "harness.h"

enum { ranks = 16 };

/// How many steps of the line of `comm`'s ranks go from one socket to the other.
static int crossings_along(MPI_Comm comm) {
  int old_ranks[ranks];
  MPI_Allgather(&world_rank, 1, MPI_INT, old_ranks, 1, MPI_INT, comm);
  int crossings = 0;
  for (int rank = 1; rank < ranks; ++rank) crossings += (old_ranks[rank] + old_ranks[rank - 1]) % 2;
  return crossings;
}

TEST_WITH_RANKS(a_line_crosses_between_the_sockets_once, ranks) {
  const int length = ranks;
  const int periodic = false;
  MPI_Comm line;
  MPI_Cart_create(MPI_COMM_WORLD, 1, &length, &periodic, true, &line);
  CHECK_EQUAL(crossings_along(line), 1);
  int mapped;
  MPI_Cart_map(MPI_COMM_WORLD, 1, &length, &periodic, &mapped);
  CHECK_EQUAL(mapped, rank_in(line));
  MPI_Comm_free(&line);
}

TEST_WITH_RANKS(so_does_a_path_that_is_given_as_a_graph, ranks) {
  MPI_Comm path;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, world_rank > 0, &previous_rank, MPI_UNWEIGHTED,
                                 world_rank < ranks - 1, &next_rank, MPI_UNWEIGHTED, MPI_INFO_NULL,
                                 true, &path);
  CHECK_EQUAL(crossings_along(path), 1);
  const int own = rank_in(path);
  int before = -1;
  MPI_Neighbor_allgather(&own, 1, MPI_INT, &before, 1, MPI_INT, path);
  CHECK_EQUAL(before, own - 1);
  MPI_Comm_free(&path);
}

TEST_WITH_RANKS(splits_by_hardware_find_the_sockets, ranks) {
  MPI_Info info;
  MPI_Get_hw_resource_info(&info);
  CHECK_TEXT(value_of(info, "hwloc://Package"), "true");
  // The first split leaves its choice in the info, which guides the second.
  const int types[] = {MPI_COMM_TYPE_HW_UNGUIDED, MPI_COMM_TYPE_HW_GUIDED};
  for (int index = 0; index < LENGTH(types); ++index) {
    MPI_Comm socket;
    MPI_Comm_split_type(MPI_COMM_WORLD, types[index], 0, info, &socket);
    CHECK_TEXT(value_of(info, "mpi_hw_resource_type"), "hwloc://Package");
    CHECK(size_of(socket) == ranks / 2 && rank_in(socket) == world_rank / 2);
    MPI_Comm smaller;
    MPI_Comm_split_type(socket, MPI_COMM_TYPE_HW_UNGUIDED, 0, MPI_INFO_NULL, &smaller);
    CHECK(smaller == MPI_COMM_NULL);
    MPI_Comm_free(&socket);
  }
  MPI_Info_free(&info);
}
