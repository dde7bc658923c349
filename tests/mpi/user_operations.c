// What a user's operation may rely on: its own handle, whole aligned elements, room for padding.

#include <stdalign.h>
#include <stdlib.h>

#include <sys/mman.h>

#include "harness.h"

typedef struct {
  long double weight;
  char owner;
} Padded;

static MPI_Datatype expected_type;

/// Assigns whole structs, padding included, as C code does.
static void keep_heavier(void* offered, void* kept, MPI_Count* count, MPI_Datatype* type) {
  CHECK(*type == expected_type);
  CHECK(((uintptr_t)offered | (uintptr_t)kept) % alignof(Padded) == 0);
  const Padded* other = offered;
  Padded* best = kept;
  for (MPI_Count index = 0; index < *count; ++index) {
    if (other[index].weight > best[index].weight) best[index] = other[index];
  }
}

TEST(padded_structs_under_a_large_count_operation) {
  const MPI_Aint offsets[] = {offsetof(Padded, weight), offsetof(Padded, owner)};
  MPI_Type_create_struct(2, (int[]){1, 1}, offsets, (MPI_Datatype[]){MPI_LONG_DOUBLE, MPI_CHAR},
                         &expected_type);
  MPI_Type_commit(&expected_type);
  MPI_Op heavier;
  MPI_Op_create_c(keep_heavier, /*commute=*/true, &heavier);
  for (int count = 1; count < 100000; count *= 6) {
    describe("%d elements", count);
    Padded* values = calloc(count, sizeof(Padded));
    for (int index = 0; index < count; ++index) {
      values[index] = (Padded){index % world_size == world_rank ? index + 1 : 0, (char)world_rank};
    }
    MPI_Allreduce(MPI_IN_PLACE, values, count, expected_type, heavier, MPI_COMM_WORLD);
    for (int index = 0; index < count; ++index) {
      CHECK(values[index].weight == index + 1 && values[index].owner == index % world_size);
    }
    free(values);
  }
  MPI_Op_free(&heavier);
  CHECK(heavier == MPI_OP_NULL);
  MPI_Type_free(&expected_type);
}

/// An element is `width` ints that start `lead` ints from its address, and tile the buffer.
static int width;
static int lead;

/// Writes the higher ranks' digits after the lower ranks'.
static int append_digits(int first, int second) {
  for (int rest = second; rest > 0; rest /= 10) first *= 10;
  return first + second;
}

static void append_operation(void* lower, void* higher, int* count, MPI_Datatype* type) {
  CHECK(*type == expected_type);
  const int* first = (const int*)lower + lead;
  int* second = (int*)higher + lead;
  for (int index = 0; index < *count * width; ++index)
    second[index] = append_digits(first[index], second[index]);
}

static void check_appending(int count) {
  describe("%d elements of %d ints from %d", count, width, lead);
  MPI_Type_indexed(1, &width, &lead, MPI_INT, &expected_type);
  MPI_Type_commit(&expected_type);
  MPI_Op append;
  MPI_Op_create(append_operation, /*commute=*/false, &append);
  const int ints = count * width;
  const int margin = abs(lead);
  int* storage = calloc(ints + 2 * margin, sizeof(int));
  int* values = storage + margin;
  for (int index = 0; index < ints; ++index) values[index] = (index + world_rank) % 9 + 1;
  MPI_Allreduce(MPI_IN_PLACE, values - lead, count, expected_type, append, MPI_COMM_WORLD);
  for (int index = 0; index < ints; ++index) {
    int expected = 0;
    for (int rank = 0; rank < world_size; ++rank) expected = 10 * expected + (index + rank) % 9 + 1;
    CHECK_EQUAL(values[index], expected);
  }
  free(storage);
  MPI_Op_free(&append);
  MPI_Type_free(&expected_type);
}

TEST(elements_that_do_not_start_at_their_address) {
  width = 3;
  for (lead = -5000; lead <= 5000; lead += 5000) {
    check_appending(1);
    check_appending(30000);
  }
}

TEST(elements_larger_than_any_segment_stay_whole) {
  width = 200003;
  lead = 0;
  check_appending(1);
  check_appending(3);
}

TEST(local_reduction_puts_its_first_buffer_first) {
  width = 1;
  lead = 0;
  expected_type = MPI_INT;
  for (int declared = 0; declared <= 1; ++declared) {
    MPI_Op append;
    int commutes;
    MPI_Op_create(append_operation, declared, &append);
    MPI_Op_commutative(append, &commutes);
    CHECK_EQUAL(commutes, declared);
    int values[] = {3, 45};
    MPI_Reduce_local((int[]){1, 2}, values, 2, MPI_INT, append);
    CHECK_INTS(values, 13, 245);
    MPI_Op_free(&append);
  }
}

static const MPI_Aint far_apart = (MPI_Aint)1 << 32;

// It polls, which must not upset the operation that is being carried on around it.
static void add_far_pair(void* in, void* inout, int* count, MPI_Datatype* type) {
  (void)count, (void)type;
  int found;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
  for (MPI_Aint at = 0; at <= far_apart; at += far_apart) {
    *(int*)((char*)inout + at) += *(const int*)((const char*)in + at);
  }
}

TEST(a_type_may_span_gigabytes_and_an_operation_may_poll) {
#ifdef __has_feature
#if __has_feature(address_sanitizer)
  // It writes a byte of shadow memory for every eight that are allocated, which takes seconds a
  // rank.
  if (world_size > 2) return;
#endif
#endif
  const size_t span = (size_t)far_apart + 2 * sizeof(int);
  int* near =
      mmap(NULL, span, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CHECK(near != MAP_FAILED);
  int* far = near + far_apart / (MPI_Aint)sizeof(int);
  MPI_Datatype type;
  MPI_Type_create_hvector(2, 1, far_apart, MPI_INT, &type);
  MPI_Type_commit(&type);
  MPI_Op op;
  MPI_Op_create(add_far_pair, 1, &op);
  MPI_Request requests[2];
  for (int which = 0; which < 2; ++which) {
    near[which] = 1;
    far[which] = 2 + which;
    MPI_Allreduce_init(MPI_IN_PLACE, near + which, 1, type, op, MPI_COMM_WORLD, MPI_INFO_NULL,
                       &requests[which]);
  }
  MPI_Startall(2, requests);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Allreduce(MPI_IN_PLACE, near, 1, type, op, MPI_COMM_WORLD);
  CHECK_INTS(near, world_size * world_size, world_size);
  CHECK_INTS(far, 2 * world_size * world_size, 3 * world_size);
  for (int which = 0; which < 2; ++which) MPI_Request_free(&requests[which]);
  MPI_Op_free(&op);
  MPI_Type_free(&type);
  munmap(near, span);
}
