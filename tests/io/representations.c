// external32, and representations that the user registers.

#include <string.h>

#include "fixtures.h"

TEST(external32_is_big_endian_and_scales_the_view) {
  MPI_File file = scratch_file(NULL);
  interleave(file, 1, MPI_LONG, "external32");
  MPI_Count extent;
  MPI_File_get_type_extent_c(file, MPI_LONG, &extent);
  CHECK_EQUAL(extent, 4);
  MPI_Status status;
  MPI_File_write_all(file, (long[]){0x01020300 + world_rank, -2}, 2, MPI_LONG, &status);
  CHECK_EQUAL(count_in(&status, MPI_LONG), 2);
  CHECK_EQUAL(position_of(file), 2);
  unsigned char bytes[2 * max_ranks][4];
  CHECK_EQUAL(read_plainly(bytes, sizeof bytes), 8LL * world_size);
  CHECK(memcmp(bytes[world_rank], (unsigned char[]){1, 2, 3, world_rank}, 4) == 0);
  CHECK(memcmp(bytes[world_size + world_rank], "\xff\xff\xff\xfe", 4) == 0);

  long back[3] = {0, 0, 77};
  MPI_Request request;
  MPI_File_iread_at_all(file, 0, back, 3, MPI_LONG, &request);
  MPI_Wait(&request, &status);
  CHECK_EQUAL(count_in(&status, MPI_LONG), 2);
  CHECK(back[0] == 0x01020300 + world_rank && back[1] == -2 && back[2] == 77);
  MPI_File_close(&file);
}

TEST(a_read_converts_the_numbers_that_are_whole) {
  struct {
    long value;
    int index;
  } pairs[2] = {{-5, 6}, {7, 8}};
  MPI_File file = scratch_file(NULL);
  MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL);
  if (world_rank == 0) MPI_File_write(file, pairs, 2, MPI_LONG_INT, MPI_STATUS_IGNORE);
  MPI_File_set_size(file, 14);
  memset(pairs, -1, sizeof pairs);
  MPI_Status status;
  MPI_File_read_at(file, 0, pairs, 2, MPI_LONG_INT, &status);
  CHECK_EQUAL(count_in(&status, MPI_LONG_INT), 3);
  CHECK(pairs[0].value == -5 && pairs[0].index == 6 && pairs[1].value == 7 && pairs[1].index == -1);
  MPI_File_close(&file);
}

// "short" keeps each int in two bytes, and refuses one that does not fit.

static int state;

static int short_extent(MPI_Datatype type, MPI_Aint* extent, void* extra_state) {
  CHECK(extra_state == &state);
  *extent = sizeof(short);
  return type == MPI_INT || type == MPI_SHORT ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static int widen(void* memory, MPI_Datatype type, MPI_Count count, void* bytes, MPI_Offset position,
                 void* extra_state) {
  CHECK(type == MPI_INT && extra_state == &state);
  for (int index = 0; index < count; ++index)
    ((int*)memory)[position + index] = ((short*)bytes)[index];
  return MPI_SUCCESS;
}

static int narrow(void* memory, MPI_Datatype type, MPI_Count count, void* bytes,
                  MPI_Offset position, void* extra_state) {
  CHECK(type == MPI_INT && extra_state == &state);
  for (int index = 0; index < count; ++index) {
    const int value = ((int*)memory)[position + index];
    if (value != (short)value) return MPI_ERR_OTHER;
    ((short*)bytes)[index] = (short)value;
  }
  return MPI_SUCCESS;
}

TEST(the_users_functions_convert_and_may_fail) {
  CHECK_EQUAL(MPI_Register_datarep_c("short", widen, narrow, short_extent, &state), MPI_SUCCESS);
  CHECK_ERROR(MPI_Register_datarep_c("short", widen, narrow, short_extent, &state),
              MPI_ERR_DUP_DATAREP);
  MPI_File file = scratch_file((const char*[]){"romio_cb_write", "enable", NULL});
  interleave(file, 2, MPI_INT, "short");
  MPI_File_write_all(file, (int[]){world_rank, -9}, 2, MPI_INT, MPI_STATUS_IGNORE);
  short stored[max_ranks][2];
  CHECK_EQUAL(read_plainly(stored, sizeof stored), 4LL * world_size);
  CHECK(stored[world_rank][0] == world_rank && stored[world_rank][1] == -9);
  int back[3] = {0, 0, 77};
  MPI_Status status;
  MPI_File_read_at(file, 0, back, 3, MPI_INT, &status);
  CHECK_EQUAL(count_in(&status, MPI_INT), 2);
  CHECK_INTS(back, world_rank, -9, 77);

  MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
  const int value = world_rank == 0 ? 1 << 20 : 1;
  CHECK_ERROR(MPI_File_write_all(file, &value, 1, MPI_INT, &status),
              world_rank == 0 ? MPI_ERR_CONVERSION : MPI_SUCCESS);
  CHECK_ERROR(MPI_File_set_view(file, 0, MPI_FLOAT, MPI_FLOAT, "short", MPI_INFO_NULL),
              MPI_ERR_CONVERSION);
  MPI_File_close(&file);
}

TEST(without_a_function_the_bytes_stay_as_they_are) {
  MPI_Register_datarep("same", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, short_extent,
                       &state);
  MPI_File file = scratch_file(NULL);
  interleave(file, 1, MPI_SHORT, "same");
  short value = (short)(300 + world_rank);
  MPI_File_write(file, &value, 1, MPI_SHORT, MPI_STATUS_IGNORE);
  value = 0;
  MPI_File_read_at(file, 0, &value, 1, MPI_SHORT, MPI_STATUS_IGNORE);
  CHECK_EQUAL(value, 300 + world_rank);
  MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
  CHECK_ERROR(MPI_File_write(file, &world_rank, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_CONVERSION);
  MPI_File_close(&file);
}
