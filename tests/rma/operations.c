// What puts, gets, accumulates and atomics do to the data.

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "fixture.h"

enum { most = 70000 };

static void strided_round_trip(const Window* window, int count) {
  static int sent[3 * most];
  static int back[most];
  int* memory = window->memory;
  for (int index = 0; index < count; ++index) sent[3L * index] = world_rank + count + index;
  MPI_Datatype thirds;
  MPI_Datatype backwards;
  MPI_Type_vector(count, 1, 3, MPI_INT, &thirds);
  MPI_Type_vector(count, 1, -2, MPI_INT, &backwards);
  const MPI_Aint last = at(window, next_rank, 2 * sizeof(int) * (size_t)(count - 1));
  MPI_Win_fence(MPI_MODE_NOPRECEDE, window->win);
  MPI_Put(sent, 1, committed(thirds), next_rank, last, 1, committed(backwards), window->win);
  MPI_Type_free(&thirds);
  MPI_Win_fence(0, window->win);
  MPI_Get_c(back, count, MPI_INT, next_rank, last, 1, backwards, window->win);
  MPI_Type_free(&backwards);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
  for (int index = 0; index < count; ++index) {
    CHECK_EQUAL(back[index], world_rank + count + index);
    CHECK_EQUAL(memory[2L * (count - 1 - index)], previous_rank + count + index);
    CHECK_EQUAL(memory[2L * index + 1], 0);
  }
}

static void derived_types(const Window* window) {
  const int counts[] = {1, 2, 512, 513, 20000, most};
  for (int row = 0; row < LENGTH(counts); ++row) strided_round_trip(window, counts[row]);
}
TEST(derived_types_at_both_ends) { on_each_flavour(2 * sizeof(int) * most, derived_types); }

static void requests(const Window* window) {
  static double values[most];
  static double before[most];
  const MPI_Aint start = at(window, next_rank, 0);
  MPI_Request request;
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next_rank, 0, window->win);
  for (int count = 1; count <= most; count *= 40) {
    for (int index = 0; index < count; ++index) values[index] = index;
    MPI_Rput(values, count, MPI_DOUBLE, next_rank, start, count, MPI_DOUBLE, window->win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int index = 0; index < count; ++index) values[index] = 0.5;
    MPI_Win_flush(next_rank, window->win);
    MPI_Raccumulate(values, count, MPI_DOUBLE, next_rank, start, count, MPI_DOUBLE, MPI_SUM,
                    window->win, &request);
    MPI_Request_free(&request);
    MPI_Rget_accumulate(values, count, MPI_DOUBLE, before, count, MPI_DOUBLE, next_rank, start,
                        count, MPI_DOUBLE, MPI_PROD, window->win, &request);
    while (!is_complete(&request)) continue;
    for (int index = 0; index < count; ++index) CHECK(before[index] == index + 0.5);
    MPI_Win_flush(next_rank, window->win);
    MPI_Rget(before, count, MPI_DOUBLE, next_rank, start, count, MPI_DOUBLE, window->win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int index = 0; index < count; ++index) CHECK(before[index] == (index + 0.5) / 2);
  }
  MPI_Win_unlock(next_rank, window->win);
}
TEST(the_forms_with_requests) { on_each_flavour(sizeof(double) * most, requests); }

// Half of the turns add to one element and half to all, which takes another way.
static void mixed_counts(const Window* window) {
  enum { length = 600, turns = 1500, place = 300 };
  static long ones[length];
  for (int index = 0; index < length; ++index) ones[index] = 1;
  long last = -1;
  MPI_Win_lock_all(0, window->win);
  for (int turn = 0; turn < 2 * turns; ++turn) {
    if ((turn + world_rank) % 2 == 0) {
      MPI_Accumulate(ones, length, MPI_LONG, 0, at(window, 0, 0), length, MPI_LONG, MPI_SUM,
                     window->win);
      continue;
    }
    long before;
    MPI_Fetch_and_op(ones, &before, MPI_LONG, 0, at(window, 0, place * sizeof(long)), MPI_SUM,
                     window->win);
    MPI_Win_flush_local(0, window->win);
    CHECK(before > last);
    last = before;
  }
  MPI_Win_unlock_all(window->win);
  MPI_Barrier(MPI_COMM_WORLD);
  const long* memory = window->memory;
  for (int index = 0; index < length && world_rank == 0; ++index) {
    CHECK_EQUAL(memory[index], (index == place ? 2L : 1L) * turns * world_size);
  }
}
TEST(accumulates_of_any_count_are_atomic_together) {
  on_each_flavour(600 * sizeof(long), mixed_counts);
}

