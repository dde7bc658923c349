// One-sided scenes, on a window made by `window=create` or else by MPI_Win_allocate.

#include "scenes.h"

static MPI_Win window;
static MPI_Group partner;

static void open_window(void) {
  void* base = NULL;
  if (option_is("window", "create")) {
    MPI_Win_create(in, 64, sizeof(int), MPI_INFO_NULL, comm, &window);
  } else {
    MPI_Win_allocate(64, sizeof(int), MPI_INFO_NULL, comm, &base, &window);
  }
  MPI_Group all;
  MPI_Win_get_group(window, &all);
  MPI_Group_incl(all, 1, &other, &partner);
  MPI_Group_free(&all);
}

static void close_window(void) {
  MPI_Group_free(&partner);
  MPI_Win_free(&window);
}

static void access_other(void) {
  MPI_Request request;
  if (option_is("access", "Put")) MPI_Put(out, 1, MPI_INT, other, 0, 1, MPI_INT, window);
  if (option_is("access", "Get")) MPI_Get(out, 1, MPI_INT, other, 0, 1, MPI_INT, window);
  if (option_is("access", "Rput"))
    MPI_Rput(out, 1, MPI_INT, other, 0, 1, MPI_INT, window, &request);
  if (option_is("access", "Accumulate")) {
    MPI_Accumulate(out, 1, MPI_INT, other, 0, 1, MPI_INT, MPI_SUM, window);
  }
  if (option_is("access", "Fetch_and_op")) {
    MPI_Fetch_and_op(out, out + 1, MPI_INT, other, 0, MPI_SUM, window);
  }
}

/// The odd rank accesses the other after what `epoch=` says.
SCENE(outside_an_epoch) {
  open_window();
  if (option_is("epoch", "last_fence")) {
    MPI_Win_fence(0, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  }
  if (option_is("epoch", "unlocked")) {
    MPI_Win_lock(MPI_LOCK_SHARED, other, 0, window);
    MPI_Win_unlock(other, window);
  }
  if (option_is("epoch", "completed")) {
    MPI_Win_post(partner, 0, window);
    MPI_Win_start(partner, 0, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
  }
  if (option_is("epoch", "own_lock")) MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
  if (option_is("epoch", "unclosed_fence")) MPI_Win_fence(0, window);
  if (is_odd) access_other();
  if (option_is("epoch", "own_lock")) MPI_Win_unlock(rank, window);
  close_window();
}

SCENE(fence_against_receive) {
  open_window();
  if (is_odd) finish(begin_receive(in + 100, other, comm));
  MPI_Win_fence(0, window);
  MPI_Win_fence(0, window);
  if (!is_odd) finish(begin_send(out, other, comm));
  close_window();
}

/// Each rank waits for the end of an access that the other begins only afterwards.
SCENE(wait_before_start) {
  open_window();
  MPI_Win_post(partner, 0, window);
  MPI_Win_wait(window);
  MPI_Win_start(partner, 0, window);
  MPI_Win_complete(window);
  close_window();
}

SCENE(start_before_post) {
  open_window();
  MPI_Win_start(partner, 0, window);
  MPI_Get(out, 1, MPI_INT, other, 0, 1, MPI_INT, window);
  MPI_Win_complete(window);
  MPI_Win_post(partner, 0, window);
  MPI_Win_wait(window);
  close_window();
}

static void hold_lock(int target) {
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
  MPI_Get(out, 1, MPI_INT, target, 0, 1, MPI_INT, window);
  MPI_Win_flush(target, window);
}

SCENE(crossed_locks) {
  open_window();
  hold_lock(rank);
  MPI_Barrier(comm);
  hold_lock(other);
  MPI_Win_unlock(other, window);
  MPI_Win_unlock(rank, window);
  close_window();
}

/// The odd rank wants a lock that the first holds while it is slow, or while it waits for the odd.
SCENE(lock_is_held) {
  open_window();
  if (!is_odd) hold_lock(0);
  MPI_Barrier(comm);
  if (is_odd) hold_lock(0);
  if (option_is("slow", "yes")) {
    if (!is_odd) be_slow();
  } else {
    finish(is_odd ? begin_send(out, other, comm) : begin_receive(in + 100, other, comm));
  }
  MPI_Win_unlock(0, window);
  close_window();
}
