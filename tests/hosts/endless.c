// Each rank prints "ready RANK PID", and then all reduce until the job is ended for them.
// With an argument, the last rank instead computes for so many seconds before the final reduction.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void reduce(int size) {
  const int one = 1;
  int sum = 0;
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (sum != size) MPI_Abort(MPI_COMM_WORLD, 99);
}

int main(int count, char** words) {
  // Bounded, so that a failed test leaves nothing behind for long.
  enum { pause_microseconds = 20000, most_steps = 6000 };
  int rank = 0;
  int size = 0;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  reduce(size);
  printf("ready %d %d\n", rank, (int)getpid());
  if (count > 1) {
    const double end = MPI_Wtime() + strtod(words[1], NULL);
    while (rank == size - 1 && MPI_Wtime() < end) {
    }
    reduce(size);
  } else {
    for (int step = 0; step < most_steps; ++step) {
      usleep(pause_microseconds);
      reduce(size);
    }
  }
  MPI_Finalize();
  return 0;
}