#define COUNT_TOGETHER(Type, datatype, offset)                                                   \
  for (int turn = 0; turn < 20; ++turn) {                                                        \
    const Type one = 1;                                                                          \
    Type before;                                                                                 \
    MPI_Fetch_and_op(&one, &before, datatype, 0, at(window, 0, offset), MPI_SUM, window->win);   \
    MPI_Win_flush(0, window->win);                                                               \
    CHECK(before >= turn && before < 20 * world_size);                                           \
    if (turn < 19) continue;                                                                     \
    MPI_Barrier(MPI_COMM_WORLD);                                                                 \
    MPI_Fetch_and_op(NULL, &before, datatype, 0, at(window, 0, offset), MPI_NO_OP, window->win); \
    MPI_Win_flush(0, window->win);                                                               \
    CHECK(before == 20 * world_size);                                                            \
  }

static void every_width(const Window* window) {
  MPI_Win_lock_all(0, window->win);
  COUNT_TOGETHER(signed char, MPI_SIGNED_CHAR, 1)
  COUNT_TOGETHER(short, MPI_SHORT, 2)
  COUNT_TOGETHER(float, MPI_FLOAT, 4)
  COUNT_TOGETHER(int, MPI_INT, 8)
  COUNT_TOGETHER(long double, MPI_LONG_DOUBLE, 16)
  COUNT_TOGETHER(long, MPI_LONG, 61)
  COUNT_TOGETHER(double, MPI_DOUBLE, 72)
  MPI_Win_unlock_all(window->win);
}
TEST(atomics_of_every_width_and_alignment) { on_each_flavour(80, every_width); }

// Each call comes twice, as the first use of an element takes a longer way than those after it.
static void single_elements(const Window* window) {
  const MPI_Op operations[] = {MPI_REPLACE, MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX, MPI_NO_OP};
  const double operands[] = {3, 4, 2, 20, 25, 0};
  const double expected[] = {0, 3, 11, 44, 20, 25};
  const MPI_Aint real = at(window, next_rank, 0);
  const MPI_Aint whole = at(window, next_rank, sizeof(double));
  MPI_Win_lock(MPI_LOCK_SHARED, next_rank, 0, window->win);
  for (int row = 0; row < LENGTH(operations); ++row) {
    const int operand = (int)operands[row];
    double real_before;
    int whole_before;
    MPI_Fetch_and_op(&operands[row], &real_before, MPI_DOUBLE, next_rank, real, operations[row],
                     window->win);
    MPI_Fetch_and_op(&operand, &whole_before, MPI_INT, next_rank, whole, operations[row],
                     window->win);
    if (operations[row] != MPI_NO_OP) {
      MPI_Accumulate(&operands[row], 1, MPI_DOUBLE, next_rank, real, 1, MPI_DOUBLE, operations[row],
                     window->win);
      MPI_Accumulate(&operand, 1, MPI_INT, next_rank, whole, 1, MPI_INT, operations[row],
                     window->win);
    }
    MPI_Win_flush(next_rank, window->win);
    CHECK(real_before == expected[row]);
    CHECK_EQUAL(whole_before, (int)expected[row]);
  }
  MPI_Win_unlock(next_rank, window->win);
}
TEST(operations_on_one_element) { on_each_flavour(16, single_elements); }

