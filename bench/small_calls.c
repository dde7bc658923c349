// Repeats one small operation on a rank of its own, for instructions.py to count.
//
//     small_calls CASE REPETITIONS [multiple]     Without arguments it lists the cases.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double sent = 1;
static double received;
static MPI_Win window;
static MPI_Request persistent[2];

static void send_recv(void) {
  MPI_Send(&sent, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
  MPI_Recv(&received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void irecv_isend_waitall(void) {
  MPI_Request requests[2];
  MPI_Irecv(&received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(&sent, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void startall_waitall(void) {
  MPI_Startall(2, persistent);
  MPI_Waitall(2, persistent, MPI_STATUSES_IGNORE);
}

static void sendrecv(void) {
  MPI_Sendrecv(&sent, 1, MPI_DOUBLE, 0, 0, &received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
}

static void iprobe(void) {
  int found = 0;
  MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

static void allreduce(void) {
  MPI_Allreduce(&sent, &received, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void fetch_and_op_flush(void) {
  MPI_Fetch_and_op(&sent, &received, MPI_DOUBLE, 0, 0, MPI_SUM, window);
  MPI_Win_flush(0, window);
}

#define CASE(function) \
  { #function, function }
static const struct {
  const char* name;
  void (*run)(void);
} cases[] = {CASE(send_recv), CASE(irecv_isend_waitall), CASE(startall_waitall),  CASE(sendrecv),
             CASE(iprobe),    CASE(allreduce),           CASE(fetch_and_op_flush)};

static void repeat(void (*run)(void), long repetitions, int level) {
  double* cell = NULL;
  MPI_Init_thread(NULL, NULL, level, &level);
  MPI_Recv_init(&received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &persistent[0]);
  MPI_Send_init(&sent, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &persistent[1]);
  MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &window);
  *cell = 0;
  MPI_Win_lock_all(0, window);
  for (long done = 0; done < repetitions; ++done) run();
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  MPI_Request_free(&persistent[0]);
  MPI_Request_free(&persistent[1]);
  MPI_Finalize();
}

int main(int count, char** words) {
  for (size_t index = 0; index < sizeof cases / sizeof *cases; ++index) {
    if (count == 1) puts(cases[index].name);
    if ((count == 3 || count == 4) && strcmp(words[1], cases[index].name) == 0) {
      repeat(cases[index].run, strtol(words[2], NULL, 10),
             count == 4 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
      return 0;
    }
  }
  if (count > 1) (void)fputs("Usage: small_calls CASE REPETITIONS [multiple]\n", stderr);
  return count > 1 ? 2 : 0;
}
