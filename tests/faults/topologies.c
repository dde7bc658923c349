// Programs that allow reordering, and then go on as if it had not happened.

#include <stdio.h>

#include "scenes.h"

enum { most_ranks = 16 };

static int next_of(int vertex) { return (vertex + 1) % ranks; }
static int previous_of(int vertex) { return (vertex + ranks - 1) % ranks; }

/// A ring of all ranks, by the constructor that `topology=` names. `place` gets the result of the
/// `_map` call, if the topology has one.
static MPI_Comm make_ring(int* place) {
  const int next = next_of(rank);
  const int previous = previous_of(rank);
  MPI_Comm ring;
  *place = rank;
  if (option_is("topology", "graph")) {
    int ends[most_ranks];
    int edges[most_ranks];
    require(ranks <= most_ranks);
    for (int vertex = 0; vertex < ranks; vertex++) {
      ends[vertex] = vertex + 1;
      edges[vertex] = next_of(vertex);
    }
    MPI_Graph_map(comm, ranks, ends, edges, place);
    MPI_Graph_create(comm, ranks, ends, edges, true, &ring);
  } else if (option_is("topology", "adjacent")) {
    MPI_Dist_graph_create_adjacent(comm, 1, &previous, (int[]){1}, 1, &next, (int[]){1},
                                   MPI_INFO_NULL, true, &ring);
  } else if (option_is("topology", "distributed")) {
    MPI_Dist_graph_create(comm, 1, &rank, (int[]){1}, &next, (int[]){1}, MPI_INFO_NULL, true,
                          &ring);
  } else {
    MPI_Cart_map(comm, 1, &ranks, (int[]){true}, place);
    MPI_Cart_create(comm, 1, &ranks, (int[]){true}, true, &ring);
  }
  return ring;
}

/// Makes a ring only to learn this process's rank in it.
static int rank_in_a_ring(int* place) {
  MPI_Comm ring = make_ring(place);
  int vertex;
  MPI_Comm_rank(ring, &vertex);
  MPI_Comm_free(&ring);
  return vertex;
}

/// Says whether the constructor has moved any rank, and whether the `_map` call would.
SCENE(ring_of_new_ranks) {
  int place;
  const int vertex = rank_in_a_ring(&place);
  int moves[2] = {vertex != rank, place != rank};
  MPI_Allreduce(MPI_IN_PLACE, moves, 2, MPI_INT, MPI_LOR, comm);
  if (rank == 0) printf("%s %s\n", moves[0] ? "moved" : "kept", moves[1] ? "moved" : "kept");
}

/// Takes its neighbours from the ring, and looks for them in the old communicator.
SCENE(ring_of_old_ranks) {
  int place;
  const int vertex = rank_in_a_ring(&place);
  MPI_Sendrecv(&rank, 1, MPI_INT, next_of(vertex), 0, in, 1, MPI_INT, previous_of(vertex), 0, comm,
               MPI_STATUS_IGNORE);
  require(in[0] == previous_of(rank));
}

/// The ranks agree on the root only if none has moved.
SCENE(root_by_old_rank) {
  int place;
  MPI_Bcast(in, 1, MPI_INT, rank_in_a_ring(&place) == rank ? 0 : 1, comm);
}
