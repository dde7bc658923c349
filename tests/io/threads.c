// Several threads on files.

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "fixtures.h"

enum { threads = 3, most_turns = 50, length = 600 };

typedef struct {
  MPI_File common;
  MPI_File own;
  int number;
} Work;

static void* work_on_files(void* argument) {
  const Work* work = argument;
  int values[length];
  for (int turn = 0; turn < scaled(most_turns); ++turn) {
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
  static int numbers[max_ranks * threads * most_turns];
  const int turns = scaled(most_turns);
  const int total = world_size * threads * turns;
  CHECK_EQUAL(read_plainly(numbers, sizeof numbers), total * sizeof(int));
  int counts[max_ranks * threads] = {0};
  for (int index = 0; index < total; ++index) ++counts[numbers[index]];
  for (int number = 0; number < world_size * threads; ++number) CHECK_EQUAL(counts[number], turns);
  MPI_File_close(&common);
}

static void* reuse_own_part(void* argument) {
  const Work* work = argument;
  const MPI_Offset start = (MPI_Offset)work->number * length;
  int values[length];
  int back[length];
  for (int turn = 0; turn < scaled(most_turns); ++turn) {
    for (int index = 0; index < length; ++index) values[index] = turn * work->number + index;
    MPI_Request request;
    MPI_File_iwrite_at(work->common, start, values, length, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(size_of_file(work->common) >= (MPI_Offset)sizeof values);
    MPI_File_read_at(work->common, start, back, length, MPI_INT, MPI_STATUS_IGNORE);
    for (int index = 0; index < length; ++index) CHECK_EQUAL(back[index], values[index]);
  }
  return NULL;
}

TEST(threads_share_a_view_that_converts) {
  MPI_File file = scratch_file(NULL);
  interleave(file, length / scaled(200), MPI_INT, "external32");
  Work work[threads];
  pthread_t handles[threads];
  for (int thread = 0; thread < threads; ++thread) {
    work[thread] = (Work){.common = file, .number = thread};
    CHECK(pthread_create(&handles[thread], NULL, reuse_own_part, &work[thread]) == 0);
  }
  for (int thread = 0; thread < threads; ++thread) pthread_join(handles[thread], NULL);
  MPI_File_close(&file);
}

/// A thread in a call that cannot end until the main thread lets it.
typedef struct {
  void (*call)(MPI_File* file);
  MPI_File* file;
  pthread_t thread;
  atomic_bool has_returned;
} Blocked;

static void* make_call(void* argument) {
  Blocked* blocked = argument;
  blocked->call(blocked->file);
  blocked->has_returned = true;
  return NULL;
}

static void overtake(Blocked* blocked) {
  CHECK(pthread_create(&blocked->thread, NULL, make_call, blocked) == 0);
  for (int turn = 0; turn < 20; ++turn) {
    usleep(500);
    int echo = -1;
    MPI_Sendrecv(&turn, 1, MPI_INT, 0, 0, &echo, 1, MPI_INT, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    CHECK_EQUAL(echo, turn);
  }
  CHECK(!blocked->has_returned);
}

static void write_together(MPI_File* file) {
  MPI_File_write_ordered(*file, &world_rank, 1, MPI_INT, MPI_STATUS_IGNORE);
}

TEST_WITH_RANKS(a_thread_that_waits_for_a_late_rank_stops_no_other, 2) {
  MPI_File file = scratch_file(NULL);
  Blocked blocked = {.call = write_together, .file = &file};
  if (world_rank == 0) overtake(&blocked);
  MPI_Barrier(MPI_COMM_WORLD);
  world_rank == 0 ? (void)pthread_join(blocked.thread, NULL) : write_together(&file);
  int start[2];
  read_plainly(start, sizeof start);
  CHECK_INTS(start, 0, 1);
  MPI_File_close(&file);
}

static void write_first(MPI_File* file) {
  MPI_File_write_at(*file, 0, &(int){7}, 1, MPI_INT, MPI_STATUS_IGNORE);
}

TEST(a_thread_that_waits_for_locked_bytes_stops_no_other) {
  MPI_File file = scratch_file(NULL);
  MPI_File_set_atomicity(file, 1);
  if (world_rank == 0) {
    const int holder = open(file_name(), O_RDWR);
    CHECK(fcntl(holder, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK, .l_len = 1}) == 0);
    Blocked blocked = {.call = write_first, .file = &file};
    overtake(&blocked);
    MPI_File_write_at(file, sizeof(int), &(int){8}, 1, MPI_INT, MPI_STATUS_IGNORE);
    close(holder);
    pthread_join(blocked.thread, NULL);
  }
  int start[2];
  read_plainly(start, sizeof start);
  CHECK_INTS(start, 7, 8);
  MPI_File_close(&file);
}

static void open_alone(MPI_File* file) {
  const int mode = MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
  CHECK_EQUAL(MPI_File_open(MPI_COMM_SELF, file_name(), mode, MPI_INFO_NULL, file), MPI_SUCCESS);
}

// The kernel holds up whoever opens a file on which there is a lease.
TEST(a_thread_that_sleeps_in_the_kernel_stops_no_other) {
  const char* name = file_name();
  if (world_rank != 0) return;
  signal(SIGIO, SIG_IGN);
  const int holder = open(name, O_RDWR | O_CREAT, 0600);
  MPI_File file;
  Blocked blocked = {.call = open_alone, .file = &file};
  const bool has_leases = fcntl(holder, F_SETLEASE, F_WRLCK) == 0;
  if (has_leases) overtake(&blocked);
  close(holder);
  has_leases ? (void)pthread_join(blocked.thread, NULL) : open_alone(&file);
  MPI_File_close(&file);
}

static int wait_for_extent(MPI_Datatype type, MPI_Aint* extent, void* gate) {
  sem_wait(gate);
  sem_post(gate);
  MPI_Aint lower;
  return MPI_Type_get_extent(type, &lower, extent);
}

static void set_slow_view(MPI_File* file) {
  MPI_File_set_view(*file, 0, MPI_INT, MPI_INT, "slow", MPI_INFO_NULL);
}

TEST(a_thread_that_sleeps_in_a_conversion_stops_no_other) {
  static sem_t gate;
  sem_init(&gate, 0, 0);
  MPI_Register_datarep("slow", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, wait_for_extent,
                       &gate);
  MPI_File file = scratch_file(NULL);
  Blocked blocked = {.call = set_slow_view, .file = &file};
  overtake(&blocked);
  sem_post(&gate);
  pthread_join(blocked.thread, NULL);
  MPI_File_close(&file);
}
