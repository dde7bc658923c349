// Threads that each exchange short messages with the same thread of the neighbouring ranks. The
// size is the number of threads. On one rank, each talks to itself and can have a core of its own.

#include <pthread.h>

#include "benchmark.h"

enum { messages_per_step = 20160 };  // Any number of threads up to `most_threads` divides it.

typedef struct {
  const Trial* trial;
  MPI_Comm comm;
  int tag;
} Talker;

static void* talk(void* argument) {
  const Talker own = *(const Talker*)argument;
  const int messages = messages_per_step / own.trial->size;
  for (int sent = 0; sent < messages; ++sent) {
    int received = -1;
    MPI_Request requests[2];
    MPI_Irecv(&received, 1, MPI_INT, own.trial->previous, own.tag, own.comm, &requests[0]);
    MPI_Isend(&sent, 1, MPI_INT, own.trial->next, own.tag, own.comm, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    require(received == sent, "a thread got a wrong message");
  }
  return NULL;
}

/// The calling thread is the first.
static void talk_in_threads(Trial* trial, int stamp) {
  (void)stamp;
  Talker talkers[most_threads];
  pthread_t threads[most_threads];
  for (int thread = trial->size - 1; thread >= 0; --thread) {
    talkers[thread] = (Talker){trial, trial->comms[thread % trial->comm_count], thread};
    if (thread == 0) {
      talk(talkers);
    } else {
      require(pthread_create(&threads[thread], NULL, talk, &talkers[thread]) == 0,
              "cannot start a thread");
    }
  }
  for (int thread = 1; thread < trial->size; ++thread) pthread_join(threads[thread], NULL);
}

static void add_comm(Trial* trial) {
  MPI_Comm_dup(MPI_COMM_WORLD, &trial->comms[trial->comm_count++]);
}

static void add_comm_for_each(Trial* trial) {
  while (trial->comm_count < trial->size) add_comm(trial);
}

const Case thread_cases[] = {
    {"threads-own-comm", "one message, of threads with a communicator each", thread_counts,
     talk_in_threads, add_comm_for_each, 1, 1, messages_per_step},
    {"threads-one-comm", "the same on one communicator, with a tag each", thread_counts,
     talk_in_threads, add_comm, 1, 1, messages_per_step},
    {0},
};
