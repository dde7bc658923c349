// Wrong calls get the right error class, and change nothing.

#include <stdlib.h>

#include "fixture.h"

static void bad_arguments(const Window* window) {
  MPI_Win win = window->win;
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  const MPI_Aint start = at(window, 0, 0);
  int data[2] = {1, 1};
  int old;
  MPI_Datatype mixed;
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4}, (MPI_Datatype[]){MPI_INT, MPI_FLOAT},
                         &mixed);
  CHECK_ERROR(MPI_Win_lock(0, 0, 0, win), MPI_ERR_LOCKTYPE);
  CHECK_ERROR(MPI_Win_lock(MPI_LOCK_SHARED, world_size, 0, win), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Win_lock_all(MPI_MODE_NOPUT, win), MPI_ERR_ASSERT);
  CHECK_ERROR(MPI_Win_fence(1, win), MPI_ERR_ASSERT);
  CHECK_ERROR(MPI_Win_set_attr(win, MPI_WIN_SIZE, NULL), MPI_ERR_KEYVAL);
  MPI_Win_fence(0, win);
  // From here on, the shortest paths are open to this element.
  MPI_Fetch_and_op(NULL, &old, MPI_INT, 0, start, MPI_NO_OP, win);
  MPI_Win_fence(0, win);
  CHECK_ERROR(MPI_Put(data, 1, MPI_INT, MPI_ANY_SOURCE, start, 1, MPI_INT, win), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Put(data, 1, MPI_INT, 0, start, -1, MPI_INT, win), MPI_ERR_COUNT);
  CHECK_ERROR(MPI_Put(data, 2, MPI_INT, 0, start, 1, mixed, win), MPI_ERR_TYPE);
  CHECK_ERROR(MPI_Put(data, 2, MPI_INT, 0, start, 1, MPI_INT, win), MPI_ERR_TRUNCATE);
  CHECK_ERROR(MPI_Get(data, 1, MPI_INT, 0, start, 2, MPI_INT, win), MPI_ERR_TRUNCATE);
  CHECK_ERROR(MPI_Accumulate(data, 1, committed(mixed), 0, start, 1, mixed, MPI_SUM, win),
              MPI_ERR_TYPE);
  CHECK_ERROR(MPI_Accumulate(data, 1, MPI_INT, 0, start, 1, MPI_FLOAT, MPI_SUM, win), MPI_ERR_TYPE);
  CHECK_ERROR(MPI_Accumulate(data, 1, MPI_INT, 0, start, 1, MPI_INT, MPI_NO_OP, win), MPI_ERR_OP);
  CHECK_ERROR(MPI_Accumulate(data, 1, MPI_WCHAR, 0, start, 1, MPI_WCHAR, MPI_SUM, win), MPI_ERR_OP);
  CHECK_ERROR(
      MPI_Get_accumulate(data, 0, MPI_BYTE, &old, 0, MPI_BYTE, 0, start, 0, MPI_BYTE, MPI_SUM, win),
      MPI_SUCCESS);
  CHECK_ERROR(MPI_Fetch_and_op(data, &old, MPI_FLOAT, 0, start, MPI_BAND, win), MPI_ERR_OP);
  CHECK_ERROR(MPI_Fetch_and_op(data, NULL, MPI_INT, 0, start, MPI_SUM, win), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Compare_and_swap(data, data, &old, MPI_FLOAT, 0, start, win), MPI_ERR_TYPE);
  if (window->flavour == MPI_WIN_FLAVOR_DYNAMIC) {
    MPI_Aint size;
    void* base;
    CHECK_ERROR(MPI_Win_attach(win, (char*)window->memory + 7, 1), MPI_ERR_RMA_ATTACH);
    CHECK_ERROR(MPI_Win_detach(win, data), MPI_ERR_RMA_ATTACH);
    CHECK_ERROR(MPI_Win_shared_query(win, 0, &size, &old, &base), MPI_ERR_RMA_FLAVOR);
  } else {
    CHECK_ERROR(MPI_Put(data, 1, MPI_INT, 0, -1, 1, MPI_INT, win), MPI_ERR_DISP);
    CHECK_ERROR(MPI_Win_attach(win, data, sizeof data), MPI_ERR_RMA_FLAVOR);
  }
  CHECK_EQUAL(MPI_Win_fence(0, win), MPI_SUCCESS);
  CHECK_INTS((int*)window->memory, 0, 0);
  MPI_Type_free(&mixed);
}
TEST(arguments_are_checked) { on_each_flavour(8, bad_arguments); }

