// Finds out whether the cores of two ranks share a cache just now. The host of a virtual machine
// moves them about, which changes every time up to threefold.

#define _POSIX_C_SOURCE 200809L
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "benchmark.h"

enum { laps = 3, round_trips = 40 };
/// A cache line takes 40 to 80 ns from core to core through a shared cache, and 150 or more
/// without.
static const double longest_near_trip = 110e-9;

static atomic_uint* ball;
static unsigned side;

void watch_spells(const char* path) {
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  side = rank;
  const int file = open(path, O_RDWR | O_CREAT, 0600);
  require(file >= 0 && ftruncate(file, sizeof *ball) == 0, "cannot write the file of --spells");
  ball = mmap(NULL, sizeof *ball, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  require(ball != MAP_FAILED, "cannot map the file of --spells");
  close(file);
  if (side == 0) atomic_store(ball, 0);
  MPI_Barrier(MPI_COMM_WORLD);
}

static double time_round_trips(void) {
  const double start = MPI_Wtime();
  for (int trip = 0; trip < round_trips; ++trip) {
    while (atomic_load_explicit(ball, memory_order_acquire) != side) continue;
    atomic_store_explicit(ball, 1 - side, memory_order_release);
  }
  return MPI_Wtime() - start;
}

Spell current_spell(void) {
  if (ball == NULL) return any_spell;
  double fastest = time_round_trips();
  for (int lap = 1; lap < laps; ++lap) {
    const double seconds = time_round_trips();
    if (seconds < fastest) fastest = seconds;
  }
  MPI_Allreduce(MPI_IN_PLACE, &fastest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return fastest / (2 * round_trips) < longest_near_trip ? near_spell : far_spell;
}
