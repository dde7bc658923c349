// One-sided calls to the next rank, on a window of the program's own memory: the buffer `in`.

#include <string.h>

#include "benchmark.h"

static void create_window(Trial* trial) {
  MPI_Win_create(trial->in, trial->size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &trial->window);
}

static void lock_window(Trial* trial) {
  create_window(trial);
  MPI_Win_lock_all(0, trial->window);
  trial->is_window_locked = true;
}

static void put_with_fence(Trial* trial, int stamp) {
  write_bytes(trial->out, trial->size, stamp + trial->rank);
  MPI_Win_fence(MPI_MODE_NOPRECEDE, trial->window);
  MPI_Put(trial->out, trial->size, MPI_BYTE, trial->next, 0, trial->size, MPI_BYTE, trial->window);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, trial->window);
  check_bytes(trial->in, trial->size, stamp + trial->previous);
}

static void expose_rank(Trial* trial) {
  write_bytes(trial->in, trial->size, trial->rank);
  lock_window(trial);
}

static void get_with_flush(Trial* trial, int stamp) {
  (void)stamp;
  write_bytes(trial->out, trial->size, trial->next + 1);
  MPI_Get(trial->out, trial->size, MPI_BYTE, trial->next, 0, trial->size, MPI_BYTE, trial->window);
  MPI_Win_flush(trial->next, trial->window);
  check_bytes(trial->out, trial->size, trial->next);
}

/// Every rank adds the same, so the window must hold what this rank has added to its neighbour's.
static void check_total(Trial* trial) {
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_sync(trial->window);
  const double* sums = (const double*)trial->in;
  require(sums[0] == trial->total && memcmp(sums, sums + 1, trial->size - sizeof(double)) == 0,
          "an accumulated sum is wrong");
}

static void expose_zeros(Trial* trial) {
  write_bytes(trial->in, trial->size, 0);
  lock_window(trial);
  trial->check_at_end = check_total;
}

static void accumulate(Trial* trial, int stamp) {
  const int count = trial->size / (int)sizeof(double);
  double* values = (double*)trial->out;
  for (int index = 0; index < count; ++index) values[index] = stamp;
  MPI_Accumulate(values, count, MPI_DOUBLE, trial->next, 0, count, MPI_DOUBLE, MPI_SUM,
                 trial->window);
  MPI_Win_flush(trial->next, trial->window);
  trial->total += stamp;
}

const Case one_sided_cases[] = {
    {"put-fence", "MPI_Put between two fences", pattern_sizes, put_with_fence, create_window, 1, 1,
     1},
    {"get-flush", "MPI_Get and MPI_Win_flush", pattern_sizes, get_with_flush, expose_rank, 1, 1, 1},
    {"accumulate", "a sum of doubles and MPI_Win_flush", pattern_sizes, accumulate, expose_zeros,
     sizeof(double), 1, 1},
    {0},
};
