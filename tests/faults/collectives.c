// Collective calls by name, and the scenes in which ranks disagree about them.

#include <string.h>

#include "scenes.h"

static void add(void* from, void* to, int* count, MPI_Datatype* type) {
  (void)type;
  for (int index = 0; index < *count; index++) ((int*)to)[index] += ((int*)from)[index];
}

static void add_backwards(void* from, void* to, int* count, MPI_Datatype* type) {
  (void)type;
  for (int index = *count - 1; index >= 0; index--) ((int*)to)[index] += ((int*)from)[index];
}

static MPI_Op user_operation = MPI_OP_NULL;

static MPI_Op chosen_operation(void) {
  if (option_is("op", "add")) MPI_Op_create(add, true, &user_operation);
  if (option_is("op", "add_backwards")) MPI_Op_create(add_backwards, true, &user_operation);
  if (user_operation != MPI_OP_NULL) return user_operation;
  return option_is("op", "MAX") ? MPI_MAX : MPI_SUM;
}

/// What the calls below take. The arrays are for at most 8 ranks.
static int count;
static int counts[8];
static int starts[8];
static MPI_Datatype type;
static MPI_Op op;
static int root;
static MPI_Request request;
static const char* wanted;

static bool is(const char* name) { return strcmp(wanted, name) == 0; }

static void call_blocking(void) {
  if (is("Barrier")) MPI_Barrier(comm);
  if (is("Bcast")) MPI_Bcast(in, count, type, root, comm);
  if (is("Gather")) MPI_Gather(out, count, type, in, count, type, root, comm);
  if (is("Gatherv")) MPI_Gatherv(out, count, type, in, counts, starts, type, root, comm);
  if (is("Scatter")) MPI_Scatter(out, count, type, in, count, type, root, comm);
  if (is("Scatterv")) MPI_Scatterv(out, counts, starts, type, in, count, type, root, comm);
  if (is("Allgather")) MPI_Allgather(out, count, type, in, count, type, comm);
  if (is("Allgatherv")) MPI_Allgatherv(out, count, type, in, counts, starts, type, comm);
  if (is("Alltoall")) MPI_Alltoall(out, count, type, in, count, type, comm);
  if (is("Alltoallv")) MPI_Alltoallv(out, counts, starts, type, in, counts, starts, type, comm);
  if (is("Reduce")) MPI_Reduce(out, in, count, type, op, root, comm);
  if (is("Allreduce")) MPI_Allreduce(out, in, count, type, op, comm);
  if (is("Reduce_scatter")) MPI_Reduce_scatter(out, in, counts, type, op, comm);
  if (is("Reduce_scatter_block")) MPI_Reduce_scatter_block(out, in, count, type, op, comm);
  if (is("Scan")) MPI_Scan(out, in, count, type, op, comm);
  if (is("Exscan")) MPI_Exscan(out, in, count, type, op, comm);
}

static void call_with_request(void) {
  const MPI_Info info = MPI_INFO_NULL;
  if (is("Ibarrier")) MPI_Ibarrier(comm, &request);
  if (is("Ibcast")) MPI_Ibcast(in, count, type, root, comm, &request);
  if (is("Igather")) MPI_Igather(out, count, type, in, count, type, root, comm, &request);
  if (is("Ialltoall")) MPI_Ialltoall(out, count, type, in, count, type, comm, &request);
  if (is("Ireduce")) MPI_Ireduce(out, in, count, type, op, root, comm, &request);
  if (is("Iallreduce")) MPI_Iallreduce(out, in, count, type, op, comm, &request);
  if (is("Barrier_init")) MPI_Barrier_init(comm, info, &request);
  if (is("Bcast_init")) MPI_Bcast_init(in, count, type, root, comm, info, &request);
  if (is("Allreduce_init")) MPI_Allreduce_init(out, in, count, type, op, comm, info, &request);
  if (strstr(wanted, "_init")) MPI_Start(&request);
}

static void call_constructor(void) {
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Win window = MPI_WIN_NULL;
  if (is("Comm_dup")) MPI_Comm_dup(comm, &made);
  if (is("Comm_split")) MPI_Comm_split(comm, 0, 0, &made);
  if (is("Win_create")) MPI_Win_create(in, sizeof in, 1, MPI_INFO_NULL, comm, &window);
  if (made != MPI_COMM_NULL) MPI_Comm_free(&made);
  if (window != MPI_WIN_NULL) MPI_Win_free(&window);
}

MPI_Request begin_collective(const char* name) {
  wanted = name;
  count = number("count", 1);
  type = chosen_type();
  op = chosen_operation();
  root = option_is("root", "ROOT") ? MPI_ROOT : number("root", 0);
  for (int peer = 0; peer < 8; peer++) {
    counts[peer] = count;
    starts[peer] = peer * number("spacing", count);
  }
  request = MPI_REQUEST_NULL;
  call_blocking();
  call_with_request();
  call_constructor();
  if (user_operation != MPI_OP_NULL) MPI_Op_free(&user_operation);
  return request;
}

/// `call=`, and then `then=`. With `slow=yes` a rank comes late.
SCENE(collective) {
  for (int turn = number("after", 0); turn > 0; turn--) MPI_Barrier(comm);
  if (option_is("slow", "yes")) be_slow();
  MPI_Request requests[2];
  requests[0] = begin_collective(option("call", "none"));
  requests[1] = begin_collective(option("then", "none"));
  finish_several(2, requests);
}

/// The odd rank waits for a message that the first sends only after the collective.
SCENE(collective_against_receive) {
  if (is_odd) finish(begin_receive(in, other, comm));
  finish(begin_collective(option("call", "none")));
  if (!is_odd && rank == 0) finish(begin_send(out, other, comm));
}

SCENE(crossed_communicators) {
  MPI_Comm twin;
  MPI_Comm_dup(comm, &twin);
  MPI_Comm_set_name(twin, "twin");
  MPI_Barrier(is_odd ? twin : comm);
  MPI_Barrier(is_odd ? comm : twin);
  MPI_Comm_free(&twin);
}
