// Under `ulimit -v`, a program that has used most of its address space can still communicate.

#include <sys/mman.h>

#include "harness.h"

enum { most_blocks = 4096 };

static void* blocks[most_blocks];
static int block_count;

static void give_back(int count) {
  for (; count > 0; --count) munmap(blocks[--block_count], mebibyte);
}

static void leave_only(int mebibytes) {
  while (true) {
    CHECK(block_count < most_blocks);
    void* block = mmap(NULL, mebibyte, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) break;
    blocks[block_count++] = block;
  }
  CHECK(block_count > mebibytes);
  give_back(mebibytes);
}

TEST_WITH_RANKS(a_receiver_needs_no_room_for_the_pool_of_crates, 2) {
  static char data[20000];
  if (world_rank == 1) leave_only(4);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 0) {
    data[LENGTH(data) - 1] = 7;
    MPI_Send(data, LENGTH(data), MPI_CHAR, 1, 0, MPI_COMM_WORLD);
  } else if (world_rank == 1) {
    MPI_Recv(data, LENGTH(data), MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQUAL(data[LENGTH(data) - 1], 7);
  }
  give_back(block_count);
}

TEST(boards_keep_to_a_small_part_of_the_limit) {
  enum { count = 8192 };
  static int ones[count];
  static int sums[count];
  MPI_Request requests[100];
  for (int index = 0; index < count; ++index) ones[index] = 1;
  leave_only(120);
  for (int index = 0; index < LENGTH(requests); ++index) {
    sums[count - 1] = 0;
    MPI_Allreduce_init(ones, sums, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL,
                       &requests[index]);
    MPI_Start(&requests[index]);
    MPI_Wait(&requests[index], MPI_STATUS_IGNORE);
    CHECK_EQUAL(sums[count - 1], world_size);
  }
  for (int index = 0; index < LENGTH(requests); ++index) MPI_Request_free(&requests[index]);
  give_back(block_count);
}
