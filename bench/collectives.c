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
                     MPI_INFO_NULL, &trial->persistent);
}

static void start_allreduce(Trial* trial, int stamp) {
  write_operand(trial, 1, stamp);
  MPI_Start(&trial->persistent);
  MPI_Wait(&trial->persistent, MPI_STATUS_IGNORE);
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
    {"reduce", "MPI_Reduce, a sum of doubles", few_sizes, reduce, NULL, sizeof(double), 1, 1},
    {"allreduce", "MPI_Allreduce", all_sizes, allreduce, NULL, sizeof(double), 1, 1},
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
