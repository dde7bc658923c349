// Scenes in which a rank has a second thread.

#include <pthread.h>
#include <unistd.h>

#include "scenes.h"

static void* receive_aside(void* tag) {
  int value = 0;
  MPI_Recv(&value, 1, MPI_INT, other, *(int*)tag, comm, MPI_STATUS_IGNORE);
  return NULL;
}

static pthread_t start(void* (*play)(void*), void* argument) {
  pthread_t thread;
  require(pthread_create(&thread, NULL, play, argument) == 0);
  return thread;
}

/// The first thread only joins the second, or with `first=receives` waits in MPI too.
SCENE(threads_receive_first) {
  int tag = 8;
  const pthread_t thread = start(receive_aside, &tag);
  if (option_is("first", "receives")) finish(begin_receive(in, other, comm));
  pthread_join(thread, NULL);
}

static void* receive_on(void* own) {
  int value = 0;
  MPI_Recv(&value, 1, MPI_INT, other, 8, *(MPI_Comm*)own, MPI_STATUS_IGNORE);
  return NULL;
}

/// Both threads wait, each on a communicator of its own.
SCENE(threads_receive_apart) {
  MPI_Comm own;
  MPI_Comm_dup(comm, &own);
  MPI_Comm_set_name(own, "aside");
  const pthread_t thread = start(receive_on, &own);
  finish(begin_receive(in, other, comm));
  pthread_join(thread, NULL);
}

static void* end_late(void* unused) {
  usleep(400000);
  return unused;
}

/// It is a deadlock only once the thread has ended without sending.
SCENE(threads_end_without_sending) {
  pthread_detach(start(end_late, NULL));
  finish(begin_receive(in, other, comm));
}

static void* send_late(void* unused) {
  if (option_is("thread", "reads")) {
    char letter = 0;
    require(read(STDIN_FILENO, &letter, 1) == 1);
  } else {
    be_slow();
  }
  MPI_Send(out, 1, MPI_INT, other, 7, comm);
  return unused;
}

/// Both ranks wait in MPI_Recv, and a thread of the first, which has not called MPI yet, sends.
SCENE(threads_late_sender) {
  if (is_odd) {
    finish(begin_receive(in, other, comm));
    finish(begin_send(out, other, comm));
    return;
  }
  const pthread_t thread = start(send_late, NULL);
  finish(begin_receive(in, other, comm));
  pthread_join(thread, NULL);
}

static void* idle(void* unused) {
  for (;;) sleep(1);
  return unused;
}

/// Below MPI_THREAD_MULTIPLE no other thread may send while one is in MPI.
SCENE(idle_thread) {
  pthread_detach(start(idle, NULL));
  finish(begin_receive(in, other, comm));
}
