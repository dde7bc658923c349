// Several threads on windows.

#include <pthread.h>
#include <unistd.h>

#include "fixture.h"

enum { thread_count = 3, turns = 200, length = 1000 };

static void* add_and_fetch(void* argument) {
  const Window* window = argument;
  int ones[length];
  int before[length];
  for (int index = 0; index < length; ++index) ones[index] = 1;
  int last = -1;
  for (int turn = 0; turn < turns; ++turn) {
    const int count = turn % 2 == 0 ? 1 : length;
    MPI_Get_accumulate(ones, count, MPI_INT, before, count, MPI_INT, next_rank,
                       at(window, next_rank, 0), count, MPI_INT, MPI_SUM, window->win);
    turn % 3 == 0 ? MPI_Win_flush_all(window->win) : MPI_Win_flush_local(next_rank, window->win);
    CHECK(before[0] > last);
    last = before[0];
  }
  return NULL;
}

static void one_epoch(const Window* window) {
  pthread_t threads[thread_count];
  MPI_Win_lock_all(0, window->win);
  for (int index = 0; index < thread_count; ++index) {
    pthread_create(&threads[index], NULL, add_and_fetch, (void*)window);
  }
  for (int index = 0; index < thread_count; ++index) pthread_join(threads[index], NULL);
  MPI_Win_unlock_all(window->win);
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK_INTS((int*)window->memory, thread_count * turns, thread_count * turns / 2);
}
TEST(threads_share_an_epoch) { on_each_flavour(length * sizeof(int), one_epoch); }

static void* wait_for_lock(void* argument) {
  const Window* window = argument;
  int seen;
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window->win);
  MPI_Get(&seen, 1, MPI_INT, 1, at(window, 1, 0), 1, MPI_INT, window->win);
  MPI_Win_unlock(1, window->win);
  CHECK_EQUAL(seen, 5);
  return NULL;
}

// Rank 1 lets go of its lock only when the other thread of rank 0 has got through its own epochs.
static void blocked_thread(const Window* window) {
  if (world_rank == 1) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window->win);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 0) {
    pthread_t waiter;
    pthread_create(&waiter, NULL, wait_for_lock, (void*)window);
    for (int turn = 0; turn < turns; ++turn) {
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
      MPI_Win_unlock(0, window->win);
    }
    MPI_Ssend(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    pthread_join(waiter, NULL);
  } else if (world_rank == 1) {
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    *(int*)window->memory = 5;
    MPI_Win_unlock(1, window->win);
  }
}
TEST_WITH_RANKS(a_thread_that_waits_for_a_lock_stops_no_other, 2) {
  on_each_flavour(sizeof(int), blocked_thread);
}

// After a quarter of a second, a wait goes on in another loop, and may be asked what it needs.
static void long_wait_for_lock(const Window* window) {
  if (world_rank == 1) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window->win);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 0) {
    wait_for_lock((void*)window);
  } else if (world_rank == 1) {
    usleep(450000);
    *(int*)window->memory = 5;
    MPI_Win_unlock(1, window->win);
  }
}
TEST_WITH_RANKS(a_long_wait_takes_its_lock_once, 2) {
  on_each_flavour(sizeof(int), long_wait_for_lock);
}

static void* wait_in_fence(void* argument) {
  MPI_Win_fence(0, ((const Window*)argument)->win);
  return NULL;
}

// The other ranks join the fence only when the main thread of rank 0 has joined their barrier.
static void blocked_fence(const Window* window) {
  MPI_Win_fence(0, window->win);
  MPI_Put(&(int){9}, 1, MPI_INT, next_rank, at(window, next_rank, 0), 1, MPI_INT, window->win);
  pthread_t waiter;
  const bool early = world_rank == 0;
  if (early) pthread_create(&waiter, NULL, wait_in_fence, (void*)window);
  for (int turn = 0; turn < 20; ++turn) MPI_Barrier(MPI_COMM_WORLD);
  early ? (void)pthread_join(waiter, NULL) : (void)wait_in_fence((void*)window);
  CHECK_INTS((int*)window->memory, 9);
}
TEST(a_thread_that_waits_in_a_fence_stops_no_other) { on_each_flavour(sizeof(int), blocked_fence); }

