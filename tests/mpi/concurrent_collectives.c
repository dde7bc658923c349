// Collectives that are in flight together, or that follow each other with no pause.

#include <unistd.h>

#include "buffers.h"

static int sum_of_ranks(void) { return world_size * (world_size - 1) / 2; }

TEST(many_of_different_kinds_completed_last_first) {
  enum { rounds = 300, kinds = 5 };
  static struct {
    int mine, sum, prefix, announced;
    int gathered[max_ranks];
    MPI_Request requests[kinds];
  } slots[rounds];
  for (int round = 0; round < rounds; ++round) {
    MPI_Request* requests = slots[round].requests;
    const int* mine = &slots[round].mine;
    slots[round].mine = slots[round].announced = round + world_rank;
    MPI_Iallreduce(mine, &slots[round].sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[0]);
    MPI_Ibcast(&slots[round].announced, 1, MPI_INT, round % world_size, MPI_COMM_WORLD,
               &requests[1]);
    MPI_Ibarrier(MPI_COMM_WORLD, &requests[2]);
    MPI_Iscan(mine, &slots[round].prefix, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD, &requests[3]);
    MPI_Iallgather(mine, 1, MPI_INT, slots[round].gathered, 1, MPI_INT, MPI_COMM_WORLD,
                   &requests[4]);
  }
  int sum;
  MPI_Allreduce(&world_rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK_EQUAL(sum, sum_of_ranks());
  for (int round = rounds - 1; round >= 0; --round) {
    MPI_Waitall(kinds, slots[round].requests, MPI_STATUSES_IGNORE);
    CHECK_EQUAL(slots[round].sum, round * world_size + sum_of_ranks());
    CHECK_EQUAL(slots[round].announced, round + round % world_size);
    CHECK_EQUAL(slots[round].prefix, round);
    for (int rank = 0; rank < world_size; ++rank)
      CHECK_EQUAL(slots[round].gathered[rank], round + rank);
  }
}

TEST(long_broadcasts_from_every_root_at_once) {
  enum { bytes = mebibyte + 17 };
  unsigned char* buffers[max_ranks];
  MPI_Request requests[max_ranks];
  for (int root = 0; root < world_size; ++root) {
    buffers[root] = root == world_rank ? new_message(bytes, root) : new_buffer(bytes);
    MPI_Ibcast(buffers[root], bytes, MPI_BYTE, root, MPI_COMM_WORLD, &requests[root]);
  }
  for (int finished = 0; finished < world_size; ++finished) {
    int root;
    MPI_Waitany(world_size, requests, &root, MPI_STATUS_IGNORE);
    CHECK_MESSAGE(buffers[root], bytes, root);
    free_buffer(buffers[root], bytes);
  }
}

TEST(persistent_ones_started_in_a_different_order_on_each_rank) {
  enum { operations = 6, long_count = 30000 };
  static int values[operations][long_count];
  static int sums[operations][long_count];
  MPI_Request requests[operations];
  for (int index = 0; index < operations; ++index) {
    MPI_Allreduce_init(values[index], sums[index], index < 4 ? 1 : long_count, MPI_INT, MPI_SUM,
                       MPI_COMM_WORLD, MPI_INFO_NULL, &requests[index]);
  }
  for (int round = 0; round < 20; ++round) {
    for (int step = 0; step < operations; ++step) {
      const int index =
          (round + world_rank + (world_rank % 2 ? operations - step : step)) % operations;
      values[index][0] = 100 * round + 10 * index + world_rank;
      MPI_Start(&requests[index]);
    }
    MPI_Waitall(operations, requests, MPI_STATUSES_IGNORE);
    for (int index = 0; index < operations; ++index) {
      CHECK_EQUAL(sums[index][0], (100 * round + 10 * index) * world_size + sum_of_ranks());
    }
  }
  for (int index = 0; index < operations; ++index) MPI_Request_free(&requests[index]);
}

TEST(two_communicators_entered_in_opposite_orders) {
  MPI_Comm comms[2] = {MPI_COMM_WORLD, reversed_world()};
  int values[2] = {world_rank, 2 * world_rank};
  MPI_Request requests[2];
  for (int step = 0; step < 2; ++step) {
    const int index = (step + world_rank) % 2;
    MPI_Iallreduce(MPI_IN_PLACE, &values[index], 1, MPI_INT, MPI_SUM, comms[index],
                   &requests[index]);
  }
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  CHECK_INTS(values, sum_of_ranks(), 2 * sum_of_ranks());
  MPI_Comm_free(&comms[1]);
}

// Rank 0 finishes the collective before it sends what the others are blocked on.
TEST(a_collective_advances_while_its_rank_blocks_in_a_receive) {
  enum { count = 100000 };
  static int values[count];
  values[count - 1] = world_rank;
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  if (world_rank != 0)
    MPI_Recv(NULL, 0, MPI_INT, previous_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (next_rank != 0) MPI_Send(NULL, 0, MPI_INT, next_rank, 0, MPI_COMM_WORLD);
  CHECK_EQUAL(values[count - 1], sum_of_ranks());
}

// Nothing holds back the root of a broadcast or the leaves of a reduction, so they can lap others.
TEST(ranks_that_run_ahead_overwrite_nothing) {
  enum { rounds = 3000 };
  for (int round = 0; round < rounds; ++round) {
    int value = world_rank == 0 ? round : -1;
    MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
    CHECK_EQUAL(value, round);
  }
  for (int round = 0; round < rounds; ++round) {
    int sum;
    MPI_Reduce(&round, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (world_rank == 0) CHECK_EQUAL(sum, round * world_size);
  }
  for (int round = 0; round < rounds; ++round) {
    int sum;
    MPI_Allreduce(&round, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQUAL(sum, round * world_size);
  }
}

// Rank 0 is late for every vote, so it never waits, and yet the vote depends on its progress.
TEST_WITH_RANKS(calls_that_never_wait_still_make_progress, 2) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 0) MPI_Irecv(NULL, 0, MPI_INT, 1, 77, MPI_COMM_WORLD, &request);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 1) {
    usleep(5000);
    MPI_Issend(NULL, 0, MPI_INT, 0, 77, MPI_COMM_WORLD, &request);
  }
  for (int votes = 0, done = 0; !done; ++votes) {
    CHECK(votes < 20);
    if (world_rank == 0) usleep(10000);
    done = world_rank != 1 || is_complete(&request);
    MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// The standard forbids this order, but mpi4py's tests rely on it.
TEST(a_nonblocking_one_starts_on_either_side_of_a_barrier) {
  for (int early = 0; early < world_size; ++early) {
    MPI_Request request;
    int sum = world_rank;
    if (world_rank != early) MPI_Barrier(MPI_COMM_WORLD);
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    if (world_rank == early) MPI_Barrier(MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(sum, sum_of_ranks());
  }
}

TEST(more_communicators_than_there_are_boards) {
  enum { count = 300 };
  static MPI_Comm copies[count];
  for (int generation = 0; generation < 2; ++generation) {
    for (int index = 0; index < count; ++index) MPI_Comm_dup(MPI_COMM_WORLD, &copies[index]);
    for (int index = 0; index < 3 * count; ++index) {
      int value = generation + index + world_rank;
      MPI_Bcast(&value, 1, MPI_INT, index % world_size, copies[index % count]);
      CHECK_EQUAL(value, generation + index + index % world_size);
    }
    for (int index = 0; index < count; ++index) MPI_Comm_free(&copies[index]);
  }
}
