// A 3-D halo exchange, timed on a grid that keeps the ranks' numbers and on one that may reorder
// them. Only `reorder` differs. Try it on a simulated torus:
//
//     tutti sim -n 512 --platform torus:4x4x4 --per-node 8 --compute off --reorder ./halo

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>

enum { axes = 3, faces = 2 * axes, face_cells = 4096, steps = 10 };

static double sent[faces][face_cells];
static double received[faces][face_cells];

/// Each face must have come from the neighbour on its side, by that neighbour's rank in the grid.
static void check_faces(MPI_Comm grid) {
  for (int face = 0; face < faces; ++face) {
    int neighbours[2];
    MPI_Cart_shift(grid, face / 2, 1, &neighbours[0], &neighbours[1]);
    if (received[face][face_cells - 1] != neighbours[face % 2]) {
      fprintf(stderr, "halo: face %d is not from rank %d\n", face, neighbours[face % 2]);
      MPI_Abort(grid, 1);
    }
  }
}

static MPI_Comm make_grid(bool reorder) {
  int size;
  int shape[axes] = {0};
  const int periodic[axes] = {true, true, true};
  MPI_Comm grid;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Dims_create(size, axes, shape);
  MPI_Cart_create(MPI_COMM_WORLD, axes, shape, periodic, reorder, &grid);
  return grid;
}

/// In seconds, on the slowest rank.
static double time_exchanges(MPI_Comm grid) {
  // Only the rank in the grid says which part of the data is this one's.
  int rank;
  MPI_Comm_rank(grid, &rank);
  for (int face = 0; face < faces; ++face) {
    for (int cell = 0; cell < face_cells; ++cell) sent[face][cell] = rank;
  }

  MPI_Barrier(grid);
  const double start = MPI_Wtime();
  for (int step = 0; step < steps; ++step) {
    MPI_Neighbor_alltoall(sent, face_cells, MPI_DOUBLE, received, face_cells, MPI_DOUBLE, grid);
  }
  double seconds = MPI_Wtime() - start;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, grid);
  check_faces(grid);
  return seconds;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm kept_grid = make_grid(false);
  const double kept = time_exchanges(kept_grid);
  MPI_Comm placed_grid = make_grid(true);
  const double placed = time_exchanges(placed_grid);
  int likeness;
  MPI_Comm_compare(kept_grid, placed_grid, &likeness);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    printf("halo: %.3f ms in order, %.3f ms reordered: %.2f of the time\n", 1e3 * kept,
           1e3 * placed, placed / kept);
    if (likeness == MPI_CONGRUENT) puts("halo: no rank has moved; was --reorder given?");
  }
  MPI_Comm_free(&kept_grid);
  MPI_Comm_free(&placed_grid);
  MPI_Finalize();
  return 0;
}
