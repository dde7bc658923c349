// Collectives over all ranks. Where a rank has a block for each rank, the size is one block's.
// The root changes with each step, or it could run ahead and hide the latency.

#include <string.h>

#include "benchmark.h"

static int root_of(const Trial* trial, int stamp) { return stamp % trial->ranks; }

static int doubles(const Trial* trial) { return trial->size / (int)sizeof(double); }

static void write_operand(const Trial* trial, int blocks, int stamp) {
  double* values = (double*)trial->out;
  const size_t count = (size_t)blocks * doubles(trial);
  const double value = stamp + trial->rank;
  for (size_t index = 0; index < count; ++index) values[index] = value;
}

static void check_sum(const Trial* trial, int ranks, int stamp) {
  const double* sums = (const double*)trial->in;
  const int expected = ranks * stamp + ranks * (ranks - 1) / 2;
  require(sums[0] == expected && memcmp(sums, sums + 1, trial->size - sizeof(double)) == 0,
          "a sum is wrong");
}

/// Block number `block` holds `stamp + block`.
static void write_blocks(const Trial* trial, int stamp) {
  const size_t size = trial->size;
  for (int block = 0; block < trial->ranks; ++block)
    write_bytes(trial->out + block * size, size, stamp + block);
}

static void check_blocks(const Trial* trial, int stamp) {
  const size_t size = trial->size;
  for (int block = 0; block < trial->ranks; ++block)
    check_bytes(trial->in + block * size, size, stamp + block);
}

static void barrier(Trial* trial, int stamp) {
  (void)trial;
  (void)stamp;
  MPI_Barrier(MPI_COMM_WORLD);
}

