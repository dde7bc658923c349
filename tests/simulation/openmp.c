// Teams of four OpenMP threads. Each scene reports the time that it has taken.

#include <tutti/simulation.h>

#include "scenes.h"

static void charge_seconds(double seconds) { tutti_charge_flops(1e9 * seconds); }

/// Another thread is the slowest in each of two loops: 5 s on the path, and 14 s of work in each.
SCENE(static_loops) {
#pragma omp parallel num_threads(4)
  for (int slowest = 1; slowest <= 2; slowest++) {
#pragma omp for schedule(static)
    for (int index = 0; index < 4; index++) charge_seconds(index == slowest ? 5 : 3);
  }
  charge_seconds(1);
  if (rank == 0) report("wtime", MPI_Wtime());
}

/// Forty chunks, of which the first takes `number` seconds and the others one.
SCENE(dynamic_loop) {
#pragma omp parallel for num_threads(4) schedule(dynamic)
  for (int index = 0; index < 40; index++) charge_seconds(index == 0 ? (double)number : 1);
  report("wtime", MPI_Wtime());
}

SCENE(critical) {
#pragma omp parallel for num_threads(4) schedule(static)
  for (int index = 0; index < 8; index++) {
#pragma omp critical
    charge_seconds(1);
  }
#pragma omp parallel for num_threads(4) schedule(static, 1) ordered
  for (int index = 0; index < 8; index++) {
#pragma omp ordered
    charge_seconds(10);
  }
  report("wtime", MPI_Wtime());
}

SCENE(sampled_loop) {
  for (int step = 0; step < 10; step++) {
    TUTTI_SAMPLE(2) {
#pragma omp parallel for num_threads(4) schedule(static)
      for (int index = 0; index < 4; index++) charge_seconds(index + 1);
    }
  }
  report("wtime", MPI_Wtime());
}

SCENE(tasks) {
#pragma omp parallel num_threads(4)
#pragma omp single nowait
  for (int index = 0; index < 8; index++) {
#pragma omp task
    charge_seconds(1);
  }
  report("wtime", MPI_Wtime());
}
