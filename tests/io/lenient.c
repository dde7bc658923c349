// Calls at or past the edge of the standard that MPICH and Open MPI both accept, with their
// results.

#include <unistd.h>

#include "fixtures.h"

static const MPI_Offset far_away = 7LL << 60;

static MPI_File reopened(MPI_Comm comm, int mode) {
  MPI_File file;
  CHECK_EQUAL(MPI_File_open(comm, file_name(), mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
  MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
  return file;
}

static void check_ranks_are_in_file(void) {
  int found[max_ranks];
  CHECK_EQUAL(read_plainly(found, sizeof found), world_size * sizeof(int));
  for (int rank = 0; rank < world_size; ++rank) CHECK_EQUAL(found[rank], rank);
}

static MPI_Offset own_byte(void) { return world_rank * (MPI_Offset)sizeof(int); }

TEST(undefined_mode_bit) {
  const int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE | 1 << 20;
  MPI_File file = reopened(MPI_COMM_WORLD, mode);
  int reported;
  MPI_File_get_amode(file, &reported);
  CHECK_EQUAL(reported, mode);
  MPI_File_close(&file);
}

TEST(negative_etype) {
  MPI_File file = scratch_file(NULL);
  MPI_Datatype etype;
  MPI_Type_create_indexed_block(1, 1, (int[]){-1}, MPI_INT, &etype);
  MPI_File_set_view(file, 0, committed(etype), MPI_INT, "native", MPI_INFO_NULL);
  MPI_File_write_at(file, world_rank, &world_rank, 1, MPI_INT, MPI_STATUS_IGNORE);
  check_ranks_are_in_file();
  MPI_File_close(&file);
  MPI_Type_free(&etype);
}

TEST(negative_extent) {
  MPI_File file = scratch_file(NULL);
  MPI_Datatype backwards;
  MPI_Type_create_resized(MPI_INT, 0, -4, &backwards);
  MPI_File_set_view(file, own_byte(), MPI_INT, committed(backwards), "native", MPI_INFO_NULL);
  MPI_File_write_all(file, &world_rank, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
  CHECK_ERROR(MPI_File_write(file, &world_rank, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_TYPE);
  check_ranks_are_in_file();
  MPI_File_close(&file);
  MPI_Type_free(&backwards);
}

TEST(empty_view) {
  MPI_File file = scratch_file(NULL);
  MPI_Datatype part;
  MPI_Type_contiguous(world_rank == 0, MPI_INT, &part);
  MPI_File_set_view(file, 0, MPI_INT, committed(part), "native", MPI_INFO_NULL);
  MPI_Status status;
  MPI_File_write_all(file, (int[]){world_rank + 5, 6}, 2, MPI_INT, &status);
  CHECK_EQUAL(count_in(&status, MPI_INT), 2);
  CHECK_EQUAL(position_of(file), world_rank == 0 ? 2 : 0);
  int found[2];
  CHECK_EQUAL(read_plainly(found, sizeof found), sizeof found);
  CHECK_INTS(found, 5, 6);
  MPI_File_close(&file);
  MPI_Type_free(&part);
}

TEST(preallocate_in_any_mode) {
  MPI_File file = scratch_file(NULL);
  MPI_File other = reopened(MPI_COMM_WORLD, MPI_MODE_RDONLY);
  MPI_File_preallocate(other, 0);
  MPI_File_close(&other);
  other = reopened(MPI_COMM_WORLD, MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
  MPI_File_preallocate(other, 80);
  CHECK_EQUAL(size_of_file(other), 80);
  MPI_File_close(&other);
  MPI_File_close(&file);
}

TEST(position_of_sequential_file) {
  MPI_File file = scratch_file(NULL);
  MPI_File other = reopened(MPI_COMM_WORLD, MPI_MODE_RDONLY | MPI_MODE_SEQUENTIAL);
  CHECK_EQUAL(position_of(other), 0);
  MPI_File_close(&other);
  MPI_File_close(&file);
}

TEST(split_ended_the_other_way) {
  MPI_File file = scratch_file(NULL);
  MPI_Status status;
  MPI_File_write_at_all_begin(file, own_byte(), &world_rank, 1, MPI_INT);
  MPI_File_read_at_all_end(file, &world_rank, &status);
  CHECK_EQUAL(count_in(&status, MPI_INT), 1);
  check_ranks_are_in_file();
  MPI_File_close(&file);
}

TEST(cancelled_collective) {
  MPI_File file = scratch_file(NULL);
  MPI_Request request;
  MPI_Status status;
  int cancelled;
  MPI_File_iwrite_at_all(file, own_byte(), &world_rank, 1, MPI_INT, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &cancelled);
  CHECK(!cancelled);
  check_ranks_are_in_file();
  MPI_File_close(&file);
}

// The standard forbids none of the rest, so --check passes them too.

TEST(far_offsets) {
  MPI_File file = scratch_file(NULL);
  MPI_Status status;
  int value = 7;
  MPI_File_read_at(file, far_away, &value, 1, MPI_INT, &status);
  CHECK_EQUAL(count_in(&status, MPI_INT), 0);
  MPI_File_seek(file, far_away, MPI_SEEK_SET);
  CHECK_EQUAL(position_of(file), far_away);
  MPI_File_set_view(file, world_rank == 0 ? 0 : far_away, MPI_INT, MPI_INT, "native",
                    MPI_INFO_NULL);
  MPI_File_write_at(file, far_away, &value, 0, MPI_INT, &status);
  MPI_File_write_all(file, &value, world_rank == 0, MPI_INT, &status);
  MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
  CHECK_ERROR(MPI_File_write_at(file, far_away / 4, &value, 1, MPI_INT, &status), MPI_ERR_ARG);
  int found;
  CHECK_EQUAL(read_plainly(&found, sizeof found), sizeof found);
  CHECK_EQUAL(found, 7);
  MPI_File_close(&file);
}

TEST(deleted_twice) {
  MPI_File file = scratch_file(NULL);
  MPI_File own = reopened(MPI_COMM_SELF, MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE);
  MPI_File_close(&file);
  MPI_File_close(&own);
  CHECK(access(file_name(), F_OK) != 0);
}

TEST(preallocate_on_device) {
  MPI_File file;
  MPI_File_open(MPI_COMM_WORLD, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  CHECK_EQUAL(MPI_File_preallocate(file, 80), MPI_SUCCESS);
  MPI_File_close(&file);
}
