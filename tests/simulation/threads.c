#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "scenes.h"

static pthread_t start(void* (*body)(void*)) {
  pthread_t thread;
  pthread_create(&thread, NULL, body, NULL);
  return thread;
}

static void* sleep_and_send(void* unused) {
  struct timespec before;
  struct timespec after;
  clock_gettime(CLOCK_MONOTONIC, &before);
  usleep(300000);
  clock_gettime(CLOCK_MONOTONIC, &after);
  report("slept",
         (double)(after.tv_sec - before.tv_sec) + 1e-9 * (double)(after.tv_nsec - before.tv_nsec));
  send_nothing(1, 0);
  return unused;
}

/// For a while every rank waits in MPI, and it is no deadlock.
SCENE(threads_late_sender) {
  if (rank == 1) {
    receive_nothing(0, 0);
    return send_nothing(0, 0);
  }
  const pthread_t thread = start(sleep_and_send);
  receive_nothing(1, 0);
  pthread_join(thread, NULL);
  report("wtime", MPI_Wtime());
}

static atomic_int received;

static void* receive(void* unused) {
  receive_nothing(1 - rank, 3);
  received = 1;
  return unused;
}

SCENE(threads_spinning) {
  if (rank == 1) {
    sleep(5);
    return send_nothing(0, 3);
  }
  const pthread_t thread = start(receive);
  while (!received) {
  }
  pthread_join(thread, NULL);
  report("wtime", MPI_Wtime());
}

SCENE(threads_deadlock) { pthread_join(start(receive), NULL); }
