// Scenes in which something is freed, or left undone, behind an operation.

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scenes.h"

SCENE(send_on_freed_communicator) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm_dup(comm, &copy);
  MPI_Comm_set_name(copy, "copy");
  if (!is_odd) {
    MPI_Isend(out, 1, MPI_INT, other, 7, copy, &request);
    MPI_Request_free(&request);
  }
  MPI_Comm_free(&copy);
}

/// More sends than a ring has tickets. Of each rank's, only the last is received, maybe late.
SCENE(sends_left_behind) {
  enum { sends = 200, count = 1 << 17 };
  MPI_Request request = MPI_REQUEST_NULL;
  out[count - 1] = 42;
  for (int tag = 0; tag <= sends; ++tag) {
    MPI_Issend(out, tag % 2 == 0 ? count : 1, MPI_INT, tag == 1 ? rank : other, tag, comm,
               &request);
    if (tag % 4 == 0) MPI_Request_free(&request);
  }
  if (option_is("slow", "yes")) be_slow();
  MPI_Recv(in, count, MPI_INT, other, sends, comm, MPI_STATUS_IGNORE);
  require(in[count - 1] == 42);
}

SCENE(unmapped_in_flight) {
  if (is_odd) {
    MPI_Recv(in, 1 << 14, MPI_INT, other, 7, comm, MPI_STATUS_IGNORE);
    return;
  }
  MPI_Request request = MPI_REQUEST_NULL;
  void* data = mmap(NULL, 1 << 16, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  MPI_Isend(data, 1 << 14, MPI_INT, other, 7, comm, &request);
  munmap(data, 1 << 16);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

SCENE(partitions_for_nobody) {
  if (is_odd) return;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Psend_init(out, 2, 2, MPI_INT, other, 7, comm, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  MPI_Pready_range(0, 1, request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
}

SCENE(started_on_the_root_only) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Bcast_init(in, 1, MPI_INT, 0, comm, MPI_INFO_NULL, &request);
  if (!is_odd) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&request);
}

/// With `fence=no` the put is refused, and the program ignores that. The window is never freed.
SCENE(put_and_leave) {
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(in, sizeof in, sizeof *in, MPI_INFO_NULL, comm, &window);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  if (!option_is("fence", "no")) MPI_Win_fence(0, window);
  if (is_odd) MPI_Put(out, 1, MPI_INT, other, 0, 1, MPI_INT, window);
}

SCENE(exchange_over_itself) {
  int* into = is_odd ? out + 1 : in;
  MPI_Sendrecv(out, 2, MPI_INT, other, 7, into, 2, MPI_INT, other, 7, comm, MPI_STATUS_IGNORE);
}

/// Rank 1 waits for rank 0, which finalizes, while the others poll for ever.
SCENE(finalizing_among_pollers) {
  if (rank == 1) MPI_Recv(in, 1, MPI_INT, 0, 7, comm, MPI_STATUS_IGNORE);
  for (int found = rank == 0; !found; usleep(1000)) {
    MPI_Iprobe(0, 7, comm, &found, MPI_STATUS_IGNORE);
  }
}

static sem_t alarmed;

static void on_alarm(int signal) {
  (void)signal;
  sem_post(&alarmed);
}

static void* send_when_alarmed(void* unused) {
  while (sem_wait(&alarmed) != 0) {
  }
  MPI_Send(out, 1, MPI_INT, other, 7, comm);
  return unused;
}

/// Legal: all threads wait, until a signal's handler wakes one.
SCENE(threads_woken_by_a_signal) {
  pthread_t thread = 0;
  if (!is_odd) {
    require(sem_init(&alarmed, 0, 0) == 0 && signal(SIGALRM, on_alarm) != SIG_ERR);
    require(pthread_create(&thread, NULL, send_when_alarmed, NULL) == 0);
    alarm(2);
  }
  MPI_Recv(in, 1, MPI_INT, other, 7, comm, MPI_STATUS_IGNORE);
  if (is_odd) {
    MPI_Send(out, 1, MPI_INT, other, 7, comm);
  } else {
    pthread_join(thread, NULL);
  }
}
