// Windows on one host: a target that stays outside MPI, and the limits that batch systems set.

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include "fixture.h"

enum { cells = 40000 };

static void require_single_copy(void) {
  int own[2] = {getpid(), 0};
  MPI_Aint address;
  MPI_Get_address(own, &address);
  int other = own[0];
  MPI_Bcast(&other, 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Bcast(&address, 1, MPI_AINT, 0, MPI_COMM_WORLD);
  const struct iovec here = {&own[1], sizeof(int)};
  const struct iovec there = {(void*)address, sizeof(int)};  // NOLINT(performance-no-int-to-ptr)
  int works = process_vm_readv(other, &here, 1, &there, 1, 0) > 0;
  MPI_Allreduce(MPI_IN_PLACE, &works, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
  if (!works) skip_program("the kernel does not copy between processes");
}

static void access_busy_target(const Window* window) {
  static long data[cells];
  MPI_Win win = window->win;
  const long one = 1;
  long before = -1;
  MPI_Datatype odd;
  MPI_Type_vector(cells / 2, 1, 2, MPI_LONG, &odd);
  odd = committed(odd);
  const MPI_Aint first = at(window, 0, sizeof(long));
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
  MPI_Get(data, cells, MPI_LONG, 0, first, cells, MPI_LONG, win);
  MPI_Win_flush(0, win);
  for (int index = 0; index < cells; ++index) ++data[index];
  MPI_Put(data, cells, MPI_LONG, 0, first, cells, MPI_LONG, win);
  MPI_Win_unlock(0, win);

  for (int index = 0; index < cells; ++index) data[index] = 100;
  MPI_Win_lock_all(0, win);
  MPI_Accumulate(data, cells / 2, MPI_LONG, 0, first, 1, odd, MPI_SUM, win);
  MPI_Win_flush(0, win);
  MPI_Fetch_and_op(&one, &before, MPI_LONG, 0, at(window, 0, 0), MPI_SUM, win);
  MPI_Win_unlock_all(win);
  CHECK(before >= 0 && before < world_size - 1);
  MPI_Type_free(&odd);
}

static void busy_target(const Window* window) {
  if (world_rank != 0) {
    access_busy_target(window);
    return;
  }
  const long* memory = window->memory;
  while (__atomic_load_n(memory, __ATOMIC_ACQUIRE) < world_size - 1) sched_yield();
  for (int index = 0; index < cells; ++index) {
    CHECK_EQUAL(memory[1 + index], (world_size - 1L) * (index % 2 == 0 ? 101 : 1));
  }
}

TEST(operations_finish_while_the_target_computes) {
  require_single_copy();
  on_each_flavour((cells + 1) * sizeof(long), busy_target);
}

// Each target stays away now and then, so offers are taken and withdrawn at all moments.
static void add_while_targets_come_and_go(const Window* window) {
  enum { turns = 3000, counters = 600 };
  static long ones[counters];
  for (int index = 0; index < counters; ++index) ones[index] = 1;
  long last[max_ranks] = {0};
  MPI_Win_lock_all(0, window->win);
  for (int turn = 0; turn < turns * world_size; ++turn) {
    const int rank = (turn + world_rank) % world_size;
    const MPI_Aint start = at(window, rank, 0);
    long seen = -1;
    MPI_Accumulate(ones, counters, MPI_LONG, rank, start, counters, MPI_LONG, MPI_SUM, window->win);
    MPI_Fetch_and_op(ones, &seen, MPI_LONG, rank, start, MPI_SUM, window->win);
    MPI_Win_flush(rank, window->win);
    CHECK(seen > last[rank]);
    last[rank] = seen + 1;
    const double back = MPI_Wtime() + (turn % 7 == 0 ? turn % 23 * 1e-6 : 0);
    while (MPI_Wtime() < back) {
    }
  }
  MPI_Win_unlock_all(window->win);
  MPI_Barrier(MPI_COMM_WORLD);
  const long* memory = window->memory;
  for (int index = 0; index < counters; ++index) {
    CHECK_EQUAL(memory[index], (index == 0 ? 2L : 1L) * turns * world_size);
  }
}

TEST(no_update_is_lost_or_repeated) {
  on_each_flavour(cells * sizeof(long), add_while_targets_come_and_go);
}

enum { part_bytes = 64 * mebibyte };

static void put_at_both_ends(MPI_Win win, const char* own) {
  const char value = (char)(1 + world_rank);
  MPI_Win_fence(0, win);
  MPI_Put(&value, 1, MPI_CHAR, next_rank, 0, 1, MPI_CHAR, win);
  MPI_Put(&value, 1, MPI_CHAR, next_rank, part_bytes - 1, 1, MPI_CHAR, win);
  MPI_Win_fence(0, win);
  CHECK_EQUAL(own[0], 1 + previous_rank);
  CHECK_EQUAL(own[part_bytes - 1], 1 + previous_rank);
  MPI_Win_free(&win);
}

/// Returns the old limit.
static rlim_t set_limit(int resource, rlim_t bytes) {
  struct rlimit limit;
  getrlimit(resource, &limit);
  CHECK_EQUAL(setrlimit(resource, &(struct rlimit){bytes, limit.rlim_max}), 0);
  return limit.rlim_cur;
}

TEST(a_window_may_be_larger_than_a_file) {
  char* own;
  MPI_Win win;
  const rlim_t before = set_limit(RLIMIT_FSIZE, 10 * mebibyte + 1);
  MPI_Win_allocate_shared(part_bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
  put_at_both_ends(win, own);
  // No number of such files would do.
  set_limit(RLIMIT_FSIZE, 100 * (rlim_t)kibibyte);
  MPI_Win_allocate(part_bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
  put_at_both_ends(win, own);
  set_limit(RLIMIT_FSIZE, before);
}

TEST(an_allocated_window_needs_address_space_only_for_the_own_part) {
  FILE* status = fopen("/proc/self/statm", "r");
  char pages[32] = "";
  CHECK(fgets(pages, sizeof pages, status) != NULL);
  fclose(status);
  const rlim_t used = strtoul(pages, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE);
  const rlim_t before = set_limit(RLIMIT_AS, used + part_bytes * 3 / 2);
  char* own;
  MPI_Win win;
  MPI_Win_allocate(part_bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
  put_at_both_ends(win, own);
  set_limit(RLIMIT_AS, before);
}