/// Passes `value` round the ring in each kind of epoch.
static void use_each_epoch(MPI_Win win, const int* memory, int value) {
  MPI_Win_fence(0, win);
  MPI_Put(&value, 1, MPI_INT, next_rank, 0, 1, MPI_INT, win);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  CHECK_EQUAL(*memory, value);

  MPI_Group origin = group_of(previous_rank);
  MPI_Group target = group_of(next_rank);
  MPI_Win_post(origin, 0, win);
  MPI_Win_start(target, 0, win);
  MPI_Accumulate(&value, 1, MPI_INT, next_rank, 0, 1, MPI_INT, MPI_SUM, win);
  MPI_Win_complete(win);
  MPI_Win_wait(win);
  MPI_Group_free(&origin);
  MPI_Group_free(&target);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);

  int fetched = -1;
  MPI_Request request;
  MPI_Win_lock(MPI_LOCK_SHARED, next_rank, 0, win);
  MPI_Rget(&fetched, 1, MPI_INT, next_rank, 0, 1, MPI_INT, win, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQUAL(fetched, 2 * value);
  MPI_Win_unlock(next_rank, win);
}

static void* make_and_use_windows(void* argument) {
  const MPI_Comm comm = *(MPI_Comm*)argument;
  for (int turn = 0; turn < 10; ++turn) {
    int own = 0;
    int* memory = &own;
    MPI_Win win;
    if (turn % 2 == 0) {
      MPI_Win_allocate(sizeof own, 1, MPI_INFO_NULL, comm, &memory, &win);
    } else {
      MPI_Win_create(&own, sizeof own, 1, MPI_INFO_NULL, comm, &win);
    }
    use_each_epoch(win, memory, turn + 1);
    MPI_Win_free(&win);
  }
  return NULL;
}

TEST(threads_have_windows_of_their_own) {
  MPI_Comm comms[thread_count];
  pthread_t threads[thread_count];
  for (int index = 0; index < thread_count; ++index) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[index]);
    pthread_create(&threads[index], NULL, make_and_use_windows, &comms[index]);
  }
  for (int index = 0; index < thread_count; ++index) {
    pthread_join(threads[index], NULL);
    MPI_Comm_free(&comms[index]);
  }
}

static MPI_Datatype every_other_int;

static void* exchange_messages(void* argument) {
  const MPI_Comm comm = *(MPI_Comm*)argument;
  for (int turn = 0; turn < turns; ++turn) {
    int got[2] = {0};
    MPI_Sendrecv((int[]){turn, -1, turn + 1}, 1, every_other_int, next_rank, 0, got, 2, MPI_INT,
                 previous_rank, 0, comm, MPI_STATUS_IGNORE);
    CHECK_INTS(got, turn, turn + 1);
  }
  return NULL;
}

// The window is on the first endpoint, and each communicator on another. All share the type.
static void beside_messages(const Window* window) {
  MPI_Comm comms[thread_count];
  pthread_t threads[thread_count];
  MPI_Type_vector(2, 1, 2, MPI_INT, &every_other_int);
  MPI_Type_commit(&every_other_int);
  for (int index = 0; index < thread_count; ++index) MPI_Comm_dup(MPI_COMM_WORLD, &comms[index]);
  for (int index = 0; index < thread_count; ++index) {
    pthread_create(&threads[index], NULL, exchange_messages, &comms[index]);
  }
  for (int turn = 0; turn < turns; ++turn) {
    MPI_Win_lock(MPI_LOCK_SHARED, next_rank, 0, window->win);
    MPI_Accumulate((int[]){1, 2}, 2, MPI_INT, next_rank, at(window, next_rank, 0), 1,
                   every_other_int, MPI_SUM, window->win);
    MPI_Win_unlock(next_rank, window->win);
  }
  for (int index = 0; index < thread_count; ++index) {
    pthread_join(threads[index], NULL);
    MPI_Comm_free(&comms[index]);
  }
  MPI_Type_free(&every_other_int);
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK_INTS((int*)window->memory, turns, 0, 2 * turns);
}
TEST(an_epoch_runs_beside_messages_on_other_endpoints) {
  on_each_flavour(3 * sizeof(int), beside_messages);
}
