// What needs ranks and threads that run side by side, on one host, and more than 2 GiB.

#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fixtures.h"

TEST_WITH_RANKS(the_shared_pointer_needs_no_help, 2) {
  for (int writer = 0; writer < world_size; ++writer) {
    MPI_File file = scratch_file(NULL);
    if (world_rank == writer) MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    struct stat status;
    while (stat(file_name(), &status) == 0 && status.st_size == 0) usleep(1000);
    CHECK_EQUAL(status.st_size, 1);
    MPI_File_close(&file);
  }
}

enum { threads = 3, turns = 50, length = 600 };

typedef struct {
  MPI_File common;
  MPI_File own;
  int number;
} Work;

static void* work_on_files(void* argument) {
  const Work* work = argument;
  int values[length];
  for (int turn = 0; turn < turns; ++turn) {
    MPI_File_write_shared(work->common, &work->number, 1, MPI_INT, MPI_STATUS_IGNORE);
    for (int index = 0; index < length; ++index) values[index] = turn + work->number + index;
    MPI_Request request;
    MPI_File_iwrite_at_all(work->own, 0, values, length, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    int back[length];
    MPI_File_read_at_all(work->own, 0, back, length, MPI_INT, MPI_STATUS_IGNORE);
    for (int index = 0; index < length; ++index) CHECK_EQUAL(back[index], values[index]);
  }
  return NULL;
}

TEST(threads_share_one_file_and_have_one_each) {
  Work work[threads];
  for (int thread = 0; thread < threads; ++thread) {
    const char* name = file_name();
    work[thread].number = world_rank * threads + thread;
    MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                  &work[thread].own);
    if (world_rank == 0) unlink(name);
    interleave(work[thread].own, 2, MPI_INT, "native");
  }
  MPI_File common = scratch_file(NULL);
  MPI_File_set_atomicity(common, 1);
  pthread_t handles[threads];
  for (int thread = 0; thread < threads; ++thread) {
    work[thread].common = common;
    CHECK(pthread_create(&handles[thread], NULL, work_on_files, &work[thread]) == 0);
  }
  for (int thread = 0; thread < threads; ++thread) {
    pthread_join(handles[thread], NULL);
    MPI_File_close(&work[thread].own);
  }
  static int numbers[max_ranks * threads * turns];
  const int total = world_size * threads * turns;
  CHECK_EQUAL(read_plainly(numbers, sizeof numbers), total * sizeof(int));
  int counts[max_ranks * threads] = {0};
  for (int index = 0; index < total; ++index) ++counts[numbers[index]];
  for (int number = 0; number < world_size * threads; ++number) CHECK_EQUAL(counts[number], turns);
  MPI_File_close(&common);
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
