// Collectives whose receive counts exceed what is sent, as MPICH and Open MPI accept them.

#include "harness.h"

enum { room = 24, untouched = -1 };

static int sent[max_ranks * room];
static int received[max_ranks * room];
static int rooms[max_ranks];
static int places[max_ranks];

static int element(int sender, int index) { return 1000 * (sender + 1) + index; }

static void prepare(void) {
  for (int index = 0; index < LENGTH(sent); ++index) {
    sent[index] = element(world_rank, index);
    received[index] = untouched;
  }
  for (int rank = 0; rank < max_ranks; ++rank) {
    rooms[rank] = room;
    places[rank] = rank * room;
  }
}

/// The block has `count` of the sender's elements from `first` on, and nothing after them.
static void check_block(int block, int sender, int first, int count) {
  for (int index = 0; index < room; ++index) {
    describe("block %d, element %d", block, index);
    CHECK_EQUAL(received[block * room + index],
                index < count ? element(sender, first + index) : untouched);
  }
}

static int count_of(int rank) { return 1 + rank % 5; }

/// A copy by MPI_Comm_idup starts without a board, and so takes other algorithms.
static void on_each_communicator(void (*run)(MPI_Comm comm, int root)) {
  for (int way = 0; way < 2; ++way) {
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_Request copying = MPI_REQUEST_NULL;
    if (way == 1) MPI_Comm_idup(MPI_COMM_WORLD, &comm, &copying);
    MPI_Wait(&copying, MPI_STATUS_IGNORE);
    prepare();
    run(comm, way * (world_size - 1));
    if (way == 1) MPI_Comm_free(&comm);
  }
}

static void broadcast(MPI_Comm comm, int root) {
  const bool is_root = world_rank == root;
  MPI_Bcast(is_root ? sent : received, is_root ? 3 : room, MPI_INT, root, comm);
  if (!is_root) check_block(0, root, 0, 3);
}
TEST(bcast) { on_each_communicator(broadcast); }

static void gather(MPI_Comm comm, int root) {
  MPI_Gather(sent, 3, MPI_INT, received, room, MPI_INT, root, comm);
  for (int rank = 0; world_rank == root && rank < world_size; ++rank) check_block(rank, rank, 0, 3);
}
TEST(gather) { on_each_communicator(gather); }

static void gather_less_from_root(MPI_Comm comm, int root) {
  MPI_Gather(sent, world_rank == root ? 2 : room, MPI_INT, received, room, MPI_INT, root, comm);
  for (int rank = 0; world_rank == root && rank < world_size; ++rank) {
    check_block(rank, rank, 0, rank == root ? 2 : room);
  }
}
TEST(gather_with_a_short_block_at_the_root) { on_each_communicator(gather_less_from_root); }

static void scatter(MPI_Comm comm, int root) {
  MPI_Request request;
  MPI_Iscatter(sent, 3, MPI_INT, received, room, MPI_INT, root, comm, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  check_block(0, root, 3 * world_rank, 3);
}
TEST(scatter) { on_each_communicator(scatter); }

static void gather_and_scatter_by_counts(MPI_Comm comm, int root) {
  MPI_Gatherv(sent, count_of(world_rank), MPI_INT, received, rooms, places, MPI_INT, root, comm);
  for (int rank = 0; world_rank == root && rank < world_size; ++rank) {
    check_block(rank, rank, 0, count_of(rank));
  }
  prepare();
  for (int rank = 0; rank < world_size; ++rank) rooms[rank] = count_of(rank);
  MPI_Scatterv(sent, rooms, places, MPI_INT, received, room, MPI_INT, root, comm);
  check_block(0, root, places[world_rank], count_of(world_rank));
}
TEST(gatherv_and_scatterv) { on_each_communicator(gather_and_scatter_by_counts); }

static void allgather(MPI_Comm comm, int root) {
  (void)root;
  MPI_Allgather(sent, count_of(world_rank), MPI_INT, received, room, MPI_INT, comm);
  for (int rank = 0; rank < world_size; ++rank) check_block(rank, rank, 0, count_of(rank));
  prepare();
  MPI_Allgatherv(sent, world_rank % 2, MPI_INT, received, rooms, places, MPI_INT, comm);
  for (int rank = 0; rank < world_size; ++rank) check_block(rank, rank, 0, rank % 2);
}
TEST(allgather) { on_each_communicator(allgather); }

static void alltoall(MPI_Comm comm, int root) {
  (void)root;
  MPI_Alltoall(sent, count_of(world_rank), MPI_INT, received, room, MPI_INT, comm);
  for (int rank = 0; rank < world_size; ++rank) {
    check_block(rank, rank, world_rank * count_of(rank), count_of(rank));
  }
  prepare();
  int counts[max_ranks];
  for (int rank = 0; rank < world_size; ++rank) counts[rank] = count_of(world_rank + rank);
  MPI_Alltoallv(sent, counts, places, MPI_INT, received, rooms, places, MPI_INT, comm);
  for (int rank = 0; rank < world_size; ++rank)
    check_block(rank, rank, places[world_rank], counts[rank]);
}
TEST(alltoall) { on_each_communicator(alltoall); }

TEST_WITH_RANKS(blocks_that_take_different_numbers_of_rounds_on_a_board, 2) {
  enum { long_room = 150000 };
  static int out[max_ranks * long_room];
  static int in[max_ranks * long_room];
  const int count = world_rank == 1 ? long_room - 1 : 5;
  for (int index = 0; index < world_size * count; ++index) out[index] = world_rank + index;
  for (int is_alltoall = 0; is_alltoall < 2; ++is_alltoall) {
    (is_alltoall ? MPI_Alltoall : MPI_Allgather)(out, count, MPI_INT, in, long_room, MPI_INT,
                                                 MPI_COMM_WORLD);
    for (int rank = 0; rank < world_size; ++rank) {
      const int last = rank == 1 ? long_room - 2 : 4;
      CHECK_EQUAL(in[rank * long_room + last], rank + is_alltoall * world_rank * (last + 1) + last);
    }
  }
}

TEST(neighbours) {
  MPI_Comm ring;
  MPI_Cart_create(MPI_COMM_WORLD, 1, &world_size, (const int[]){1}, 0, &ring);
  prepare();
  MPI_Neighbor_allgather(sent, count_of(world_rank), MPI_INT, received, room, MPI_INT, ring);
  check_block(0, previous_rank, 0, count_of(previous_rank));
  check_block(1, next_rank, 0, count_of(next_rank));
  MPI_Comm_free(&ring);
}

TEST_WITH_RANKS(between_groups, 2) {
  MPI_Comm inter = uneven_intercommunicator();
  prepare();
  MPI_Allgatherv(sent, count_of(world_rank), MPI_INT, received, rooms, places, MPI_INT, inter);
  for (int rank = 0, block = 0; rank < world_size; ++rank) {
    if (side_of(rank) != side_of(world_rank)) check_block(block++, rank, 0, count_of(rank));
  }
  MPI_Comm_free(&inter);
}

TEST_WITH_RANKS(a_reduction_still_needs_equal_counts, 2) {
  MPI_Comm pair;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank < 2 ? 0 : MPI_UNDEFINED, 0, &pair);
  if (pair == MPI_COMM_NULL) return;
  MPI_Comm_set_errhandler(pair, MPI_ERRORS_RETURN);
  CHECK_ERROR(MPI_Allreduce(sent, received, 2 + world_rank, MPI_INT, MPI_SUM, pair),
              world_rank == 0 ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT);
  MPI_Comm_free(&pair);
}
