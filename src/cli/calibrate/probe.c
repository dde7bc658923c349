// What `tutti calibrate` runs on two ranks. Rank 0 prints a core's flop/s, and then a line for each
// message size with the bytes and the seconds one way.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { largest = 16 << 20, most_sizes = 64, passes = 9 };
static const double seconds_per_batch = 2e-3;

static int compare(const void* first, const void* second) {
  const double difference = *(const double*)first - *(const double*)second;
  return (difference > 0) - (difference < 0);
}

static double median(double* values) {
  qsort(values, passes, sizeof *values, compare);
  return values[passes / 2];
}

static double one_way(int rank, const char* out, char* in, int bytes, int rounds) {
  double start = 0;
  for (int round = -2; round < rounds; round++) {
    if (round == 0) start = MPI_Wtime();
    if (rank == 0) MPI_Send(out, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(in, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(in, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  }
  return (MPI_Wtime() - start) / (2.0 * rounds);
}

/// Of an axpy in the cache, as plain code reaches it.
static double flops_per_second(void) {
  enum { length = 1024, repeats = 2000 };
  static double x[length];
  static double y[length];
  static volatile double scale = 1;
  const double start = MPI_Wtime();
  for (int repeat = 0; repeat < repeats; repeat++) {
    const double factor = scale;
    for (int index = 0; index < length; index++) y[index] += factor * x[index];
    x[repeat % length] = scale = 1 + 0 * y[repeat % length];
  }
  return 2.0 * length * repeats / (MPI_Wtime() - start);
}

int main(int count, char** words) {
  MPI_Init(&count, &words);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  static char out[largest];
  static char in[largest];
  memset(out, 1, largest);

  int sizes[most_sizes] = {0};
  int size_count = 1;
  for (int power = 32; power <= largest; power *= 2) {
    sizes[size_count++] = power;
    if (power < largest) sizes[size_count++] = power + power / 2;
  }
  // Each pass covers all sizes, so that a burst of noise spoils none of the medians.
  static double times[most_sizes][passes];
  double speeds[passes];
  for (int pass = 0; pass < passes; pass++) {
    for (int index = 0; index < size_count; index++) {
      int rounds = 2 + (int)(seconds_per_batch / 2 / one_way(rank, out, in, sizes[index], 2));
      MPI_Bcast(&rounds, 1, MPI_INT, 0, MPI_COMM_WORLD);
      times[index][pass] = one_way(rank, out, in, sizes[index], rounds);
    }
    speeds[pass] = flops_per_second();
  }
  if (rank == 0) {
    printf("%.3e\n", median(speeds));
    for (int index = 0; index < size_count; index++) {
      printf("%d %.6e\n", sizes[index], median(times[index]));
    }
  }
  MPI_Finalize();
  return 0;
}
