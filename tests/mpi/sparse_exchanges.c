// Messages that were sent after a nonblocking barrier, to a rank that has not seen it complete.

#include "harness.h"

enum { data_tag = 1, signal_tag = 2, long_count = 100000 };

static int first_of_long[long_count] = {7};

/// Rank 1 sees the barrier complete, and then sends `count` ints to rank 0 on `comm`, twice.
/// Rank 0 returns with both messages there, and without having looked at the barrier.
static void overtake(MPI_Request* barrier, MPI_Comm comm, int count, MPI_Request sends[2]) {
  static const int second = 8;
  sends[0] = sends[1] = MPI_REQUEST_NULL;
  if (world_rank != 0) MPI_Wait(barrier, MPI_STATUS_IGNORE);
  if (world_rank == 1) {
    MPI_Issend(first_of_long, count, MPI_INT, 0, data_tag, comm, &sends[0]);
    MPI_Isend(&second, 1, MPI_INT, 0, data_tag, comm, &sends[1]);
    MPI_Send(NULL, 0, MPI_INT, 0, signal_tag, comm);
  }
  if (world_rank == 0) MPI_Recv(NULL, 0, MPI_INT, 1, signal_tag, comm, MPI_STATUS_IGNORE);
}

static int receive_any(MPI_Comm comm) {
  static int data[long_count];
  MPI_Recv(data, long_count, MPI_INT, MPI_ANY_SOURCE, data_tag, comm, MPI_STATUS_IGNORE);
  return data[0];
}

static bool finds(int source, int tag, MPI_Comm comm) {
  int found = 0;
  MPI_Iprobe(source, tag, comm, &found, MPI_STATUS_IGNORE);
  return found != 0;
}

/// Runs `look` on rank 0 after `overtake`. It returns how many of the two messages it has received.
static void for_each_overtaking(int (*look)(MPI_Request* barrier, MPI_Comm comm)) {
  MPI_Comm other;
  MPI_Comm_dup(MPI_COMM_WORLD, &other);
  MPI_Request persistent;
  MPI_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, &persistent);
  for (int way = 0; way < 8; ++way) {
    describe("way %d", way);
    const MPI_Comm comm = (way & 1) != 0 ? other : MPI_COMM_WORLD;
    MPI_Request barrier = persistent;
    (way & 2) != 0 ? MPI_Start(&barrier) : MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    MPI_Request sends[2];
    overtake(&barrier, comm, (way & 4) != 0 ? long_count : 1, sends);
    if (world_rank == 0) {
      int received = look(&barrier, comm);
      MPI_Wait(&barrier, MPI_STATUS_IGNORE);
      CHECK_EQUAL(finds(MPI_ANY_SOURCE, data_tag, comm), received < 2);
      for (; received < 2; ++received) CHECK_EQUAL(receive_any(comm), 7 + received);
    }
    MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Request_free(&persistent);
  MPI_Comm_free(&other);
}

static int probe_in_vain(MPI_Request* barrier, MPI_Comm comm) {
  (void)barrier;
  for (int round = 0; round < 10; ++round) {
    CHECK(!finds(MPI_ANY_SOURCE, data_tag, comm));
    CHECK(!finds(MPI_ANY_SOURCE, MPI_ANY_TAG, comm));
    CHECK(!finds(1, data_tag, comm));
    int found = 1;
    MPI_Message message;
    MPI_Improbe(MPI_ANY_SOURCE, data_tag, comm, &found, &message, MPI_STATUS_IGNORE);
    CHECK(!found);
  }
  return 0;
}
TEST_WITH_RANKS(a_probe_passes_over_them, 2) { for_each_overtaking(probe_in_vain); }

static int receive_in_vain(MPI_Request* barrier, MPI_Comm comm) {
  static int data[long_count];
  MPI_Request both[2] = {MPI_REQUEST_NULL, *barrier};
  MPI_Irecv(data, long_count, MPI_INT, MPI_ANY_SOURCE, data_tag, comm, &both[0]);
  CHECK(!is_complete(&both[0]));
  int index = -1;
  MPI_Waitany(2, both, &index, MPI_STATUS_IGNORE);
  CHECK_EQUAL(index, 1);
  *barrier = both[1];
  MPI_Cancel(&both[0]);
  MPI_Status status;
  MPI_Wait(&both[0], &status);
  int is_cancelled = 0;
  MPI_Test_cancelled(&status, &is_cancelled);
  CHECK(is_cancelled);
  return 0;
}
TEST_WITH_RANKS(a_wildcard_receive_passes_over_them_until_it_is_cancelled, 2) {
  for_each_overtaking(receive_in_vain);
}

static int probe_until_found(MPI_Request* barrier, MPI_Comm comm) {
  (void)barrier;
  while (!finds(MPI_ANY_SOURCE, data_tag, comm)) {
  }
  CHECK_EQUAL(receive_any(comm), 7);
  return 1;
}
TEST_WITH_RANKS(a_probe_that_is_repeated_finds_them, 2) { for_each_overtaking(probe_until_found); }

