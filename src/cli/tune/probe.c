// What `tutti tune` runs on two ranks. Rank 0 prints the seconds of each of a fixed list of
// transfers. Senders write their buffers and receivers read theirs, as applications do.

#include <mpi.h>
#include <stdio.h>

enum { smallest = 1 << 10, largest = 1 << 20, per_line = 8, batches = 3 };  // in doubles
static const double seconds_per_batch = 5e-4;

static double out[largest];
static double in[largest];
static int rank;

typedef void Transfer(int count, double value);

static void produce(int count, double value) {
  for (int index = 0; index < count; index += per_line) out[index] = value;
}

static void consume(int count, double value) {
  int wrong = 0;
  for (int index = 0; index < count; index += per_line) wrong |= in[index] != value;
  if (!wrong) return;
  fprintf(stderr, "tutti: a message of %d doubles arrived with wrong data\n", count);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void there_and_back(int count, double value) {
  for (int sender = 0; sender < 2; sender++) {
    if (rank == sender) {
      produce(count, value);
      MPI_Send(out, count, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
    } else {
      MPI_Recv(in, count, MPI_DOUBLE, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      consume(count, value);
    }
  }
}

static void both_ways_at_once(int count, double value) {
  produce(count, value);
  MPI_Sendrecv(out, count, MPI_DOUBLE, 1 - rank, 0, in, count, MPI_DOUBLE, 1 - rank, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  consume(count, value);
}

static double time_batch(Transfer* transfer, int count, int repeats) {
  const double start = MPI_Wtime();
  for (int repeat = 0; repeat < repeats; repeat++) transfer(count, repeat);
  return (MPI_Wtime() - start) / repeats;
}

static double best_time(Transfer* transfer, int count) {
  time_batch(transfer, count, 1 + largest / 8 / count);  // Touches the pages of the rings.
  double best = time_batch(transfer, count, 1);
  int repeats = 1 + (int)(seconds_per_batch / best);
  MPI_Bcast(&repeats, 1, MPI_INT, 0, MPI_COMM_WORLD);
  for (int batch = 0; batch < batches; batch++) {
    const double seconds = time_batch(transfer, count, repeats);
    if (batch == 0 || seconds < best) best = seconds;
  }
  return best;
}

int main(int count, char** words) {
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int doubles = smallest; doubles <= largest; doubles *= 2) {
    const double in_turn = best_time(there_and_back, doubles);
    const double at_once = best_time(both_ways_at_once, doubles);
    if (rank == 0) printf("%.6e\n%.6e\n", in_turn, at_once);
  }
  MPI_Finalize();
  return 0;
}