static void ibarrier(Trial* trial, int stamp) {
  (void)trial;
  (void)stamp;
  MPI_Request request;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void bcast(Trial* trial, int stamp) {
  const int root = root_of(trial, stamp);
  if (trial->rank == root) write_bytes(trial->in, trial->size, stamp);
  MPI_Bcast(trial->in, trial->size, MPI_BYTE, root, MPI_COMM_WORLD);
  if (trial->rank != root) check_bytes(trial->in, trial->size, stamp);
}

static void ibcast(Trial* trial, int stamp) {
  const int root = root_of(trial, stamp);
  if (trial->rank == root) write_bytes(trial->in, trial->size, stamp);
  MPI_Request request;
  MPI_Ibcast(trial->in, trial->size, MPI_BYTE, root, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (trial->rank != root) check_bytes(trial->in, trial->size, stamp);
}

static void gather(Trial* trial, int stamp) {
  const int root = root_of(trial, stamp);
  write_bytes(trial->out, trial->size, stamp + trial->rank);
  MPI_Gather(trial->out, trial->size, MPI_BYTE, trial->in, trial->size, MPI_BYTE, root,
             MPI_COMM_WORLD);
  if (trial->rank == root) check_blocks(trial, stamp);
}

static void scatter(Trial* trial, int stamp) {
  const int root = root_of(trial, stamp);
  if (trial->rank == root) write_blocks(trial, stamp);
  MPI_Scatter(trial->out, trial->size, MPI_BYTE, trial->in, trial->size, MPI_BYTE, root,
              MPI_COMM_WORLD);
  check_bytes(trial->in, trial->size, stamp + trial->rank);
}

static void allgather(Trial* trial, int stamp) {
  write_bytes(trial->out, trial->size, stamp + trial->rank);
  MPI_Allgather(trial->out, trial->size, MPI_BYTE, trial->in, trial->size, MPI_BYTE,
                MPI_COMM_WORLD);
  check_blocks(trial, stamp);
}

static void alltoall(Trial* trial, int stamp) {
  write_blocks(trial, stamp + trial->rank);
  MPI_Alltoall(trial->out, trial->size, MPI_BYTE, trial->in, trial->size, MPI_BYTE, MPI_COMM_WORLD);
  check_blocks(trial, stamp + trial->rank);
}

/// Blocks lie a whole size apart, and fill from half of it to all.
static int uneven_size(const Trial* trial, int sender, int receiver) {
  return trial->size - trial->size / 6 * ((sender + 2 * receiver) % 4);
}

static void allgatherv(Trial* trial, int stamp) {
  int counts[trial->ranks];
  int starts[trial->ranks];
  for (int rank = 0; rank < trial->ranks; ++rank) {
    counts[rank] = uneven_size(trial, rank, 0);
    starts[rank] = rank * trial->size;
  }
  write_bytes(trial->out, counts[trial->rank], stamp + trial->rank);
  MPI_Allgatherv(trial->out, counts[trial->rank], MPI_BYTE, trial->in, counts, starts, MPI_BYTE,
                 MPI_COMM_WORLD);
  for (int rank = 0; rank < trial->ranks; ++rank)
    check_bytes(block_in(trial, rank), counts[rank], stamp + rank);
}

static void alltoallv(Trial* trial, int stamp) {
  int sent[trial->ranks];
  int received[trial->ranks];
  int starts[trial->ranks];
  for (int rank = 0; rank < trial->ranks; ++rank) {
    sent[rank] = uneven_size(trial, trial->rank, rank);
    received[rank] = uneven_size(trial, rank, trial->rank);
    starts[rank] = rank * trial->size;
    write_bytes(block_out(trial, rank), sent[rank], stamp + trial->rank + rank);
  }
  MPI_Alltoallv(trial->out, sent, starts, MPI_BYTE, trial->in, received, starts, MPI_BYTE,
                MPI_COMM_WORLD);
  for (int rank = 0; rank < trial->ranks; ++rank)
    check_bytes(block_in(trial, rank), received[rank], stamp + trial->rank + rank);
}

static void reduce(Trial* trial, int stamp) {
  const int root = root_of(trial, stamp);
  write_operand(trial, 1, stamp);
  MPI_Reduce(trial->out, trial->in, doubles(trial), MPI_DOUBLE, MPI_SUM, root, MPI_COMM_WORLD);
  if (trial->rank == root) check_sum(trial, trial->ranks, stamp);
}

static void allreduce(Trial* trial, int stamp) {
  write_operand(trial, 1, stamp);
  MPI_Allreduce(trial->out, trial->in, doubles(trial), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  check_sum(trial, trial->ranks, stamp);
}

static void allreduce_in_place(Trial* trial, int stamp) {
  Trial in_place = *trial;
  in_place.out = trial->in;
  write_operand(&in_place, 1, stamp);
  MPI_Allreduce(MPI_IN_PLACE, trial->in, doubles(trial), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  check_sum(trial, trial->ranks, stamp);
}

static void iallreduce(Trial* trial, int stamp) {
  write_operand(trial, 1, stamp);
  MPI_Request request;
  MPI_Iallreduce(trial->out, trial->in, doubles(trial), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD,
                 &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  check_sum(trial, trial->ranks, stamp);
}

// Open MPI 5 has persistent collectives, though it calls itself MPI 3.1.
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define HAS_PERSISTENT_COLLECTIVES
static void init_allreduce(Trial* trial) {
  MPI_Allreduce_init(trial->out, trial->in, doubles(trial), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD,
                     MPI_INFO_NULL, trial->persistent);
  trial->persistent_count = 1;
}

static void start_allreduce(Trial* trial, int stamp) {
  write_operand(trial, 1, stamp);
  MPI_Start(trial->persistent);
  MPI_Wait(trial->persistent, MPI_STATUS_IGNORE);
  check_sum(trial, trial->ranks, stamp);
}
#endif

static void reduce_scatter(Trial* trial, int stamp) {
  write_operand(trial, trial->ranks, stamp);
  MPI_Reduce_scatter_block(trial->out, trial->in, doubles(trial), MPI_DOUBLE, MPI_SUM,
                           MPI_COMM_WORLD);
  check_sum(trial, trial->ranks, stamp);
}

static void scan(Trial* trial, int stamp) {
  write_operand(trial, 1, stamp);
  MPI_Scan(trial->out, trial->in, doubles(trial), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  check_sum(trial, trial->rank + 1, stamp);
}

/// A library may put off part of the work until a communicator is first used.
static void use_and_free(MPI_Comm comm) {
  MPI_Barrier(comm);
  MPI_Comm_free(&comm);
}

static void comm_dup(Trial* trial, int stamp) {
  (void)trial;
  (void)stamp;
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  use_and_free(comm);
}

static void comm_split(Trial* trial, int stamp) {
  MPI_Comm comm;
  MPI_Comm_split(MPI_COMM_WORLD, trial->rank / 2 % 2, (trial->rank + stamp) % trial->ranks, &comm);
  use_and_free(comm);
}

const Case collective_cases[] = {
    {"barrier", "MPI_Barrier", no_size, barrier, NULL, 1, 1, 1},
    {"ibarrier", "MPI_Ibarrier and MPI_Wait", no_size, ibarrier, NULL, 1, 1, 1},
    {"bcast", "MPI_Bcast", all_sizes, bcast, NULL, 1, 1, 1},
    {"ibcast", "MPI_Ibcast and MPI_Wait", few_sizes, ibcast, NULL, 1, 1, 1},
    {"gather", "MPI_Gather", few_sizes, gather, NULL, 1, per_rank, 1},
    {"scatter", "MPI_Scatter", few_sizes, scatter, NULL, 1, per_rank, 1},
    {"allgather", "MPI_Allgather", few_sizes, allgather, NULL, 1, per_rank, 1},
    {"alltoall", "MPI_Alltoall", all_sizes, alltoall, NULL, 1, per_rank, 1},
    {"allgatherv", "MPI_Allgatherv, with blocks up to the size", pattern_sizes, allgatherv, NULL, 1,
     per_rank, 1},
    {"alltoallv", "MPI_Alltoallv, likewise", pattern_sizes, alltoallv, NULL, 1, per_rank, 1},
    {"reduce", "MPI_Reduce, a sum of doubles", few_sizes, reduce, NULL, sizeof(double), 1, 1},
    {"allreduce", "MPI_Allreduce", all_sizes, allreduce, NULL, sizeof(double), 1, 1},
    {"allreduce-in-place", "with MPI_IN_PLACE", pattern_sizes, allreduce_in_place, NULL,
     sizeof(double), 1, 1},
    {"iallreduce", "MPI_Iallreduce and MPI_Wait", few_sizes, iallreduce, NULL, sizeof(double), 1,
     1},
#ifdef HAS_PERSISTENT_COLLECTIVES
    {"allreduce-init", "MPI_Start and MPI_Wait", few_sizes, start_allreduce, init_allreduce,
     sizeof(double), 1, 1},
#endif
    {"reduce-scatter", "MPI_Reduce_scatter_block", few_sizes, reduce_scatter, NULL, sizeof(double),
     per_rank, 1},
    {"scan", "MPI_Scan", few_sizes, scan, NULL, sizeof(double), 1, 1},
    {"comm-dup", "MPI_Comm_dup, a barrier and MPI_Comm_free", no_size, comm_dup, NULL, 1, 1, 1},
    {"comm-split", "MPI_Comm_split, a barrier and MPI_Comm_free", no_size, comm_split, NULL, 1, 1,
     1},
    {0},
};
