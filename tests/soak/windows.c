// A window, and a few epochs on it. In each, every rank accesses the one a certain distance ahead.

#include <stdlib.h>

#include "buffers.h"

/// A window holds three rows of `items` words, and a counter.
enum { put_row, get_row, sum_row, rows };

typedef struct {
  const Party* party;
  MPI_Win handle;
  uint32_t* words;
  int items;
  uint64_t key;
  int epochs;  ///< Those that are over.
  int target;
  int origin;
  Buffer put;
  Buffer got;
  Buffer added;
  uint32_t fetched;
} Window;

static uint64_t key_of(const Window* window, int row, int rank) {
  return mix(window->key + row, row == put_row ? rank * 100 + window->epochs : rank);
}

static MPI_Aint start_of(const Window* window, int row) { return (MPI_Aint)row * window->items; }

static void prepare(Window* window) {
  const int distance = below(&common, window->party->size);
  window->target = ahead(window->party, distance);
  window->origin = ahead(window->party, -distance);
  window->put = choose_buffer(unit_word, window->items);
  window->got = choose_buffer(unit_word, window->items);
  window->added = choose_buffer(unit_word, window->items);
  fill(&window->put, 0, window->items, key_of(window, put_row, window->party->rank));
  expect(&window->got, 0, window->items, key_of(window, get_row, window->target));
  fill(&window->added, 0, window->items, key_of(window, sum_row, window->target));
}

#define ROW(window, row) (window)->target, start_of(window, row), (window)->items, MPI_UINT32_T

/// Only a passive epoch may have requests.
static void access_target(Window* window, bool passive) {
  static const uint32_t one = 1;
  const MPI_Win handle = window->handle;
  dawdle();
  MPI_Fetch_and_op(&one, &window->fetched, MPI_UINT32_T, window->target, start_of(window, rows),
                   MPI_SUM, handle);
  if (passive && one_in(&own, 2)) {
    MPI_Request requests[3];
    MPI_Rput(WHOLE(window->put), ROW(window, put_row), handle, &requests[0]);
    MPI_Rget(WHOLE(window->got), ROW(window, get_row), handle, &requests[1]);
    MPI_Raccumulate(WHOLE(window->added), ROW(window, sum_row), MPI_SUM, handle, &requests[2]);
    complete(3, requests, MPI_STATUSES_IGNORE);
    verify(&window->got);
  } else {
    MPI_Put(WHOLE(window->put), ROW(window, put_row), handle);
    MPI_Get(WHOLE(window->got), ROW(window, get_row), handle);
    MPI_Accumulate(WHOLE(window->added), ROW(window, sum_row), MPI_SUM, handle);
  }
  dawdle();
}

static void between_fences(Window* window) {
  MPI_Win_fence(MPI_MODE_NOPRECEDE, window->handle);
  access_target(window, false);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window->handle);
}

static void posted_and_started(Window* window) {
  MPI_Group all;
  MPI_Group origin;
  MPI_Group target;
  MPI_Win_get_group(window->handle, &all);
  MPI_Group_incl(all, 1, &window->origin, &origin);
  MPI_Group_incl(all, 1, &window->target, &target);
  dawdle();
  MPI_Win_post(origin, 0, window->handle);
  MPI_Win_start(target, 0, window->handle);
  access_target(window, false);
  MPI_Win_complete(window->handle);
  if (one_in(&own, 4)) {
    for (int done = 0, polls = 0; !done; rest(&polls)) MPI_Win_test(window->handle, &done);
  } else {
    MPI_Win_wait(window->handle);
  }
  MPI_Group_free(&all);
  MPI_Group_free(&origin);
  MPI_Group_free(&target);
}

static void under_a_lock(Window* window) {
  const int kind = one_in(&own, 2) ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE;
  MPI_Win_lock(kind, window->target, 0, window->handle);
  access_target(window, true);
  MPI_Win_unlock(window->target, window->handle);
  MPI_Barrier(window->party->comm);
}

static void under_all_locks(Window* window) {
  MPI_Win_lock_all(0, window->handle);
  access_target(window, true);
  MPI_Win_flush(window->target, window->handle);
  verify(&window->got);
  MPI_Win_unlock_all(window->handle);
  MPI_Barrier(window->party->comm);
}

static void verify_epoch(Window* window) {
  const int rank = window->party->rank;
  REQUIRE(window->fetched == (uint32_t)window->epochs);
  retire(&window->put);
  retire(&window->got);
  retire(&window->added);
  const uint64_t put_key = key_of(window, put_row, window->origin);
  const uint64_t sum_key = key_of(window, sum_row, rank);
  const uint32_t epochs = ++window->epochs;
  MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window->handle);
  for (int index = 0; index < window->items; index++) {
    REQUIRE(window->words[start_of(window, put_row) + index] == word_of(put_key, index));
    REQUIRE(window->words[start_of(window, sum_row) + index] == word_of(sum_key, index) * epochs);
  }
  REQUIRE(window->words[start_of(window, rows)] == epochs);
  MPI_Win_unlock(rank, window->handle);
  MPI_Barrier(window->party->comm);
}

/// Each rank adds 1 to the first rank's counter by a get and a put, which only the lock keeps
/// apart. A rank may dawdle while it holds the lock.
static void contend(Window* window) {
  const MPI_Aint counter = start_of(window, rows);
  uint32_t value = 0;
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->handle);
  MPI_Get(&value, 1, MPI_UINT32_T, 0, counter, 1, MPI_UINT32_T, window->handle);
  MPI_Win_flush(0, window->handle);
  sleep_for(take_dawdling());
  const uint32_t next = value + 1;
  MPI_Put(&next, 1, MPI_UINT32_T, 0, counter, 1, MPI_UINT32_T, window->handle);
  MPI_Win_unlock(0, window->handle);
  uint32_t highest = 0;
  MPI_Allreduce(&next, &highest, 1, MPI_UINT32_T, MPI_MAX, window->party->comm);
  REQUIRE(highest == (uint32_t)(window->epochs + window->party->size));
}

static void initialise(Window* window) {
  const int rank = window->party->rank;
  const uint64_t key = key_of(window, get_row, rank);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window->handle);
  for (int index = 0; index <= start_of(window, rows); index++) window->words[index] = 0;
  for (int index = 0; index < window->items; index++) {
    window->words[start_of(window, get_row) + index] = word_of(key, index);
  }
  MPI_Win_unlock(rank, window->handle);
  MPI_Barrier(window->party->comm);
}

void step_window(const Party* party) {
  static void (*const epochs[])(Window*) = {between_fences, posted_and_started, under_a_lock,
                                            under_all_locks};
  Window window = {.party = party, .key = draw(&common)};
  window.items = choose_items(&common, unit_word, 140 << 10);
  const MPI_Aint bytes = (start_of(&window, rows) + 1) * (MPI_Aint)sizeof(uint32_t);
  void* owned = one_in(&common, 2) ? malloc(bytes) : NULL;
  if (owned != NULL) {
    window.words = owned;
    MPI_Win_create(owned, bytes, sizeof(uint32_t), MPI_INFO_NULL, party->comm, &window.handle);
  } else {
    MPI_Win_allocate(bytes, sizeof(uint32_t), MPI_INFO_NULL, party->comm, &window.words,
                     &window.handle);
  }
  initialise(&window);
  for (int left = below(&common, 4); left > 0; left--) {
    prepare(&window);
    epochs[below(&common, sizeof epochs / sizeof *epochs)](&window);
    verify_epoch(&window);
  }
  if (one_in(&common, 2)) contend(&window);
  dawdle();
  MPI_Win_free(&window.handle);
  free(owned);
}
