// Calls that the standard has replaced, and that old programs still make.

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
