// What the standard forbids and other libraries accept. Each case asserts the result in the ABIs
// that accept it, and the error class in the others.
//
// tests/abis/test_habits.py builds it for the other two ABIs, and expects --check to report the
// first call that each case passes to `accepted`.

#include <stdlib.h>
#include <string.h>

#include "harness.h"

#ifdef MPICH_VERSION
enum { by_all = true, by_mpich = true, by_openmpi = false };
#elif defined(OPEN_MPI)
enum { by_all = true, by_mpich = false, by_openmpi = true };
#else
enum { by_all = true, by_mpich = false, by_openmpi = false };
#endif

#define WORLD MPI_COMM_WORLD

static bool accepted(bool is_expected, int code, int refusal) {
  CHECK_ERROR(code, is_expected ? MPI_SUCCESS : refusal);
  return is_expected;
}

#define HABIT(name)                                            \
  static void show_##name(void);                               \
  TEST_WITH_RANKS(name, 2) {                                   \
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);         \
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN); \
    show_##name();                                             \
  }                                                            \
  static void show_##name(void)

static int sum_of_ranks(int ranks) { return ranks * (ranks - 1) / 2; }

static MPI_Datatype two_ints(void) {
  MPI_Datatype type;
  MPI_Type_contiguous(2, MPI_INT, &type);
  return type;
}

// Operations

HABIT(operations_on_characters) {
  const unsigned char own[2] = {'a' + world_rank, world_rank == 0 ? 200 : 3};
  unsigned char all[2];
  accepted(by_all, MPI_Allreduce(own, all, 2, MPI_CHARACTER, MPI_MAX, WORLD), 0);
  CHECK_EQUAL(all[0], 'a' + world_size - 1);
  CHECK_EQUAL(all[1], by_mpich ? 3 : 200);
  const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_BAND,
                        MPI_BOR, MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR};
  const int expected[] = {18, 72, 6, 12, 4, 14, 10, 1, 1, 0};
  for (int index = 0; index < LENGTH(ops); ++index) {
    char result = 6;
    CHECK_EQUAL(MPI_Reduce_local((char[]){12}, &result, 1, MPI_CHARACTER, ops[index]), MPI_SUCCESS);
    CHECK_EQUAL(result, expected[index]);
  }
  CHECK_ERROR(MPI_Reduce_local(own, all, 1, MPI_CHARACTER, MPI_MAXLOC), MPI_ERR_OP);
}

HABIT(logic_on_fortran_integers) {
  const int64_t own[2] = {INT64_C(1) << 40, world_rank};
  int64_t all[2];
  accepted(by_all, MPI_Allreduce(own, all, 2, MPI_INTEGER8, MPI_LAND, WORLD), 0);
  CHECK(all[0] == 1 && all[1] == 0);
  int flags[3] = {0, 0, 256};
  MPI_Reduce_local((int[]){0, -3, 5}, flags, 3, MPI_INTEGER, MPI_LOR);
  CHECK_INTS(flags, 0, 1, 1);
  MPI_Datatype kind;
  MPI_Type_create_f90_integer(4, &kind);
  int16_t shorts[2] = {256, 256};
  MPI_Reduce_local((int16_t[]){0, 1}, shorts, 2, kind, MPI_LXOR);
  CHECK(shorts[0] == 1 && shorts[1] == 0);
}

HABIT(reducing_bytes) {
  const unsigned char own = world_rank == 0 ? 200 : 100;
  unsigned char all;
  if (!accepted(by_openmpi, MPI_Allreduce(&own, &all, 1, MPI_BYTE, MPI_SUM, WORLD), MPI_ERR_OP))
    return;
  CHECK_EQUAL(all, (100 + 100 * world_size) % 256);
  MPI_Allreduce(&own, &all, 1, MPI_BYTE, MPI_MAX, WORLD);
  CHECK_EQUAL(all, 200);
}

#ifdef MPI_LOGICAL2
HABIT(arithmetic_on_sized_logicals) {
  const int16_t own = 300;
  int16_t sum = -5;
  if (accepted(by_openmpi, MPI_Reduce_local(&own, &sum, 1, MPI_LOGICAL2, MPI_SUM), MPI_ERR_OP))
    CHECK_EQUAL(sum, 295);
}
#endif

// One buffer for both sides

