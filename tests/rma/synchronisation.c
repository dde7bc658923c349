// Epochs, and programs that poll.

#include <stdatomic.h>

#include "fixture.h"

static void ring_of_epochs(const Window* window) {
  MPI_Group origin = group_of(previous_rank);
  MPI_Group target = group_of(next_rank);
  int* memory = window->memory;
  for (int turn = 1; turn <= 30; ++turn) {
    const int unchecked = turn % 3 == 0 ? MPI_MODE_NOCHECK : 0;
    *memory = -turn;
    MPI_Win_post(origin, unchecked, window->win);
    if (unchecked) MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_start(target, unchecked, window->win);
    MPI_Accumulate(&world_rank, 1, MPI_INT, next_rank, at(window, next_rank, 0), 1, MPI_INT,
                   MPI_SUM, window->win);
    MPI_Win_complete(window->win);
    int over = turn % 2;
    if (over) MPI_Win_wait(window->win);
    while (!over) MPI_Win_test(window->win, &over);
    CHECK_EQUAL(*memory, previous_rank - turn);
  }
  MPI_Win_post(MPI_GROUP_EMPTY, 0, window->win);
  MPI_Win_start(MPI_GROUP_EMPTY, 0, window->win);
  MPI_Win_complete(window->win);
  MPI_Win_wait(window->win);
  MPI_Group_free(&origin);
  MPI_Group_free(&target);
}
TEST(post_start_complete_wait) { on_each_flavour(sizeof(int), ring_of_epochs); }

static void counting_under_lock(const Window* window) {
  const MPI_Aint counter = at(window, 0, 0);
  for (int turn = 0; turn < 100; ++turn) {
    int value;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
    MPI_Get(&value, 1, MPI_INT, 0, counter, 1, MPI_INT, window->win);
    MPI_Win_flush(0, window->win);
    ++value;
    MPI_Put(&value, 1, MPI_INT, 0, counter, 1, MPI_INT, window->win);
    MPI_Win_unlock(0, window->win);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK_EQUAL(*(int*)window->memory, world_rank == 0 ? 100 * world_size : 0);
}
TEST(an_exclusive_lock_excludes) { on_each_flavour(sizeof(int), counting_under_lock); }

typedef enum { by_sync, by_flush, by_atomics, by_requests, by_locking, styles } Style;

static int look(const Window* window, Style style) {
  const MPI_Aint own = at(window, world_rank, 0);
  int seen = 0;
  MPI_Request request;
  if (style == by_atomics) {
    MPI_Fetch_and_op(NULL, &seen, MPI_INT, world_rank, own, MPI_NO_OP, window->win);
    MPI_Win_flush_local(world_rank, window->win);
    return seen;
  }
  if (style == by_requests) {
    MPI_Rget_accumulate(NULL, 0, MPI_INT, &seen, 1, MPI_INT, world_rank, own, 1, MPI_INT, MPI_NO_OP,
                        window->win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return seen;
  }
  if (style == by_sync) MPI_Win_sync(window->win);
  if (style == by_flush) MPI_Win_flush(world_rank, window->win);
  if (style == by_locking) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, world_rank, 0, window->win);
  seen = atomic_load((atomic_int*)window->memory);
  if (style == by_locking) MPI_Win_unlock(world_rank, window->win);
  return seen;
}

static void pass_on(const Window* window, Style style, int token) {
  if (style == by_locking) MPI_Win_lock(MPI_LOCK_SHARED, next_rank, 0, window->win);
  MPI_Accumulate(&token, 1, MPI_INT, next_rank, at(window, next_rank, 0), 1, MPI_INT, MPI_REPLACE,
                 window->win);
  MPI_Win_flush_all(window->win);
  if (style == by_locking) MPI_Win_unlock(next_rank, window->win);
}

static void token_ring(const Window* window) {
  int token = 0;
  for (Style style = 0; style < styles; ++style) {
    if (style != by_locking) MPI_Win_lock_all(0, window->win);
    for (int lap = 0; lap < 3; ++lap) {
      if (world_rank == 0) pass_on(window, style, token + 1);
      while (look(window, style) == token) continue;
      CHECK_EQUAL(look(window, style), ++token);
      if (world_rank != 0) pass_on(window, style, token);
    }
    if (style != by_locking) MPI_Win_unlock_all(window->win);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}
TEST(polling_ones_own_memory_makes_progress) { on_each_flavour(sizeof(int), token_ring); }

static void busy_target(const Window* window) {
  int value = 42;
  if (world_rank == 0) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window->win);
    MPI_Put(&value, 1, MPI_INT, 1, at(window, 1, 0), 1, MPI_INT, window->win);
    MPI_Win_unlock(1, window->win);
    MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
  } else if (world_rank == 1) {
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQUAL(*(int*)window->memory, value);
  }
}
TEST_WITH_RANKS(a_target_serves_from_any_call, 2) { on_each_flavour(sizeof(int), busy_target); }

TEST(a_lock_on_a_shared_window_covers_loads_and_stores) {
  MPI_Comm host = own_host();
  int* counter;
  MPI_Win win;
  MPI_Win_allocate_shared(rank_in(host) == 0 ? sizeof(int) : 0, 1, MPI_INFO_NULL, host, &counter,
                          &win);
  MPI_Aint size;
  int unit;
  MPI_Win_shared_query(win, 0, &size, &unit, &counter);
  if (rank_in(host) == 0) *counter = 0;
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  for (int turn = 0; turn < 50; ++turn) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    const int before = *counter;
    int arrived;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, host, &arrived, MPI_STATUS_IGNORE);  // Gives way.
    *counter = before + 1;
    MPI_Win_unlock(0, win);
  }
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  CHECK_EQUAL(*counter, 50L * size_of(host));
  MPI_Win_free(&win);
  MPI_Comm_free(&host);
}

// The standard wants it on all ranks or none, but other libraries forgive this.
TEST(a_fence_holds_when_only_some_ranks_assert_that_nothing_precedes) {
  int cell = -1;
  MPI_Win win;
  MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_fence(0, win);
  for (int turn = 0; turn < 20; ++turn) {
    if (world_rank == 0) MPI_Put(&turn, 1, MPI_INT, world_size - 1, 0, 1, MPI_INT, win);
    MPI_Win_fence(world_rank == 0 ? 0 : MPI_MODE_NOPRECEDE, win);
    if (world_rank == world_size - 1) CHECK_EQUAL(cell, turn);
    MPI_Win_fence(0, win);
  }
  MPI_Win_free(&win);
}
