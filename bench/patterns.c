// What applications do in each of their steps. All ranks take part, and lie on a ring.

#include "benchmark.h"

enum { faces = 6, burst_length = 32, tasks_per_worker = 4 };
enum { request_tag = 10, task_tag, sparse_tag };

/// Even faces go to the next rank and odd ones to the previous, as on a periodic grid.
static int across_face(const Trial* trial, int face) {
  return face % 2 == 0 ? trial->next : trial->previous;
}

static void halo(Trial* trial, int stamp) {
  MPI_Request requests[2 * faces];
  for (int face = 0; face < faces; ++face) {
    MPI_Irecv(block_in(trial, face), trial->size, MPI_BYTE, across_face(trial, face ^ 1), face,
              MPI_COMM_WORLD, &requests[face]);
  }
  for (int face = 0; face < faces; ++face) {
    write_bytes(block_out(trial, face), trial->size, stamp + face);
    MPI_Isend(block_out(trial, face), trial->size, MPI_BYTE, across_face(trial, face), face,
              MPI_COMM_WORLD, &requests[faces + face]);
  }
  MPI_Waitall(2 * faces, requests, MPI_STATUSES_IGNORE);
  for (int face = 0; face < faces; ++face)
    check_bytes(block_in(trial, face), trial->size, stamp + face);
}

static void init_halo(Trial* trial) {
  for (int face = 0; face < faces; ++face) {
    MPI_Recv_init(block_in(trial, face), trial->size, MPI_BYTE, across_face(trial, face ^ 1), face,
                  MPI_COMM_WORLD, &trial->persistent[face]);
    MPI_Send_init(block_out(trial, face), trial->size, MPI_BYTE, across_face(trial, face), face,
                  MPI_COMM_WORLD, &trial->persistent[faces + face]);
  }
  trial->persistent_count = 2 * faces;
}

static void start_halo(Trial* trial, int stamp) {
  for (int face = 0; face < faces; ++face)
    write_bytes(block_out(trial, face), trial->size, stamp + face);
  MPI_Startall(trial->persistent_count, trial->persistent);
  MPI_Waitall(trial->persistent_count, trial->persistent, MPI_STATUSES_IGNORE);
  for (int face = 0; face < faces; ++face)
    check_bytes(block_in(trial, face), trial->size, stamp + face);
}

static void shift(Trial* trial, int stamp) {
  write_bytes(trial->out, trial->size, stamp + trial->rank);
  MPI_Sendrecv(trial->out, trial->size, MPI_BYTE, trial->next, 0, trial->in, trial->size, MPI_BYTE,
               trial->previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  check_bytes(trial->in, trial->size, stamp + trial->previous);
}

static double dot_product(double own_part) {
  double whole;
  MPI_Allreduce(&own_part, &whole, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return whole;
}

/// As in conjugate gradients, the second product needs the first.
static void solver_step(Trial* trial, int stamp) {
  halo(trial, stamp);
  require(dot_product(dot_product(stamp)) == (double)stamp * trial->ranks * trial->ranks,
          "a sum is wrong");
}

static void burst(Trial* trial, int stamp) {
  MPI_Request requests[2 * burst_length];
  for (int slot = 0; slot < burst_length; ++slot) {
    MPI_Irecv(block_in(trial, slot), trial->size, MPI_BYTE, trial->previous, 0, MPI_COMM_WORLD,
              &requests[slot]);
  }
  for (int slot = 0; slot < burst_length; ++slot) {
    write_bytes(block_out(trial, slot), trial->size, stamp + slot);
    MPI_Isend(block_out(trial, slot), trial->size, MPI_BYTE, trial->next, 0, MPI_COMM_WORLD,
              &requests[burst_length + slot]);
  }
  MPI_Waitall(2 * burst_length, requests, MPI_STATUSES_IGNORE);
  for (int slot = 0; slot < burst_length; ++slot)
    check_bytes(block_in(trial, slot), trial->size, stamp + slot);
}

/// Returns how many messages have arrived by the time that `request` completes.
static int receive_until(MPI_Request* request, const Trial* trial, int tag, int stamp) {
  int received = 0;
  for (int complete = 0; !complete; MPI_Test(request, &complete, MPI_STATUS_IGNORE)) {
    int waiting;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &waiting, &status);
    if (!waiting) continue;
    MPI_Recv(trial->in, trial->size, MPI_BYTE, status.MPI_SOURCE, tag, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    check_bytes(trial->in, trial->size, stamp + status.MPI_SOURCE);
    ++received;
  }
  return received;
}

/// Hoefler, Siebert and Lumsdaine's nonblocking consensus. A rank may be a step ahead of another,
/// so steps take two tags in turn.
static void sparse_exchange(Trial* trial, int stamp) {
  const int tag = sparse_tag + stamp % 2;
  MPI_Request request;
  write_bytes(trial->out, trial->size, stamp + trial->rank);
  MPI_Issend(trial->out, trial->size, MPI_BYTE, trial->next, tag, MPI_COMM_WORLD, &request);
  int received = receive_until(&request, trial, tag, stamp);
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  received += receive_until(&request, trial, tag, stamp);
  require(received == 1, "a sparse exchange lost a message");
}

/// A request names the task that it wants, as a fast worker may be steps ahead of a slow one.
static void task_farm(Trial* trial, int stamp) {
  for (int task = 0; trial->rank > 0 && task < tasks_per_worker; ++task) {
    const int wanted = stamp + task;
    MPI_Send(&wanted, 1, MPI_INT, 0, request_tag, MPI_COMM_WORLD);
    MPI_Recv(trial->in, trial->size, MPI_BYTE, 0, task_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    check_bytes(trial->in, trial->size, wanted);
  }
  for (int task = 0; trial->rank == 0 && task < tasks_per_worker * (trial->ranks - 1); ++task) {
    int wanted;
    MPI_Status status;
    MPI_Recv(&wanted, 1, MPI_INT, MPI_ANY_SOURCE, request_tag, MPI_COMM_WORLD, &status);
    write_bytes(trial->out, trial->size, wanted);
    MPI_Send(trial->out, trial->size, MPI_BYTE, status.MPI_SOURCE, task_tag, MPI_COMM_WORLD);
  }
}

const Case pattern_cases[] = {
    {"halo", "six faces, each of the size", pattern_sizes, halo, NULL, 1, faces, 1},
    {"halo-persistent", "the same with MPI_Startall", pattern_sizes, start_halo, init_halo, 1,
     faces, 1},
    {"shift", "MPI_Sendrecv round a ring", pattern_sizes, shift, NULL, 1, 1, 1},
    {"solver", "a halo and two dot products", short_sizes, solver_step, NULL, 1, faces, 1},
    {"burst", "one message of 32 to a neighbour", short_sizes, burst, NULL, 1, burst_length,
     burst_length},
    {"sparse", "MPI_Issend, probes and MPI_Ibarrier", short_sizes, sparse_exchange, NULL, 1, 1, 1},
    {"farm", "every worker asks rank 0 for a task", short_sizes, task_farm, NULL, 1, 1,
     tasks_per_worker},
    {0},
};
