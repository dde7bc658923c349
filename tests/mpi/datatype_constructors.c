// Each constructor, in both twins: what it selects, its bounds, and what decoding gives back.

#include "harness.h"

#define LIST(...) ((List){(const int[]){__VA_ARGS__}, LENGTH(((const int[]){__VA_ARGS__}))})
typedef struct {
  const int* values;
  int length;
} List;

enum { word = sizeof(int), reach = 64, max_arguments = 16 };

/// What a type made of ints should be. Positions and bounds are counted in ints.
typedef struct {
  List positions;
  int lower_bound;
  int extent;
  int combiner;
  List integers;
  List addresses;
  List large_integers;  ///< What decoding the `_c` twin's type gives, with `large_counts`.
  List large_counts;
} Expected;

static void check_bounds(MPI_Datatype type, const Expected* expected) {
  int lowest = reach;
  int highest = -reach;
  for (int index = 0; index < expected->positions.length; ++index) {
    const int position = expected->positions.values[index];
    lowest = position < lowest ? position : lowest;
    highest = position > highest ? position : highest;
  }
  int size;
  MPI_Count large_size;
  MPI_Type_size(type, &size);
  MPI_Type_size_c(type, &large_size);
  CHECK_EQUAL(size, (long long)expected->positions.length * word);
  CHECK_EQUAL(large_size, size);

  MPI_Aint bounds[4];
  MPI_Count large_bounds[4];
  MPI_Type_get_extent(type, &bounds[0], &bounds[1]);
  MPI_Type_get_true_extent(type, &bounds[2], &bounds[3]);
  MPI_Type_get_extent_c(type, &large_bounds[0], &large_bounds[1]);
  MPI_Type_get_true_extent_c(type, &large_bounds[2], &large_bounds[3]);
  const long long wanted[] = {expected->lower_bound, expected->extent, lowest,
                              highest - lowest + 1};
  for (int index = 0; index < 4; ++index) {
    CHECK_EQUAL(bounds[index], wanted[index] * word);
    CHECK_EQUAL(large_bounds[index], bounds[index]);
  }
}