static int test_until_received(MPI_Request* barrier, MPI_Comm comm) {
  (void)barrier;
  static int data[long_count];
  MPI_Request receive;
  MPI_Irecv(data, long_count, MPI_INT, MPI_ANY_SOURCE, data_tag, comm, &receive);
  while (!is_complete(&receive)) {
  }
  CHECK_EQUAL(data[0], 7);
  return 1;
}
TEST_WITH_RANKS(a_test_that_is_repeated_gets_them, 2) { for_each_overtaking(test_until_received); }

static int block_in_probe(MPI_Request* barrier, MPI_Comm comm) {
  (void)barrier;
  MPI_Status status;
  MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
  CHECK_EQUAL(status.MPI_SOURCE, 1);
  return 0;
}
static int block_in_receive(MPI_Request* barrier, MPI_Comm comm) {
  (void)barrier;
  CHECK_EQUAL(receive_any(comm), 7);
  return 1;
}
static int block_in_waitany(MPI_Request* barrier, MPI_Comm comm) {
  (void)barrier;
  static int data[long_count];
  MPI_Request receive;
  MPI_Irecv(data, long_count, MPI_INT, MPI_ANY_SOURCE, data_tag, comm, &receive);
  int index = -1;
  MPI_Waitany(1, &receive, &index, MPI_STATUS_IGNORE);
  CHECK_EQUAL(data[0], 7);
  return 1;
}
TEST_WITH_RANKS(a_call_that_blocks_gets_them, 2) {
  for_each_overtaking(block_in_probe);
  for_each_overtaking(block_in_receive);
  for_each_overtaking(block_in_waitany);
}

static int receive_with_and_without_wildcard(MPI_Request* barrier, MPI_Comm comm) {
  (void)barrier;
  static int data[2][long_count];
  MPI_Request receives[2];
  MPI_Irecv(data[0], long_count, MPI_INT, MPI_ANY_SOURCE, data_tag, comm, &receives[0]);
  MPI_Irecv(data[1], long_count, MPI_INT, 1, data_tag, comm, &receives[1]);
  MPI_Wait(&receives[1], MPI_STATUS_IGNORE);
  MPI_Wait(&receives[0], MPI_STATUS_IGNORE);
  CHECK_EQUAL(data[0][0], 7);
  CHECK_EQUAL(data[1][0], 8);
  return 2;
}
TEST_WITH_RANKS(receives_match_them_in_order, 2) {
  for_each_overtaking(receive_with_and_without_wildcard);
}

TEST_WITH_RANKS(their_sender_can_cancel_them, 2) {
  MPI_Request barrier;
  MPI_Request sends[2];
  MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
  overtake(&barrier, MPI_COMM_WORLD, 1, sends);
  if (world_rank == 1) {
    MPI_Status statuses[2];
    MPI_Cancel(&sends[0]);
    MPI_Waitall(2, sends, statuses);
    int is_cancelled = 0;
    MPI_Test_cancelled(&statuses[0], &is_cancelled);
    CHECK(is_cancelled);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Wait(&barrier, MPI_STATUS_IGNORE);
  if (world_rank == 0) CHECK_EQUAL(receive_any(MPI_COMM_WORLD), 8);
}

/// One exchange of the round's number among all, by probes or by a posted receive.
static void exchange_sparsely(int round, bool is_posted) {
  MPI_Request sends[max_ranks];
  for (int rank = 0; rank < world_size; ++rank) {
    MPI_Issend(&round, 1, MPI_INT, rank, data_tag, MPI_COMM_WORLD, &sends[rank]);
  }
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Request receive = MPI_REQUEST_NULL;
  int value = -1;
  int received = 0;
  for (int has_sent = 0; !has_sent || !is_complete(&barrier);) {
    if (receive == MPI_REQUEST_NULL &&
        (is_posted || finds(MPI_ANY_SOURCE, data_tag, MPI_COMM_WORLD))) {
      MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, data_tag, MPI_COMM_WORLD, &receive);
    }
    if (receive != MPI_REQUEST_NULL && is_complete(&receive)) {
      CHECK_EQUAL(value, round);
      ++received;
    }
    if (has_sent) continue;
    MPI_Testall(world_size, sends, &has_sent, MPI_STATUSES_IGNORE);
    if (has_sent) MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
  }
  if (receive != MPI_REQUEST_NULL) {
    MPI_Status status;
    MPI_Cancel(&receive);
    MPI_Wait(&receive, &status);
    int is_cancelled = 0;
    MPI_Test_cancelled(&status, &is_cancelled);
    if (!is_cancelled) CHECK_EQUAL(value, round);
    received += !is_cancelled;
  }
  CHECK_EQUAL(received, world_size);
}

TEST(exchanges_that_follow_each_other_keep_their_messages) {
  for (int round = 0; round < 600; ++round) exchange_sparsely(round, round % 4 >= 2);
}
