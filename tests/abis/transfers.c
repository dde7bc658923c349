// A correct program on two ranks, for Valgrind. It sends bytes that it never set, and then branches
// on all that it receives into fresh memory.

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static int rank;

static void expect(const char* data, int bytes, int value) {
  for (int index = 0; index < bytes; index += 1 + bytes / 64) {
    if (data[index] != value) MPI_Abort(MPI_COMM_WORLD, 3);
  }
}

static void pass(int bytes) {
  char* unset = malloc(bytes);
  char* fresh = malloc(bytes);
  char* sums = malloc(bytes);
  if (rank == 0) {
    MPI_Send(unset, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(fresh, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    MPI_Recv(unset, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(memset(fresh, 5, bytes), bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  }
  expect(fresh, bytes, 5);
  MPI_Allreduce(fresh, sums, bytes, MPI_SIGNED_CHAR, MPI_SUM, MPI_COMM_WORLD);
  expect(sums, bytes, 10);
  free(unset);
  free(fresh);
  free(sums);
}

static void put(void) {
  enum { bytes = 256 };
  char* data = malloc(bytes);
  char* exposed = NULL;
  MPI_Win window;
  MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &window);
  memcpy(exposed, data, bytes);
  MPI_Win_fence(0, window);
  MPI_Put(memset(data, 6, bytes), bytes, MPI_BYTE, 1 - rank, 0, bytes, MPI_BYTE, window);
  MPI_Win_fence(0, window);
  expect(exposed, bytes, 6);
  MPI_Win_free(&window);
  free(data);
}

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int bytes = 8; bytes <= 1 << 22; bytes *= 8) pass(bytes);
  put();
  MPI_Finalize();
  return 0;
}