/// Sends two elements of the type into a plain array, and the array back into the type.
static void check_selection(MPI_Datatype type, const Expected* expected) {
  const int length = expected->positions.length;
  int field[2 * reach];
  int flat[reach];
  for (int index = 0; index < 2 * reach; ++index) field[index] = index - reach;
  MPI_Sendrecv(field + reach, 2, type, next_rank, 0, flat, 2 * length, MPI_INT, previous_rank, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int index = 0; index < 2 * length; ++index) {
    CHECK_EQUAL(flat[index],
                expected->positions.values[index % length] + index / length * expected->extent);
  }

  for (int index = 0; index < 2 * reach; ++index) field[index] = reach;
  MPI_Sendrecv(flat, 2 * length, MPI_INT, next_rank, 0, field + reach, 2, type, previous_rank, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  int written = 0;
  for (int index = 0; index < 2 * reach; ++index) {
    CHECK(field[index] == reach || field[index] == index - reach);
    written += field[index] != reach;
  }
  CHECK_EQUAL(written, 2LL * length);
}

static void check_decoding(MPI_Datatype type, const Expected* expected, bool large) {
  int integers[max_arguments];
  MPI_Aint addresses[max_arguments];
  MPI_Count counts[max_arguments];
  MPI_Datatype types[max_arguments];
  MPI_Count lengths[4] = {0};
  int combiner;
  if (large) {
    MPI_Type_get_envelope_c(type, &lengths[0], &lengths[1], &lengths[2], &lengths[3], &combiner);
    MPI_Type_get_contents_c(type, lengths[0], lengths[1], lengths[2], lengths[3], integers,
                            addresses, counts, types);
  } else {
    int small[3];
    MPI_Type_get_envelope(type, &small[0], &small[1], &small[2], &combiner);
    MPI_Type_get_contents(type, small[0], small[1], small[2], integers, addresses, types);
    lengths[0] = small[0];
    lengths[1] = small[1];
    lengths[3] = small[2];
  }
  const List wanted = large ? expected->large_integers : expected->integers;
  CHECK_EQUAL(combiner, expected->combiner);
  CHECK_EQUAL(lengths[0], wanted.length);
  CHECK_EQUAL(lengths[1], large ? 0 : expected->addresses.length);
  CHECK_EQUAL(lengths[2], large ? expected->large_counts.length : 0);
  CHECK_EQUAL(lengths[3], combiner == MPI_COMBINER_STRUCT ? 2 : 1);
  for (int index = 0; index < lengths[0]; ++index)
    CHECK_EQUAL(integers[index], wanted.values[index]);
  for (int index = 0; index < lengths[1]; ++index)
    CHECK_EQUAL(addresses[index], expected->addresses.values[index]);
  for (int index = 0; index < lengths[2]; ++index)
    CHECK_EQUAL(counts[index], expected->large_counts.values[index]);
  for (int index = 0; index < lengths[3]; ++index) CHECK(types[index] == MPI_INT);
}

/// The same type from the plain constructor and from its `_c` twin.
static MPI_Datatype twins[2];

static void check_twins(Expected expected) {
  for (int large = 0; large <= 1; ++large) {
    describe("large %d", large);
    MPI_Type_commit(&twins[large]);
    check_bounds(twins[large], &expected);
    check_selection(twins[large], &expected);
    check_decoding(twins[large], &expected, large);
    MPI_Type_free(&twins[large]);
    CHECK(twins[large] == MPI_DATATYPE_NULL);
  }
}

TEST(contiguous) {
  MPI_Type_contiguous(3, MPI_INT, &twins[0]);
  MPI_Type_contiguous_c(3, MPI_INT, &twins[1]);
  check_twins(
      (Expected){LIST(0, 1, 2), 0, 3, MPI_COMBINER_CONTIGUOUS, LIST(3), .large_counts = LIST(3)});
}

TEST(vector) {
  MPI_Type_vector(3, 2, 4, MPI_INT, &twins[0]);
  MPI_Type_vector_c(3, 2, 4, MPI_INT, &twins[1]);
  check_twins((Expected){LIST(0, 1, 4, 5, 8, 9), 0, 10, MPI_COMBINER_VECTOR, LIST(3, 2, 4),
                         .large_counts = LIST(3, 2, 4)});
}

TEST(hvector_with_a_negative_stride) {
  MPI_Type_create_hvector(3, 2, -12, MPI_INT, &twins[0]);
  MPI_Type_create_hvector_c(3, 2, -12, MPI_INT, &twins[1]);
  check_twins((Expected){LIST(0, 1, -3, -2, -6, -5), -6, 8, MPI_COMBINER_HVECTOR, LIST(3, 2),
                         LIST(-12), .large_counts = LIST(3, 2, -12)});
}

TEST(indexed_with_an_empty_block) {
  MPI_Type_indexed(3, (int[]){2, 0, 1}, (int[]){5, 30, -2}, MPI_INT, &twins[0]);
  MPI_Type_indexed_c(3, (MPI_Count[]){2, 0, 1}, (MPI_Count[]){5, 30, -2}, MPI_INT, &twins[1]);
  const List arguments = LIST(3, 2, 0, 1, 5, 30, -2);
  check_twins((Expected){LIST(5, 6, -2), -2, 9, MPI_COMBINER_INDEXED, arguments,
                         .large_counts = arguments});
}

TEST(hindexed) {
  MPI_Type_create_hindexed(2, (int[]){1, 3}, (MPI_Aint[]){28, 4}, MPI_INT, &twins[0]);
  MPI_Type_create_hindexed_c(2, (MPI_Count[]){1, 3}, (MPI_Count[]){28, 4}, MPI_INT, &twins[1]);
  check_twins((Expected){LIST(7, 1, 2, 3), 1, 7, MPI_COMBINER_HINDEXED, LIST(2, 1, 3), LIST(28, 4),
                         .large_counts = LIST(2, 1, 3, 28, 4)});
}

TEST(indexed_block) {
  MPI_Type_create_indexed_block(3, 2, (int[]){6, 0, 3}, MPI_INT, &twins[0]);
  MPI_Type_create_indexed_block_c(3, 2, (MPI_Count[]){6, 0, 3}, MPI_INT, &twins[1]);
  const List arguments = LIST(3, 2, 6, 0, 3);
  check_twins((Expected){LIST(6, 7, 0, 1, 3, 4), 0, 8, MPI_COMBINER_INDEXED_BLOCK, arguments,
                         .large_counts = arguments});
}

TEST(hindexed_block) {
  MPI_Type_create_hindexed_block(2, 2, (MPI_Aint[]){16, -8}, MPI_INT, &twins[0]);
  MPI_Type_create_hindexed_block_c(2, 2, (MPI_Count[]){16, -8}, MPI_INT, &twins[1]);
  check_twins((Expected){LIST(4, 5, -2, -1), -2, 8, MPI_COMBINER_HINDEXED_BLOCK, LIST(2, 2),
                         LIST(16, -8), .large_counts = LIST(2, 2, 16, -8)});
}

TEST(structure) {
  const MPI_Datatype types[] = {MPI_INT, MPI_INT};
  MPI_Type_create_struct(2, (int[]){2, 1}, (MPI_Aint[]){12, 0}, types, &twins[0]);
  MPI_Type_create_struct_c(2, (MPI_Count[]){2, 1}, (MPI_Count[]){12, 0}, types, &twins[1]);
  check_twins((Expected){LIST(3, 4, 0), 0, 5, MPI_COMBINER_STRUCT, LIST(2, 2, 1), LIST(12, 0),
                         .large_counts = LIST(2, 2, 1, 12, 0)});
}

static void check_subarray(int order, List positions) {
  MPI_Type_create_subarray(2, (int[]){4, 5}, (int[]){2, 3}, (int[]){1, 2}, order, MPI_INT,
                           &twins[0]);
  MPI_Type_create_subarray_c(2, (MPI_Count[]){4, 5}, (MPI_Count[]){2, 3}, (MPI_Count[]){1, 2},
                             order, MPI_INT, &twins[1]);
  check_twins((Expected){positions, 0, 20, MPI_COMBINER_SUBARRAY, LIST(2, 4, 5, 2, 3, 1, 2, order),
                         .large_integers = LIST(2, order), .large_counts = LIST(4, 5, 2, 3, 1, 2)});
}

TEST(subarray) {
  check_subarray(MPI_ORDER_C, LIST(7, 8, 9, 12, 13, 14));
  check_subarray(MPI_ORDER_FORTRAN, LIST(9, 10, 13, 14, 17, 18));
}

/// A 3 x 7 array on 2 x 2 ranks: rows in blocks, columns dealt out in twos.
static void check_darray(int rank, int order, List positions) {
  const int ways[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
  const int widths[] = {MPI_DISTRIBUTE_DFLT_DARG, 2};
  const int grid[] = {2, 2};
  MPI_Type_create_darray(4, rank, 2, (int[]){3, 7}, ways, widths, grid, order, MPI_INT, &twins[0]);
  MPI_Type_create_darray_c(4, rank, 2, (MPI_Count[]){3, 7}, ways, widths, grid, order, MPI_INT,
                           &twins[1]);
  check_twins(
      (Expected){positions, 0, 21, MPI_COMBINER_DARRAY,
                 LIST(4, rank, 2, 3, 7, ways[0], ways[1], widths[0], 2, 2, 2, order),
                 .large_integers = LIST(4, rank, 2, ways[0], ways[1], widths[0], 2, 2, 2, order),
                 .large_counts = LIST(3, 7)});
}

TEST(darray) {
  check_darray(1, MPI_ORDER_C, LIST(2, 3, 6, 9, 10, 13));
  check_darray(2, MPI_ORDER_C, LIST(14, 15, 18, 19));
  check_darray(1, MPI_ORDER_FORTRAN, LIST(6, 7, 9, 10, 18, 19));
}

static void check_resized(int lower_bound, int extent) {
  const List bytes = LIST(lower_bound * word, extent * word);
  MPI_Type_create_resized(MPI_INT, bytes.values[0], bytes.values[1], &twins[0]);
  MPI_Type_create_resized_c(MPI_INT, bytes.values[0], bytes.values[1], &twins[1]);
  check_twins((Expected){LIST(0), lower_bound, extent, MPI_COMBINER_RESIZED, .addresses = bytes,
                         .large_counts = bytes});
}

TEST(resized) {
  check_resized(-2, 5);
  check_resized(0, -3);
}

TEST(duplicate) {
  MPI_Type_dup(MPI_INT, &twins[0]);
  MPI_Type_dup(MPI_INT, &twins[1]);
  check_twins((Expected){LIST(0), 0, 1, .combiner = MPI_COMBINER_DUP});
}

TEST(set_bounds_carry_into_types_built_on_them) {
  MPI_Datatype inner;
  MPI_Datatype outer;
  MPI_Type_create_resized(MPI_INT, -4, 12, &inner);
  MPI_Type_vector(2, 2, 3, inner, &outer);
  MPI_Type_free(&inner);
  MPI_Type_commit(&outer);
  const Expected expected = {LIST(0, 3, 9, 12), .lower_bound = -1, .extent = 15};
  check_bounds(outer, &expected);
  check_selection(outer, &expected);

  int integers[3];
  MPI_Aint bounds[2];
  MPI_Type_get_contents(outer, 3, 0, 1, integers, bounds, &inner);
  MPI_Type_free(&outer);
  MPI_Type_get_extent(inner, &bounds[0], &bounds[1]);
  CHECK(bounds[0] == -4 && bounds[1] == 12);
  MPI_Type_free(&inner);
}

TEST(fortran_kinds) {
  MPI_Datatype types[3];
  MPI_Type_create_f90_integer(4, &types[0]);
  MPI_Type_create_f90_real(15, MPI_UNDEFINED, &types[1]);
  MPI_Type_create_f90_complex(6, 30, &types[2]);
  int sizes[3];
  int combiners[3];
  for (int index = 0; index < 3; ++index) {
    int lengths[3];
    MPI_Type_size(types[index], &sizes[index]);
    MPI_Type_get_envelope(types[index], &lengths[0], &lengths[1], &lengths[2], &combiners[index]);
  }
  CHECK_INTS(sizes, 2, 8, 8);
  CHECK_INTS(combiners, MPI_COMBINER_F90_INTEGER, MPI_COMBINER_F90_REAL, MPI_COMBINER_F90_COMPLEX);
  double ranks = 1;
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, types[1], MPI_SUM, MPI_COMM_WORLD);
  CHECK(ranks == world_size);
}
