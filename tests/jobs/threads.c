// Threads that spawn and connect at the same time.

#include <pthread.h>

#include "common.h"

static void* spawn_and_greet(void* comm) {
  MPI_Comm children = spawn_children(*(MPI_Comm*)comm, 1, "greet", MPI_INFO_NULL);
  greet_everybody(children);
  MPI_Comm_disconnect(&children);
  return NULL;
}

TEST(threads_spawn_at_once) {
  MPI_Comm comms[2];
  pthread_t threads[2];
  for (int index = 0; index < 2; ++index) MPI_Comm_dup(MPI_COMM_WORLD, &comms[index]);
  for (int index = 0; index < 2; ++index) {
    pthread_create(&threads[index], NULL, spawn_and_greet, &comms[index]);
  }
  for (int index = 0; index < 2; ++index) {
    pthread_join(threads[index], NULL);
    MPI_Comm_free(&comms[index]);
  }
}

static void* serve_one(void* port) {
  MPI_Comm own;
  MPI_Comm pair;
  MPI_Comm_dup(MPI_COMM_SELF, &own);
  MPI_Comm_accept(port, MPI_INFO_NULL, 0, own, &pair);
  greet_everybody(pair);
  MPI_Comm_disconnect(&pair);
  MPI_Comm_free(&own);
  return NULL;
}

TEST_WITH_RANKS(a_thread_that_accepts_stops_no_other, 2) {
  char own_port[MPI_MAX_PORT_NAME] = "";
  char next_port[MPI_MAX_PORT_NAME];
  MPI_Comm self;
  MPI_Comm pair;
  pthread_t server;
  MPI_Comm_dup(MPI_COMM_SELF, &self);
  MPI_Open_port(MPI_INFO_NULL, own_port);
  pthread_create(&server, NULL, serve_one, own_port);
  MPI_Sendrecv(own_port, sizeof own_port, MPI_CHAR, previous_rank, 0, next_port, sizeof next_port,
               MPI_CHAR, next_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Comm_connect(next_port, MPI_INFO_NULL, 0, self, &pair);
  greet_everybody(pair);
  MPI_Comm_disconnect(&pair);
  pthread_join(server, NULL);
  MPI_Close_port(own_port);
  MPI_Comm_free(&self);
}