#define CHECK_OUT_OF_TURN(call) CHECK_ERROR(call, MPI_ERR_RMA_SYNC)

static void bad_epochs(const Window* window) {
  MPI_Win win = window->win;
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  const MPI_Aint start = at(window, next_rank, 0);
  int data;
  CHECK_OUT_OF_TURN(MPI_Get(&data, 1, MPI_INT, next_rank, start, 1, MPI_INT, win));
  CHECK_OUT_OF_TURN(MPI_Win_unlock(next_rank, win));
  CHECK_OUT_OF_TURN(MPI_Win_unlock_all(win));
  CHECK_OUT_OF_TURN(MPI_Win_flush(next_rank, win));
  CHECK_OUT_OF_TURN(MPI_Win_flush_all(win));
  CHECK_OUT_OF_TURN(MPI_Win_complete(win));
  CHECK_OUT_OF_TURN(MPI_Win_wait(win));

  MPI_Win_lock(MPI_LOCK_SHARED, next_rank, 0, win);
  CHECK_OUT_OF_TURN(MPI_Win_lock(MPI_LOCK_SHARED, next_rank, 0, win));
  CHECK_OUT_OF_TURN(MPI_Win_lock_all(0, win));
  CHECK_OUT_OF_TURN(MPI_Win_fence(0, win));
  CHECK_OUT_OF_TURN(MPI_Win_start(MPI_GROUP_EMPTY, 0, win));
  CHECK_OUT_OF_TURN(MPI_Win_free(&win));
  if (world_size > 1) CHECK_OUT_OF_TURN(MPI_Get(&data, 1, MPI_INT, world_rank, 0, 1, MPI_INT, win));
  CHECK_EQUAL(MPI_Win_unlock(next_rank, win), MPI_SUCCESS);

  MPI_Win_post(MPI_GROUP_EMPTY, 0, win);
  MPI_Win_start(MPI_GROUP_EMPTY, 0, win);
  CHECK_OUT_OF_TURN(MPI_Win_post(MPI_GROUP_EMPTY, 0, win));
  CHECK_OUT_OF_TURN(MPI_Get(&data, 1, MPI_INT, next_rank, start, 1, MPI_INT, win));
  CHECK_EQUAL(MPI_Win_complete(win), MPI_SUCCESS);
  CHECK_EQUAL(MPI_Win_wait(win), MPI_SUCCESS);

  MPI_Win_fence(0, win);
  MPI_Get(&data, 1, MPI_INT, next_rank, start, 1, MPI_INT, win);
  CHECK_OUT_OF_TURN(MPI_Win_lock_all(0, win));
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  CHECK_OUT_OF_TURN(MPI_Get(&data, 1, MPI_INT, next_rank, start, 1, MPI_INT, win));
}
TEST(epochs_are_checked) { on_each_flavour(8, bad_epochs); }

enum { window_bytes = 200000 };

/// Where only the target knows its size, the error comes from the call that completes the
/// operation.
static int completed(int code, MPI_Win win) {
  const int later = MPI_Win_flush(next_rank, win);
  CHECK(code == MPI_SUCCESS || later == MPI_SUCCESS);
  return code != MPI_SUCCESS ? code : later;
}
#define CHECK_OUT_OF_RANGE(call) CHECK_ERROR(completed(call, win), MPI_ERR_RMA_RANGE)

