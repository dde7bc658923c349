// MPI_Finalize completes a freed send and the freed wildcard receive that matches it, also if a
// barrier has deferred the message. On two ranks.

#include <mpi.h>
#include <unistd.h>

enum { count = 100000 };
static int data[count];

int main(void) {
  int rank = 0;
  MPI_Request freed;
  MPI_Request barrier;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 1) {
    MPI_Irecv(data, count, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &freed);
    MPI_Request_free(&freed);
  }
  MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
  // Long enough for the other rank to get into MPI_Finalize.
  for (int round = 0, found = 0; rank == 1 && round < 50; ++round) {
    MPI_Iprobe(0, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    usleep(2000);
  }
  MPI_Wait(&barrier, MPI_STATUS_IGNORE);
  if (rank == 0) {
    data[count - 1] = 42;
    MPI_Isend(data, count, MPI_INT, 1, 0, MPI_COMM_WORLD, &freed);
    MPI_Request_free(&freed);
  }
  MPI_Finalize();
  return data[count - 1] != 42;
}
