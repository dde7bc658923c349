// What needs ranks that run side by side, on one host, and more than 2 GiB.

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fixtures.h"

TEST_WITH_RANKS(the_shared_pointer_needs_no_help, 2) {
  // Often enough to use up the node's counters, were they not given back.
  for (int turn = 0; turn < 70; ++turn) {
    MPI_File file = scratch_file(NULL);
    if (world_rank == turn % world_size)
      MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    struct stat status;
    while (stat(file_name(), &status) == 0 && status.st_size == 0) usleep(1000);
    CHECK_EQUAL(status.st_size, 1);
    MPI_File_close(&file);
  }
}

// The kernel moves less than 2 GiB at once. Neither the memory nor the device keeps the data.
TEST(a_write_may_pass_two_gibibytes) {
  if (world_rank != 0) return;
  const MPI_Count bytes = 5LL << 29;
  void* memory = calloc(bytes, 1);
  CHECK(memory != NULL);
  MPI_File file;
  MPI_File_open(MPI_COMM_SELF, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  MPI_Status status;
  CHECK_EQUAL(MPI_File_write_c(file, memory, bytes, MPI_BYTE, &status), MPI_SUCCESS);
  CHECK_EQUAL(count_in(&status, MPI_BYTE), bytes);
  CHECK_EQUAL(position_of(file), bytes);
  MPI_File_close(&file);
  free(memory);
}
