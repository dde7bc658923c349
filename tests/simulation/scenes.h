// The probe plays one scene between MPI_Init and MPI_Finalize, and prints what it saw:
//
//     simulation_probe SCENE [NUMBER]
#pragma once

#include <mpi.h>
#include <stdio.h>

extern int rank;
extern int ranks;
extern long number;

void register_scene(const char* name, void (*play)(void));

/// A scene whose name starts with "threads" gets MPI_THREAD_MULTIPLE.
#define SCENE(name)                                                \
  static void play_##name(void);                                   \
  __attribute__((constructor)) static void register_##name(void) { \
    register_scene(#name, play_##name);                            \
  }                                                                \
  static void play_##name(void)

static inline void report(const char* name, double value) { printf("%s %.17g\n", name, value); }

static inline void send_nothing(int to, int tag) {
  MPI_Send(NULL, 0, MPI_BYTE, to, tag, MPI_COMM_WORLD);
}

static inline void receive_nothing(int from, int tag) {
  MPI_Recv(NULL, 0, MPI_BYTE, from, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
