// On more ranks than have a ring each: inboxes, rings that come and go, and borrowed credit.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, size;

static void require(int holds, const char* what) {
  if (holds) return;
  (void)fprintf(stderr, "rank %d: wrong %s\n", rank, what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void exchange(int to, int from, int bytes, int step) {
  unsigned char* buffers = malloc(2 * (size_t)bytes);
  memset(buffers, step + rank, (size_t)bytes);
  MPI_Sendrecv(buffers, bytes, MPI_BYTE, to, 0, buffers + bytes, bytes, MPI_BYTE, from, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  memset(buffers, step + from, (size_t)bytes);
  require(memcmp(buffers, buffers + bytes, (size_t)bytes) == 0, "data");
  free(buffers);
}

static void everyone_talks_to_everyone(void) {
  for (int distance = 0; distance < size; ++distance) {
    const int bytes = distance % 8 == 7 ? 100000 : 1 + 300 * distance;
    exchange((rank + distance) % size, (rank + size - distance) % size, bytes, distance);
  }
}

// Rank 0 runs out of rings, so their memory is cleared and goes to other pairs.
static void one_rank_talks_at_length_with_each(void) {
  for (int turn = 0; turn < 2 * size; ++turn) {
    const int other = 1 + turn % (size - 1);
    for (int step = 0; (rank == 0 || rank == other) && step < 300; ++step) {
      exchange(other - rank, other - rank, 1 + step % 3 * step * 29, step);
    }
  }
}

// The standard does not promise it, but it works between the two ranks of a small job.
static void two_ranks_send_much_before_they_receive(void) {
  enum { messages = 200000 };
  for (int number = 0; rank < 2 && number < messages; ++number) {
    MPI_Send(&number, 1, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD);
  }
  for (int number = 0, got = 0; rank < 2 && number < messages; ++number) {
    MPI_Recv(&got, 1, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    require(got == number, "order");
  }
}

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  everyone_talks_to_everyone();
  one_rank_talks_at_length_with_each();
  MPI_Barrier(MPI_COMM_WORLD);
  two_ranks_send_much_before_they_receive();
  MPI_Finalize();
}