static void beyond_the_end(const Window* window) {
  static char data[window_bytes];
  static char result[window_bytes];
  MPI_Win win = window->win;
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  for (int index = 0; index < window_bytes; ++index) data[index] = 1;
  MPI_Datatype backwards;
  MPI_Type_vector(2, 1, -1, MPI_CHAR, &backwards);
  MPI_Win_lock_all(0, win);
  for (int count = 1; count <= window_bytes; count *= 400) {
    const MPI_Aint late = at(window, next_rank, window_bytes - (size_t)count + 1);
    CHECK_OUT_OF_RANGE(MPI_Put(data, count, MPI_CHAR, next_rank, late, count, MPI_CHAR, win));
    CHECK_OUT_OF_RANGE(MPI_Get(result, count, MPI_CHAR, next_rank, late, count, MPI_CHAR, win));
    CHECK_OUT_OF_RANGE(MPI_Get_accumulate(data, count, MPI_CHAR, result, count, MPI_CHAR, next_rank,
                                          late, count, MPI_CHAR, MPI_SUM, win));
  }
  const MPI_Aint start = at(window, next_rank, 0);
  CHECK_OUT_OF_RANGE(MPI_Put(data, 2, MPI_CHAR, next_rank, start, 1, committed(backwards), win));
  CHECK_OUT_OF_RANGE(MPI_Fetch_and_op(data, result, MPI_INT, next_rank, INT64_MAX, MPI_SUM, win));
  CHECK_EQUAL(MPI_Win_unlock_all(win), MPI_SUCCESS);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int index = 0; index < window_bytes; ++index) CHECK(((char*)window->memory)[index] == 0);
  MPI_Type_free(&backwards);
}
TEST(nothing_is_written_outside_the_window) { on_each_flavour(window_bytes, beyond_the_end); }

TEST(a_window_that_cannot_be_made_fails_on_all_ranks) {
  MPI_Comm world = forgiving_world();
  MPI_Win win;
  void* memory;
  CHECK_ERROR(MPI_Win_create(NULL, -1, 1, MPI_INFO_NULL, world, &win), MPI_ERR_SIZE);
  CHECK_ERROR(MPI_Win_create(NULL, 0, 0, MPI_INFO_NULL, world, &win), MPI_ERR_DISP);
  MPI_Comm host = own_host();
  MPI_Comm_set_errhandler(host, MPI_ERRORS_RETURN);
  // A sanitizer's allocator would end a rank that asks for so much on its own.
  for (int bits = 46; bits < 63 && size_of(host) > 1; bits += 16) {
    const MPI_Aint size = rank_in(host) == 1 ? (MPI_Aint)1 << bits : 8;
    CHECK_ERROR(MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, host, &memory, &win),
                MPI_ERR_NO_MEM);
  }
  if (size_of(host) < world_size) {
    CHECK_ERROR(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, world, &memory, &win),
                MPI_ERR_RMA_SHARED);
  }
  MPI_Comm_free(&host);
  MPI_Comm_free(&world);
}

static MPI_Win handled_window;
static int handled_code;

// NOLINTNEXTLINE(readability-non-const-parameter): the standard gives the type.
static void note_error(MPI_Win* win, int* code, ...) {
  handled_window = *win;
  handled_code = *code;
}

TEST(errors_go_to_the_handler_of_the_window) {
  MPI_Comm world = forgiving_world();
  MPI_Win win;
  MPI_Errhandler handler;
  MPI_Win_create_dynamic(MPI_INFO_NULL, world, &win);
  MPI_Win_get_errhandler(win, &handler);
  CHECK(handler == MPI_ERRORS_ARE_FATAL);
  MPI_Win_create_errhandler(note_error, &handler);
  CHECK_ERROR(MPI_Comm_set_errhandler(world, handler), MPI_ERR_ERRHANDLER);
  MPI_Win_set_errhandler(win, handler);
  MPI_Errhandler_free(&handler);
  CHECK_ERROR(MPI_Win_wait(win), MPI_ERR_RMA_SYNC);
  CHECK(handled_window == win);
  CHECK_ERROR(handled_code, MPI_ERR_RMA_SYNC);
  CHECK_EQUAL(MPI_Win_call_errhandler(win, MPI_ERR_OTHER), MPI_SUCCESS);
  CHECK_EQUAL(handled_code, MPI_ERR_OTHER);
  MPI_Win_free(&win);
  MPI_Comm_free(&world);
}