HABIT(reduction_onto_its_operand) {
  int sum = world_rank;
  if (!accepted(by_openmpi, MPI_Allreduce(&sum, &sum, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER))
    return;
  CHECK_EQUAL(sum, sum_of_ranks(world_size));
  sum = world_rank;
  MPI_Scan(&sum, &sum, 1, MPI_INT, MPI_SUM, WORLD);
  CHECK_EQUAL(sum, sum_of_ranks(world_rank + 1));
  sum = world_rank;
  MPI_Exscan(&sum, &sum, 1, MPI_INT, MPI_SUM, WORLD);
  CHECK_EQUAL(sum, sum_of_ranks(world_rank));
  int parts[max_ranks];
  for (int rank = 0; rank < world_size; ++rank) parts[rank] = rank + 1;
  MPI_Reduce_scatter_block(parts, parts, 1, MPI_INT, MPI_SUM, WORLD);
  CHECK_EQUAL(parts[0], (world_rank + 1) * world_size);
  sum = 21;
  MPI_Reduce_local(&sum, &sum, 1, MPI_INT, MPI_SUM);
  CHECK_EQUAL(sum, 42);
}

HABIT(own_block_in_its_place) {
  int all[max_ranks] = {0};
  int* own = &all[world_rank];
  *own = 10 + world_rank;
  if (!accepted(by_openmpi, MPI_Allgather(own, 1, MPI_INT, all, 1, MPI_INT, WORLD), MPI_ERR_BUFFER))
    return;
  for (int rank = 0; rank < world_size; ++rank) CHECK_EQUAL(all[rank], 10 + rank);
  // Here only rank 0's block is in its place, and the others' are in that of another.
  all[0] = 20 + world_rank;
  MPI_Allgather(all, 1, MPI_INT, all, 1, MPI_INT, WORLD);
  for (int rank = 0; rank < world_size; ++rank) CHECK_EQUAL(all[rank], 20 + rank);
  *own = 30 + world_rank;
  MPI_Gather(own, 1, MPI_INT, all, 1, MPI_INT, 1, WORLD);
  for (int rank = 0; rank < world_size && world_rank == 1; ++rank)
    CHECK_EQUAL(all[rank]++, 30 + rank);
  MPI_Scatter(all, 1, MPI_INT, own, 1, MPI_INT, 1, WORLD);
  CHECK_EQUAL(*own, 31 + world_rank);
}

HABIT(own_block_of_another_type) {
  int all[max_ranks][2] = {{0}};
  int ones[max_ranks];
  int places[max_ranks];
  for (int rank = 0; rank < world_size; ++rank) ones[rank] = 1, places[rank] = rank;
  int* own = all[world_rank];
  own[0] = world_rank, own[1] = -world_rank;
  MPI_Datatype pair = committed(two_ints());
  accepted(by_all, MPI_Allgatherv(own, 2, MPI_INT, all, ones, places, pair, WORLD), 0);
  for (int rank = 0; rank < world_size; ++rank) CHECK_INTS(all[rank], rank, -rank);
  MPI_Type_free(&pair);
}

/// Too long to be sent eagerly, so a block could be overwritten before it has left.
enum { block = 100 * kibibyte };

static int* numbered_blocks(void) {
  int* all = malloc(sizeof(int) * block * (size_t)world_size);
  for (int index = 0; index < block * world_size; ++index) all[index] = world_rank + 100 * index;
  return all;
}

static void check_exchanged(const int* all, int first_rank) {
  for (int index = first_rank * block; index < block * world_size; ++index)
    CHECK_EQUAL(all[index], index / block + 100 * (world_rank * block + index % block));
}

HABIT(alltoall_in_one_buffer) {
  int* all = numbered_blocks();
  if (accepted(by_openmpi, MPI_Alltoall(all, block, MPI_INT, all, block, MPI_INT, WORLD),
               MPI_ERR_BUFFER))
    check_exchanged(all, 0);
  free(all);
}

HABIT(alltoallv_in_one_buffer) {
  int* all = numbered_blocks();
  int sent[max_ranks];
  int wanted[max_ranks];
  int at[max_ranks];
  // Rank 0 takes no part, so the first block gives nothing away.
  for (int rank = 0; rank < world_size; ++rank) {
    sent[rank] = wanted[rank] = rank == 0 || world_rank == 0 ? 0 : block;
    at[rank] = rank * block;
  }
  accepted(by_all, MPI_Alltoallv(all, sent, at, MPI_INT, all, wanted, at, MPI_INT, WORLD), 0);
  if (world_rank > 0) check_exchanged(all, 1);
  for (int rank = 0; rank < world_size; ++rank) sent[rank] = 1;
  accepted(by_openmpi, MPI_Alltoallv(all, sent, at, MPI_INT, all, sent, at, MPI_INT, WORLD),
           MPI_ERR_BUFFER);
  free(all);
}

// Datatypes

HABIT(no_elements_of_an_uncommitted_type) {
  MPI_Datatype pair = two_ints();
  accepted(by_mpich, MPI_Bcast(NULL, 0, pair, 0, WORLD), MPI_ERR_TYPE);
  CHECK_ERROR(MPI_Bcast((int[2]){0}, 1, pair, 0, WORLD), MPI_ERR_TYPE);
  MPI_Type_free(&pair);
}

HABIT(uncommitted_duplicate) {
  MPI_Datatype pair = two_ints();
  MPI_Datatype copy;
  MPI_Type_dup(pair, &copy);
  int data[2] = {world_rank, world_rank};
  if (accepted(by_mpich, MPI_Bcast(data, 1, copy, 1, WORLD), MPI_ERR_TYPE)) CHECK_INTS(data, 1, 1);
  MPI_Type_free(&copy);
  MPI_Type_free(&pair);
}

HABIT(uncommitted_resized_type) {
  MPI_Datatype spaced;
  MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
  int data[3] = {world_rank, world_rank, world_rank};
  if (accepted(by_openmpi, MPI_Bcast(data, 2, spaced, 1, WORLD), MPI_ERR_TYPE))
    CHECK_INTS(data, 1, world_rank, 1);
  MPI_Type_free(&spaced);
}

static void check_empty_and_free(MPI_Datatype type, MPI_Aint expected_extent) {
  int size;
  MPI_Aint lower;
  MPI_Aint extent;
  MPI_Type_size(type, &size);
  MPI_Type_get_extent(type, &lower, &extent);
  CHECK_EQUAL(size, 0);
  CHECK_EQUAL(extent, expected_extent);
  MPI_Type_free(&type);
}

HABIT(empty_arrays) {
  const int zero[] = {0};
  MPI_Datatype type;
  if (!accepted(by_mpich,
                MPI_Type_create_subarray(1, zero, zero, zero, MPI_ORDER_C, MPI_INT, &type),
                MPI_ERR_ARG))
    return;
  check_empty_and_free(type, 0);
  MPI_Type_create_subarray(1, (int[]){4}, zero, (int[]){9}, MPI_ORDER_C, MPI_INT, &type);
  check_empty_and_free(type, 4 * sizeof(int));
  MPI_Type_create_darray(world_size, world_rank, 1, zero, (int[]){MPI_DISTRIBUTE_BLOCK},
                         (int[]){MPI_DISTRIBUTE_DFLT_DARG}, &world_size, MPI_ORDER_C, MPI_INT,
                         &type);
  check_empty_and_free(type, 0);
}

HABIT(integer_kind_of_any_range) {
  MPI_Datatype kind;
  int size;
  accepted(by_all, MPI_Type_create_f90_integer(MPI_UNDEFINED, &kind), 0);
  MPI_Type_size(kind, &size);
  CHECK_EQUAL(size, 1);
}

HABIT(freeing_a_fortran_kind) {
  MPI_Datatype kind;
  MPI_Type_create_f90_real(10, 100, &kind);
  const MPI_Datatype kept = kind;
  if (accepted(by_mpich, MPI_Type_free(&kind), MPI_ERR_TYPE)) CHECK(kind == MPI_DATATYPE_NULL);
  int size;
  MPI_Type_size(kept, &size);
  CHECK_EQUAL(size, 8);
}

HABIT(unpacking_from_nothing) {
  int position = 0;
  int value = 7;
  accepted(by_all, MPI_Unpack("", 0, &position, &value, 1, MPI_INT, WORLD), 0);
  CHECK(position == 0 && value == 7);
}

HABIT(another_name_for_external32) {
  unsigned char packed[4];
  MPI_Aint position = 0;
  accepted(by_all, MPI_Pack_external("EXTERNAL", (int[]){258}, 1, MPI_INT, packed, 4, &position),
           0);
  CHECK(position == 4 && memcmp(packed, "\0\0\1\2", 4) == 0);
}

// Messages

HABIT(buffered_send_without_room) {
  int* all = numbered_blocks();
  if (accepted(by_openmpi, MPI_Bsend(all, block, MPI_INT, next_rank, 0, WORLD), MPI_ERR_BUFFER)) {
    memset(all, 0, sizeof(int) * block);
    MPI_Recv(all, block, MPI_INT, previous_rank, 0, WORLD, MPI_STATUS_IGNORE);
    for (int index = 0; index < block; ++index)
      CHECK_EQUAL(all[index], previous_rank + 100 * index);
  }
  free(all);
}

HABIT(restart_without_a_wait) {
  int value = 1;
  int received;
  MPI_Request request;
  MPI_Send_init(&value, 1, MPI_INT, world_rank, 0, WORLD, &request);
  MPI_Start(&request);
  MPI_Recv(&received, 1, MPI_INT, world_rank, 0, WORLD, MPI_STATUS_IGNORE);
  for (int done = false; !done;) MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
  value = 2;
  if (accepted(by_openmpi, MPI_Start(&request), MPI_ERR_REQUEST)) {
    MPI_Recv(&received, 1, MPI_INT, world_rank, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK_EQUAL(received, 2);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
}

HABIT(cancelling_what_has_not_started) {
  MPI_Request request;
  MPI_Send_init(NULL, 0, MPI_INT, world_rank, 0, WORLD, &request);
  accepted(by_openmpi, MPI_Cancel(&request), MPI_ERR_REQUEST);
  CHECK_EQUAL(MPI_Request_free(&request), MPI_SUCCESS);
}

// Groups, communicators and error handlers

HABIT(freed_group_of_a_communicator) {
  MPI_Comm comm = reversed_world();
  MPI_Group group;
  MPI_Comm_group(comm, &group);
  MPI_Group copy = group;
  MPI_Group_free(&group);
  int rank;
  accepted(by_all, MPI_Group_rank(copy, &rank), 0);
  CHECK_EQUAL(rank, world_size - 1 - world_rank);
  CHECK_EQUAL(MPI_Group_free(&copy), MPI_SUCCESS);
  CHECK_EQUAL(size_of(comm), world_size);
  MPI_Comm_free(&comm);
}

static int handled_errors;
static void count_error(MPI_Comm* comm, int* code, ...) {
  CHECK(*comm == MPI_COMM_SELF && *code == MPI_ERR_OTHER);
  ++handled_errors;
}

HABIT(freed_handler_of_a_communicator) {
  MPI_Comm comm = forgiving_world();
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(count_error, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  const MPI_Errhandler copy = handler;
  MPI_Errhandler_free(&handler);
  accepted(by_all, MPI_Comm_set_errhandler(MPI_COMM_SELF, copy), 0);
  MPI_Comm_free(&comm);
  MPI_Comm_call_errhandler(MPI_COMM_SELF, MPI_ERR_OTHER);
  CHECK_EQUAL(handled_errors, 1);
}

HABIT(queries_before_a_duplicate_is_ready) {
  MPI_Comm comm;
  MPI_Request request;
  MPI_Comm_idup(WORLD, &comm, &request);
  int result = -1;
  accepted(by_all, MPI_Comm_compare(WORLD, comm, &result), 0);
  CHECK_EQUAL(result, MPI_CONGRUENT);
  char name[MPI_MAX_OBJECT_NAME];
  CHECK_EQUAL(MPI_Comm_get_name(comm, name, &result), MPI_SUCCESS);
  CHECK_TEXT(name, "");
  CHECK_EQUAL(MPI_Topo_test(comm, &result), MPI_SUCCESS);
  CHECK_EQUAL(result, MPI_UNDEFINED);
  int* largest_tag;
  CHECK_EQUAL(MPI_Comm_get_attr(comm, MPI_TAG_UB, &largest_tag, &result), MPI_SUCCESS);
  CHECK(result && *largest_tag >= 32767);
  MPI_Group group;
  CHECK_EQUAL(MPI_Comm_group(comm, &group), MPI_SUCCESS);
  MPI_Group_rank(group, &result);
  CHECK_EQUAL(result, world_rank);
  MPI_Group_free(&group);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_free(&comm);
}

HABIT(remote_size_of_an_intracommunicator) {
  int size = -1;
  accepted(by_all, MPI_Comm_remote_size(WORLD, &size), 0);
  CHECK_EQUAL(size, by_openmpi ? 0 : world_size);
}

HABIT(negative_colour) {
  MPI_Comm part;
  if (!accepted(by_mpich, MPI_Comm_split(WORLD, world_rank == 0 ? -1 : -2, 0, &part), MPI_ERR_ARG))
    return;
  CHECK_EQUAL(size_of(part), world_rank == 0 ? 1 : world_size - 1);
  MPI_Comm_free(&part);
}

HABIT(disconnecting_the_world) {
  MPI_Comm comm = WORLD;
  if (accepted(by_mpich, MPI_Comm_disconnect(&comm), MPI_ERR_COMM)) CHECK(comm == MPI_COMM_NULL);
  CHECK_EQUAL(size_of(WORLD), world_size);
}

HABIT(unknown_error_code) {
  char text[MPI_MAX_ERROR_STRING];
  int result;
  if (!accepted(by_mpich, MPI_Error_string(-1, text, &result), MPI_ERR_ARG)) return;
  CHECK(strstr(text, "MPI_ERR_UNKNOWN") != NULL);
  MPI_Error_class(-1, &result);
  CHECK_EQUAL(result, MPI_ERR_UNKNOWN);
}

// Topologies

static MPI_Comm column(void) {
  MPI_Comm grid;
  MPI_Cart_create(WORLD, 2, (int[]){world_size, 1}, (int[]){true, true}, false, &grid);
  return grid;
}

HABIT(room_for_only_the_first_axis) {
  MPI_Comm grid = column();
  int found[6] = {-1, -1, -1, -1, -1, -1};
  accepted(by_all, MPI_Cart_get(grid, 1, found, found + 2, found + 4), 0);
  CHECK_INTS(found, world_size, -1, true, -1, world_rank, -1);
  MPI_Comm_free(&grid);
}

HABIT(room_for_only_the_first_coordinate) {
  MPI_Comm grid = column();
  int found[2] = {-1, -1};
  if (accepted(by_openmpi, MPI_Cart_coords(grid, 1, 1, found), MPI_ERR_ARG))
    CHECK_INTS(found, 1, -1);
  MPI_Comm_free(&grid);
}

HABIT(empty_grid) {
  const int zero[] = {0};
  MPI_Comm grid = WORLD;
  accepted(by_mpich, MPI_Cart_create(WORLD, 1, zero, zero, false, &grid), MPI_ERR_DIMS);
  CHECK(grid == MPI_COMM_NULL);
}

HABIT(grid_with_fewer_ranks) {
  int lengths[] = {2, 3};
  accepted(by_mpich, MPI_Dims_create(12, 2, lengths), MPI_ERR_DIMS);
  CHECK_INTS(lengths, 2, 3);
  CHECK_ERROR(MPI_Dims_create(8, 2, lengths), MPI_ERR_DIMS);
}

// Windows. Each rank accesses the next one's two integers, which start as 5 and 6.

static MPI_Win win;
static int* memory;

static void open_window(void) {
  MPI_Win_allocate(2 * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &memory, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  memory[0] = 5, memory[1] = 6;
  MPI_Win_fence(0, win);
}

static void close_window_with(int first, int second) {
  MPI_Win_fence(0, win);
  CHECK_INTS(memory, first, second);
  MPI_Win_free(&win);
}

static int in_first_byte(int word, unsigned char byte) {
  memcpy(&word, &byte, 1);
  return word;
}

HABIT(accumulating_bytes) {
  open_window();
  const unsigned char high = 200;
  const int to = next_rank;
  accepted(by_all, MPI_Accumulate(&high, 1, MPI_BYTE, to, 0, 1, MPI_BYTE, MPI_SUM, win), 0);
  MPI_Accumulate(&high, 1, MPI_BYTE, to, 1, 1, MPI_BYTE, MPI_MAX, win);
  close_window_with(5 + in_first_byte(0, 200), by_mpich ? 6 : in_first_byte(6, 200));
}

HABIT(accumulating_packed_data) {
  open_window();
  const int bits = 8;
  const int to = next_rank;
  accepted(by_mpich, MPI_Accumulate(&bits, 4, MPI_PACKED, to, 0, 4, MPI_PACKED, MPI_BOR, win),
           MPI_ERR_OP);
  close_window_with(by_mpich ? 13 : 5, 6);
}

HABIT(atomics_on_characters) {
  open_window();
  char first;
  char old[2];
  memcpy(&first, memory, 1);
  MPI_Win_fence(0, win);
  accepted(by_all, MPI_Compare_and_swap("a", &first, old, MPI_CHARACTER, next_rank, 0, win), 0);
  MPI_Fetch_and_op("b", old + 1, MPI_CHARACTER, next_rank, 1, MPI_MAX, win);
  close_window_with(in_first_byte(5, 'a'), in_first_byte(6, 'b'));
  CHECK_EQUAL(old[0], first);
}

HABIT(accumulating_from_bytes) {
  open_window();
  const int more = 1020;
  accepted(by_mpich, MPI_Accumulate(&more, 4, MPI_BYTE, next_rank, 0, 1, MPI_INT, MPI_SUM, win),
           MPI_ERR_TYPE);
  close_window_with(by_mpich ? 1025 : 5, 6);
}

HABIT(fetching_into_bytes) {
  open_window();
  const int more = 1020;
  const int to = next_rank;
  int old;
  const MPI_Datatype type = MPI_INT;
  accepted(by_all,
           MPI_Get_accumulate(&more, 1, type, &old, 4, MPI_BYTE, to, 0, 1, type, MPI_SUM, win), 0);
  close_window_with(1025, 6);
  CHECK_EQUAL(old, 5);
}

HABIT(replacing_mixed_types) {
  open_window();
  MPI_Datatype both;
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4},
                         (MPI_Datatype[]){MPI_INT, MPI_UNSIGNED}, &both);
  MPI_Type_commit(&both);
  const int new[2] = {7, 8};
  const int to = next_rank;
  int old[2];
  accepted(by_all, MPI_Get_accumulate(new, 1, both, old, 1, both, to, 0, 1, both, MPI_REPLACE, win),
           0);
  close_window_with(7, 8);
  CHECK_INTS(old, 5, 6);
  MPI_Type_free(&both);
}

HABIT(atomics_on_any_element) {
  open_window();
  MPI_Datatype copy;
  MPI_Type_dup(MPI_INT, &copy);
  const int bits[] = {9, 5};
  int old[2] = {0};
  if (accepted(by_openmpi, MPI_Compare_and_swap(bits, bits + 1, old, MPI_FLOAT, next_rank, 0, win),
               MPI_ERR_TYPE)) {
    MPI_Fetch_and_op(bits, old + 1, copy, next_rank, 1, MPI_SUM, win);
    close_window_with(9, 15);
    CHECK_INTS(old, 5, 6);
  } else {
    close_window_with(5, 6);
  }
  MPI_Type_free(&copy);
}

HABIT(get_into_nothing) {
  open_window();
  int untouched = -1;
  accepted(by_all, MPI_Get(&untouched, 0, MPI_INT, next_rank, 0, 2, MPI_INT, win), 0);
  close_window_with(5, 6);
  CHECK_EQUAL(untouched, -1);
}

HABIT(flush_of_a_rank_that_is_not_locked) {
  open_window();
  MPI_Win_lock(MPI_LOCK_SHARED, world_rank, 0, win);
  accepted(by_mpich, MPI_Win_flush(next_rank, win), MPI_ERR_RMA_SYNC);
  CHECK_EQUAL(MPI_Win_unlock(world_rank, win), MPI_SUCCESS);
  close_window_with(5, 6);
}

HABIT(freeing_a_locked_window) {
  for (int locks_all = 0; locks_all < 2; ++locks_all) {
    int own = -1;
    MPI_Win_create(&own, sizeof own, 1, MPI_INFO_NULL, WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    locks_all ? MPI_Win_lock_all(0, win) : MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next_rank, 0, win);
    MPI_Put(&world_rank, 1, MPI_INT, next_rank, 0, 1, MPI_INT, win);
    if (!accepted(by_openmpi, MPI_Win_free(&win), MPI_ERR_RMA_SYNC)) {
      locks_all ? MPI_Win_unlock_all(win) : MPI_Win_unlock(next_rank, win);
      MPI_Win_free(&win);
    }
    CHECK_EQUAL(own, previous_rank);
  }
}

HABIT(overlapping_attachments) {
  int own[3] = {0};
  MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  MPI_Win_attach(win, own, 2 * sizeof(int));
  if (accepted(by_mpich, MPI_Win_attach(win, own + 1, 2 * sizeof(int)), MPI_ERR_RMA_ATTACH)) {
    MPI_Win_detach(win, own);
    MPI_Aint address;
    MPI_Get_address(own + 1, &address);
    MPI_Win_lock_all(0, win);
    MPI_Put((int[]){7, 8}, 2, MPI_INT, world_rank, address, 2, MPI_INT, win);
    MPI_Win_unlock_all(win);
    CHECK_INTS(own, 0, 7, 8);
  }
  accepted(by_mpich, MPI_Win_detach(win, own + 2), MPI_ERR_RMA_ATTACH);
  MPI_Win_free(&win);
}
