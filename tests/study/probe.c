// A program whose simulated times are known. Each word is a step, and some take a value.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tutti/simulation.h>

static int rank;
static int ranks;

/// Prints the bytes, and the seconds of half a ping-pong and of an exchange.
static void time_messages(int bytes) {
  static char out[16 << 20];
  static char in[sizeof out];
  enum { rounds = 2 };
  double start = 0;
  for (int round = -1; round < rounds; round++) {
    if (round == 0) start = MPI_Wtime();
    if (rank == 0) MPI_Send(out, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(in, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(out, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  }
  const double one_way = (MPI_Wtime() - start) / (2 * rounds);
  for (int round = -1; round < rounds; round++) {
    if (round == 0) start = MPI_Wtime();
    MPI_Request requests[2];
    MPI_Irecv(in, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  if (rank == 0) printf("%d %.9e %.9e\n", bytes, one_way, (MPI_Wtime() - start) / rounds);
}

static void take_step(const char* step, const char* value) {
  const double number = strtod(value, NULL);
  if (strcmp(step, "share") == 0) tutti_charge_flops(number * 1e9 / ranks);
  if (strcmp(step, "each") == 0) tutti_charge_flops(number * 1e9);
  if (strcmp(step, "region") == 0) MPI_Pcontrol((int)number);
  if (strcmp(step, "messages") == 0) time_messages((int)number);
  if (strcmp(step, "say") == 0 && rank == 0) puts(value);
  if (strcmp(step, "fail-at") == 0 && ranks == (int)number) exit(3);
  for (int count = 0; strcmp(step, "barriers") == 0 && count < number; count++) {
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

int main(int count, char** words) {
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int index = 1; index + 1 < count; index += 2) take_step(words[index], words[index + 1]);
  MPI_Finalize();
  return 0;
}
