// A program that knows nothing of Tutti.
//
//     guest [extension]

#include <mpi.h>
#include <stdio.h>

int MPIX_Comm_revoke(MPI_Comm comm) __attribute__((weak));

int main(int argc, char** argv) {
  char library[MPI_MAX_LIBRARY_VERSION_STRING];
  int length;
  int rank;
  int sum;
  MPI_Init(&argc, &argv);
  MPI_Get_library_version(library, &length);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("%.5s %d\n", library, sum);
  const int is_wrong =
      argc > 1 && MPIX_Comm_revoke(MPI_COMM_WORLD) != MPI_ERR_UNSUPPORTED_OPERATION;
  MPI_Finalize();
  return is_wrong;
}