static void swapping(const Window* window) {
  MPI_Win_lock_all(0, window->win);
  for (size_t offset = 0; offset < 8; offset += 5) {
    int seen = 0;
    for (int wins = 0; wins < 50;) {
      const int expected = seen;
      const int wanted = expected + 1;
      MPI_Compare_and_swap(&wanted, &expected, &seen, MPI_INT, 0, at(window, 0, offset),
                           window->win);
      MPI_Win_flush(0, window->win);
      wins += seen == expected;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Get(&seen, 1, MPI_INT, 0, at(window, 0, offset), 1, MPI_INT, window->win);
    MPI_Win_flush_local_all(window->win);
    CHECK_EQUAL(seen, 50L * world_size);
  }
  MPI_Win_unlock_all(window->win);
}
TEST(compare_and_swap_has_one_winner) { on_each_flavour(16, swapping); }

typedef struct {
  double value;
  int index;
  int padding;
} Pair;
enum { pair_count = 700 };

static void pairs(const Window* window) {
  MPI_Datatype types[2] = {MPI_DOUBLE_INT};
  MPI_Type_contiguous(1, MPI_DOUBLE_INT, &types[1]);
  MPI_Type_commit(&types[1]);
  Pair* memory = window->memory;
  Pair offers[pair_count];
  for (int row = 0; row < LENGTH(types); ++row) {
    for (int index = 0; index < pair_count; ++index) {
      offers[index] = (Pair){index % world_size == world_rank ? 9 : 1, world_rank, -1};
      memory[index] = (Pair){0, 99, 77};
    }
    MPI_Win_fence(0, window->win);
    MPI_Accumulate(offers, pair_count, types[row], 0, at(window, 0, 0), pair_count, types[row],
                   MPI_MAXLOC, window->win);
    MPI_Win_fence(0, window->win);
    for (int index = 0; index < pair_count && world_rank == 0; ++index) {
      CHECK(memory[index].value == 9);
      CHECK_EQUAL(memory[index].index, index % world_size);
      CHECK_EQUAL(memory[index].padding, 77);
    }
  }
  MPI_Type_free(&types[1]);
}
TEST(pairs_keep_their_padding) { on_each_flavour(sizeof(Pair) * pair_count, pairs); }

static void short_operand(const Window* window) {
  int* memory = window->memory;
  for (int index = 0; index < 4; ++index) memory[index] = 10 * index;
  const int operand[2] = {1, 2};
  int before[5] = {-1, -1, -1, -1, -1};
  MPI_Win_fence(0, window->win);
  MPI_Get_accumulate(operand, 2, MPI_INT, before, 5, MPI_INT, next_rank, at(window, next_rank, 0),
                     4, MPI_INT, MPI_SUM, window->win);
  MPI_Put(NULL, 0, MPI_INT, next_rank, 0, 0, MPI_INT, window->win);
  MPI_Get(before, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window->win);
  MPI_Win_fence(0, window->win);
  CHECK_INTS(before, 0, 10, 20, 30, -1);
  CHECK_INTS(memory, 1, 12, 20, 30);
}
TEST(buffers_may_be_longer_than_their_data) { on_each_flavour(16, short_operand); }

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define IS_SANITIZED
#endif
#endif

static long peak_kibibytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

// Unbounded, the operands alone would take 60 MiB.
static void flood(const Window* window) {
  enum { operations = 30000, length = 500 };
  static int ones[length];
  for (int index = 0; index < length; ++index) ones[index] = 1;
  const long before = peak_kibibytes();
  MPI_Win_fence(0, window->win);
  for (int turn = 0; turn < operations; ++turn) {
    MPI_Accumulate(ones, length, MPI_INT, next_rank, at(window, next_rank, 0), length, MPI_INT,
                   MPI_SUM, window->win);
  }
  MPI_Win_fence(0, window->win);
  CHECK_EQUAL(((int*)window->memory)[length - 1], operations);
  // A sanitizer holds on to what is freed, and has memory of its own.
#ifndef IS_SANITIZED
  CHECK(peak_kibibytes() - before < 16L * kibibyte);
#endif
  (void)before;
}
TEST(a_flood_takes_bounded_memory) { on_each_flavour(2000, flood); }
