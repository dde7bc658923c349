// A window of any flavour over MPI_COMM_WORLD, addressed in bytes.
#pragma once

#include "harness.h"

typedef struct {
  MPI_Win win;
  int flavour;
  void* memory;  ///< Starts as zeros.
  MPI_Aint bases[max_ranks];
} Window;

/// Runs `body` on a window of each flavour, with `bytes` on this rank. A shared one is left out if
/// the ranks are on several hosts.
void on_each_flavour(MPI_Aint bytes, void (*body)(const Window* window));

/// The displacement of a byte of a rank's part.
MPI_Aint at(const Window* window, int rank, size_t offset);

/// The ranks on this host.
MPI_Comm own_host(void);
MPI_Group group_of(int rank);
