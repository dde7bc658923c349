// Calls that the standard has replaced or removed, and that old programs still make.

#include "harness.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

TEST(attributes) {
  int key;
  MPI_Keyval_create(MPI_DUP_FN, MPI_NULL_DELETE_FN, &key, NULL);
  MPI_Attr_put(MPI_COMM_WORLD, key, &world_rank);
  MPI_Comm copy;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Attr_delete(MPI_COMM_WORLD, key);
  void* value;
  int found;
  MPI_Attr_get(MPI_COMM_WORLD, key, &value, &found);
  CHECK(!found);
  MPI_Attr_get(copy, key, &value, &found);
  CHECK(found && value == &world_rank);
  MPI_Comm_free(&copy);
  MPI_Keyval_free(&key);
  CHECK_EQUAL(key, MPI_KEYVAL_INVALID);
}

TEST(info_values) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "shape", "square");
  char value[8];
  int length;
  int found;
  MPI_Info_get_valuelen(info, "shape", &length, &found);
  CHECK(found && length == 6);
  MPI_Info_get(info, "shape", length, value, &found);
  CHECK_TEXT(value, "square");
  MPI_Info_get(info, "colour", length, value, &found);
  CHECK(!found);
  MPI_Info_free(&info);
}

TEST(large_counts) {
  MPI_Datatype type;
  MPI_Type_create_resized(MPI_INT, -8, 16, &type);
  MPI_Count figures[5];
  MPI_Type_size_x(type, &figures[0]);
  MPI_Type_get_extent_x(type, &figures[1], &figures[2]);
  MPI_Type_get_true_extent_x(type, &figures[3], &figures[4]);
  const MPI_Count expected[] = {4, -8, 16, 0, 4};
  for (int index = 0; index < LENGTH(expected); ++index)
    CHECK_EQUAL(figures[index], expected[index]);
  MPI_Type_free(&type);

  MPI_Status status = {0};
  MPI_Count elements;
  MPI_Status_set_elements_x(&status, MPI_INT, 5000000000);
  MPI_Get_elements_x(&status, MPI_INT, &elements);
  CHECK_EQUAL(elements, 5000000000);
}

static MPI_Datatype struct_of(int count, const MPI_Aint* displacements, const MPI_Datatype* types) {
  MPI_Datatype type;
  MPI_Type_struct(count, (const int[]){1, 1, 1, 1}, displacements, types, &type);
  return committed(type);
}

/// Frees the type.
static void check_bounds(MPI_Datatype type, MPI_Aint lower, MPI_Aint upper) {
  MPI_Aint figures[3];
  MPI_Type_lb(type, &figures[0]);
  MPI_Type_ub(type, &figures[1]);
  MPI_Type_extent(type, &figures[2]);
  CHECK_EQUAL(figures[0], lower);
  CHECK_EQUAL(figures[1], upper);
  CHECK_EQUAL(figures[2], upper - lower);
  MPI_Type_free(&type);
}

TEST(removed_constructors) {
  const int values[4] = {0};
  MPI_Aint addresses[2];
  MPI_Address((void*)&values[0], &addresses[0]);
  MPI_Address((void*)&values[3], &addresses[1]);
  MPI_Datatype type;
  MPI_Type_hvector(2, 1, addresses[1] - addresses[0], MPI_INT, &type);
  check_bounds(type, 0, 16);
  MPI_Type_hindexed(2, (const int[]){1, 2}, (const MPI_Aint[]){4, 12}, MPI_INT, &type);
  check_bounds(type, 4, 20);
}

TEST(markers_set_the_bounds) {
  MPI_Datatype both =
      struct_of(3, (MPI_Aint[]){-4, 0, 8}, (MPI_Datatype[]){MPI_LB, MPI_INT, MPI_UB});
  int packed[2];
  MPI_Sendrecv((const int[]){1, 2, 3, 4}, 2, both, 0, 0, packed, 2, MPI_INT, 0, 0, MPI_COMM_SELF,
               MPI_STATUS_IGNORE);
  CHECK_INTS(packed, 1, 4);
  check_bounds(struct_of(2, (MPI_Aint[]){100, 0}, (MPI_Datatype[]){both, MPI_INT}), 96, 108);
  check_bounds(both, -4, 8);
  check_bounds(struct_of(2, (MPI_Aint[]){-3, 0}, (MPI_Datatype[]){MPI_LB, MPI_INT}), -3, 5);
  check_bounds(struct_of(2, (MPI_Aint[]){2, 9}, (MPI_Datatype[]){MPI_LB, MPI_UB}), 2, 9);
}

TEST(one_marker_leaves_the_other_bound_free) {
  MPI_Datatype padded = struct_of(2, (MPI_Aint[]){0, 12}, (MPI_Datatype[]){MPI_INT, MPI_UB});
  MPI_Datatype two;
  MPI_Type_contiguous(2, padded, &two);
  check_bounds(struct_of(3, (MPI_Aint[]){0, 8, 80}, (MPI_Datatype[]){MPI_INT, two, MPI_INT}), 0,
               32);
  check_bounds(two, 0, 24);
  check_bounds(padded, 0, 12);
}

static int errors_heard;

// NOLINTNEXTLINE(readability-non-const-parameter): the type is the standard's.
static void count_error(MPI_Comm* comm, int* code, ...) {
  errors_heard += *comm != MPI_COMM_NULL && *code == MPI_ERR_TAG;
}

TEST(error_handlers) {
  MPI_Comm comm = forgiving_world();
  MPI_Handler_function* function = count_error;
  MPI_Errhandler handlers[2];
  MPI_Errhandler_create(function, &handlers[0]);
  MPI_Errhandler_set(comm, handlers[0]);
  MPI_Errhandler_get(comm, &handlers[1]);
  CHECK(handlers[0] == handlers[1]);
  MPI_Send(NULL, 0, MPI_INT, 0, -5, comm);
  CHECK_EQUAL(errors_heard, 1);
  MPI_Errhandler_free(&handlers[0]);
  MPI_Errhandler_free(&handlers[1]);
  MPI_Comm_free(&comm);
}
