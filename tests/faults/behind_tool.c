// A deadlock behind a PMPI tool that makes its call from a helper.

#include <mpi.h>
#include <stddef.h>

static int timed_barrier(MPI_Comm comm) { return PMPI_Barrier(comm); }

int MPI_Barrier(MPI_Comm comm) { return timed_barrier(comm); }

int main(void) {
  int rank = 0;
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Barrier(rank == 0 ? MPI_COMM_WORLD : copy);  // The line to report.
  return MPI_Finalize();
}
