/* Programs to record. The first argument names one. Their computing is charged, so a simulation of
 * each takes the same time whenever it runs. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <tutti/simulation.h>

enum { most_ranks = 64, long_message = 300000 };

static int rank, size, next, previous;
static char *out, *in;
static const char* argument;

/* Uneven, so that any call that is missed or changed moves the end. */
static void work(void) {
  static int turn;
  ++turn;
  tutti_charge_flops(1000.0 * (1 + (rank * 7 + turn * 3) % 5));
}

static void wait_for(MPI_Request* request) {
  work();
  MPI_Wait(request, MPI_STATUS_IGNORE);
}

static void run_persistent(MPI_Request* request) {
  for (int round = 0; round < 2; ++round) {
    MPI_Start(request);
    wait_for(request);
  }
  MPI_Request_free(request);
}

static void shift(MPI_Comm comm, int bytes) {
  int own;
  int count;
  int is_inter;
  MPI_Comm_rank(comm, &own);
  MPI_Comm_size(comm, &count);
  MPI_Comm_test_inter(comm, &is_inter);
  work();
  MPI_Sendrecv(out, bytes, MPI_CHAR, is_inter ? own : (own + 1) % count, 0, in, bytes, MPI_CHAR,
               is_inter ? own : (own + count - 1) % count, 0, comm, MPI_STATUS_IGNORE);
}

static void send_in_every_mode(int bytes) {
  int (*const sends[])(const void*, int, MPI_Datatype, int, int, MPI_Comm) = {MPI_Send, MPI_Ssend,
                                                                              MPI_Bsend};
  int (*const starts[])(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*) = {
      MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init};
  MPI_Request requests[2];
  for (int mode = 0; mode < 9; ++mode) {
    MPI_Irecv(in, bytes, MPI_CHAR, previous, mode, MPI_COMM_WORLD, &requests[0]);
    requests[1] = MPI_REQUEST_NULL;
    work();
    if (mode < 3) {
      sends[mode](out, bytes, MPI_CHAR, next, mode, MPI_COMM_WORLD);
    } else {
      starts[mode - 3](out, bytes, MPI_CHAR, next, mode, MPI_COMM_WORLD, &requests[1]);
    }
    if (mode >= 6) MPI_Start(&requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    if (mode >= 6) MPI_Request_free(&requests[1]);
  }
}

static void messages(void) {
  void* buffer;
  int bytes;
  MPI_Request request;
  MPI_Request other;
  MPI_Message message;
  MPI_Datatype strided;
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  send_in_every_mode(100);
  send_in_every_mode(long_message);
  MPI_Buffer_detach(&buffer, &bytes);

  MPI_Type_vector(100, 2, 5, MPI_DOUBLE, &strided);
  MPI_Type_commit(&strided);
  MPI_Sendrecv_replace(in, 3, strided, next, 1, previous, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Type_free(&strided);
  MPI_Isendrecv(out, 5000, MPI_CHAR, previous, 2, in, 9000, MPI_CHAR, next, 2, MPI_COMM_WORLD,
                &request);
  wait_for(&request);
  MPI_Send(out, 1, MPI_CHAR, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  MPI_Recv(in, 1, MPI_CHAR, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  shift(MPI_COMM_SELF, 10);

  MPI_Isend(out, long_message, MPI_CHAR, next, 3, MPI_COMM_WORLD, &request);
  MPI_Request_free(&request);
  MPI_Probe(MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  work();
  MPI_Mprobe(previous, 3, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
  MPI_Imrecv(in, long_message, MPI_CHAR, &message, &request);
  wait_for(&request);

  /* Were it replayed, it would take the next message. */
  MPI_Irecv(in, 8, MPI_CHAR, previous, 4, MPI_COMM_WORLD, &request);
  MPI_Cancel(&request);
  wait_for(&request);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Recv_init(in, 8, MPI_CHAR, previous, 4, MPI_COMM_WORLD, &request);
  for (int round = 0; round < 2; ++round) MPI_Send(out, 8, MPI_CHAR, next, 4, MPI_COMM_WORLD);
  run_persistent(&request);

  MPI_Psend_init(out, 3, 40000, MPI_CHAR, next, 5, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  MPI_Precv_init(in, 2, 60000, MPI_CHAR, previous, 5, MPI_COMM_WORLD, MPI_INFO_NULL, &other);
  MPI_Start(&request);
  MPI_Start(&other);
  MPI_Pready(2, request);
  work();
  MPI_Pready_range(0, 1, request);
  wait_for(&other);
  wait_for(&request);
  MPI_Request_free(&request);
  MPI_Request_free(&other);
}

/* Rank 0 answers in the order in which the others ask. The last is the first to, by far. */
static void wildcards(void) {
  MPI_Request requests[most_ranks];
  MPI_Status status;
  int index;
  if (rank > 0) {
    tutti_charge_flops(1e6 * (size - rank));
    MPI_Send(out, 1, MPI_CHAR, 0, rank, MPI_COMM_WORLD);
    MPI_Recv(in, 1, MPI_CHAR, 0, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return;
  }
  for (int peer = 1; peer < size; ++peer) {
    MPI_Irecv(in + peer, 1, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
              &requests[peer - 1]);
  }
  for (int peer = 1; peer < size; ++peer) {
    MPI_Waitany(size - 1, requests, &index, &status);
    tutti_charge_flops(1e5);
    MPI_Send(out, 1, MPI_CHAR, status.MPI_SOURCE, 7, MPI_COMM_WORLD);
  }
}

#define IN_EVERY_FORM(name, immediate, ...)                  \
  do {                                                       \
    MPI_Request started;                                     \
    work();                                                  \
    MPI_##name(__VA_ARGS__);                                 \
    MPI_##immediate(__VA_ARGS__, &started);                  \
    wait_for(&started);                                      \
    MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &started); \
    run_persistent(&started);                                \
  } while (0)

/* Block i has as many ints as `counts[i]`. Between two ranks, `mutual` is the same at both. */
static int counts[most_ranks], places[most_ranks], mutual[most_ranks], byte_places[most_ranks];
static MPI_Datatype types[most_ranks];

static void lay_out(int unit) {
  for (int peer = 0; peer < size; ++peer) {
    counts[peer] = unit * (peer % 3);
    mutual[peer] = unit * ((peer + rank) % 3);
    places[peer] = 2 * unit * peer;
    byte_places[peer] = 4 * places[peer];
    types[peer] = MPI_INT;
  }
}

static void with_roots(int unit, MPI_Comm comm) {
  const int root = size - 1;
  IN_EVERY_FORM(Bcast, Ibcast, in, unit, MPI_INT, root, comm);
  IN_EVERY_FORM(Gather, Igather, out, unit, MPI_INT, in, unit, MPI_INT, root, comm);
  IN_EVERY_FORM(Scatter, Iscatter, out, unit, MPI_INT, in, unit, MPI_INT, root, comm);
  IN_EVERY_FORM(Gatherv, Igatherv, out, counts[rank], MPI_INT, in, counts, places, MPI_INT, 1,
                comm);
  IN_EVERY_FORM(Scatterv, Iscatterv, out, counts, places, MPI_INT, in, counts[rank], MPI_INT, 1,
                comm);
  MPI_Gather(rank == root ? MPI_IN_PLACE : out, unit, MPI_INT, in, unit, MPI_INT, root, comm);
  MPI_Scatterv(out, counts, places, MPI_INT, rank == 1 ? MPI_IN_PLACE : in, counts[rank], MPI_INT,
               1, comm);
}

static void among_all(int unit, MPI_Comm comm) {
  IN_EVERY_FORM(Barrier, Ibarrier, comm);
  IN_EVERY_FORM(Allgather, Iallgather, out, unit, MPI_INT, in, unit, MPI_INT, comm);
  IN_EVERY_FORM(Allgatherv, Iallgatherv, out, counts[rank], MPI_INT, in, counts, places, MPI_INT,
                comm);
  IN_EVERY_FORM(Alltoall, Ialltoall, out, unit, MPI_INT, in, unit, MPI_INT, comm);
  IN_EVERY_FORM(Alltoallv, Ialltoallv, out, mutual, places, MPI_INT, in, mutual, places, MPI_INT,
                comm);
  IN_EVERY_FORM(Alltoallw, Ialltoallw, out, mutual, byte_places, types, in, mutual, byte_places,
                types, comm);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, unit, MPI_INT, comm);
  MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, in, mutual, places, MPI_INT, comm);
}

static void reduce_with(int unit, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  IN_EVERY_FORM(Reduce, Ireduce, out, in, unit, type, op, 1, comm);
  IN_EVERY_FORM(Allreduce, Iallreduce, out, in, unit, type, op, comm);
  IN_EVERY_FORM(Reduce_scatter, Ireduce_scatter, out, in, counts, type, op, comm);
  IN_EVERY_FORM(Reduce_scatter_block, Ireduce_scatter_block, out, in, unit, type, op, comm);
  IN_EVERY_FORM(Scan, Iscan, out, in, unit, type, op, comm);
  IN_EVERY_FORM(Exscan, Iexscan, out, in, unit, type, op, comm);
  MPI_Allreduce(MPI_IN_PLACE, in, unit, type, op, comm);
  MPI_Reduce(rank == 0 ? MPI_IN_PLACE : out, in, unit, type, op, 0, comm);
}

static void collectives(void) {
  for (int unit = 3; unit < 30000; unit *= 90) {
    lay_out(unit);
    with_roots(unit, MPI_COMM_WORLD);
    among_all(unit, MPI_COMM_WORLD);
    reduce_with(unit, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    reduce_with(unit, MPI_DOUBLE_INT, MPI_MINLOC, MPI_COMM_WORLD);
  }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is the standard's. */
static void keep_right(void* left, void* right, int* count, MPI_Datatype* type) {
  (void)left, (void)right, (void)count, (void)type;
}

static void user_operations(void) {
  for (int commutes = 0; commutes < 2; ++commutes) {
    MPI_Op op;
    MPI_Op_create(keep_right, commutes, &op);
    lay_out(20000);
    reduce_with(20000, MPI_DOUBLE, op, MPI_COMM_WORLD);
    MPI_Op_free(&op);
  }
}

static void use_and_free(MPI_Comm* comm) {
  if (*comm == MPI_COMM_NULL) return;
  shift(*comm, 20000);
  MPI_Allreduce(out, in, 100, MPI_INT, MPI_SUM, *comm);
  MPI_Comm_free(comm);
}

/* For an even number of ranks. */
static void communicators(void) {
  MPI_Comm made;
  MPI_Comm half;
  MPI_Comm inter;
  MPI_Group world;
  MPI_Group some;
  MPI_Request request;
  const int chosen[] = {3, 0, 2};
  MPI_Comm_dup(MPI_COMM_WORLD, &made);
  use_and_free(&made);
  MPI_Comm_idup(MPI_COMM_WORLD, &made, &request);
  wait_for(&request);
  MPI_Send_init(out, 10, MPI_CHAR, MPI_PROC_NULL, 0, made, &request);
  use_and_free(&made);
  run_persistent(&request);
  MPI_Comm_split(MPI_COMM_WORLD, rank == 1 ? MPI_UNDEFINED : rank % 2, -rank, &made);
  use_and_free(&made);

  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 3, chosen, &some);
  MPI_Comm_create(MPI_COMM_WORLD, some, &made);
  if (made != MPI_COMM_NULL) {
    use_and_free(&made);
    MPI_Comm_create_group(MPI_COMM_WORLD, some, 9, &made);
    use_and_free(&made);
  }
  MPI_Group_free(&some);
  MPI_Group_free(&world);

  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 8, &inter);
  const int root = rank % 2 == 1 ? 1 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL;
  IN_EVERY_FORM(Bcast, Ibcast, in, 9000, MPI_INT, root, inter);
  IN_EVERY_FORM(Gather, Igather, out, 900, MPI_INT, in, 900, MPI_INT, root, inter);
  IN_EVERY_FORM(Reduce, Ireduce, out, in, 900, MPI_INT, MPI_SUM, root, inter);
  MPI_Intercomm_merge(inter, rank % 2 == 0, &made);
  use_and_free(&made);
  use_and_free(&inter);
  MPI_Comm_disconnect(&half);
}

static void among_neighbours(MPI_Comm* comm) {
  const int sizes[] = {700, 700, 700, 700};
  const int starts[] = {0, 3000, 6000, 9000};
  const MPI_Aint bytes[] = {0, 3000, 6000, 9000};
  const MPI_Datatype kinds[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
  IN_EVERY_FORM(Neighbor_allgather, Ineighbor_allgather, out, 50, MPI_INT, in, 50, MPI_INT, *comm);
  IN_EVERY_FORM(Neighbor_allgatherv, Ineighbor_allgatherv, out, 700, MPI_INT, in, sizes, starts,
                MPI_INT, *comm);
  IN_EVERY_FORM(Neighbor_alltoall, Ineighbor_alltoall, out, 20000, MPI_INT, in, 20000, MPI_INT,
                *comm);
  IN_EVERY_FORM(Neighbor_alltoallv, Ineighbor_alltoallv, out, sizes, starts, MPI_INT, in, sizes,
                starts, MPI_INT, *comm);
  IN_EVERY_FORM(Neighbor_alltoallw, Ineighbor_alltoallw, out, sizes, bytes, kinds, in, sizes, bytes,
                kinds, *comm);
  use_and_free(comm);
}

static void topologies(void) {
  MPI_Comm made;
  MPI_Comm row;
  int lengths[] = {0, 0};
  int index[most_ranks];
  int edges[2 * most_ranks];
  const int periods[] = {1, 0};
  const int weight = 5;
  MPI_Dims_create(size, 2, lengths);
  MPI_Cart_create(MPI_COMM_WORLD, 2, lengths, periods, 0, &made);
  MPI_Cart_sub(made, periods, &row);
  among_neighbours(&made);
  among_neighbours(&row);
  for (int node = 0, edge = 0; node < size - 1; ++node) {
    edges[edge++] = (node + 1) % (size - 1);
    edges[edge++] = (node + size - 2) % (size - 1);
    index[node] = edge;
  }
  MPI_Graph_create(MPI_COMM_WORLD, size - 1, index, edges, 0, &made);
  if (made != MPI_COMM_NULL) among_neighbours(&made);
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &previous, &weight, 1, &next, &weight,
                                 MPI_INFO_NULL, 0, &made);
  among_neighbours(&made);
}

/* A halo exchange that a placement can shorten. */
static void grid(void) {
  MPI_Comm made;
  int lengths[] = {0, 0};
  const int periods[] = {1, 1};
  MPI_Dims_create(size, 2, lengths);
  MPI_Cart_create(MPI_COMM_WORLD, 2, lengths, periods, 1, &made);
  for (int step = 0; step < 20; ++step) {
    int source;
    int destination;
    MPI_Cart_shift(made, step % 2, 1, &source, &destination);
    MPI_Sendrecv(out, 1000000, MPI_CHAR, destination, 0, in, 1000000, MPI_CHAR, source, 0, made,
                 MPI_STATUS_IGNORE);
  }
  MPI_Comm_free(&made);
}

static void windows(void) {
  MPI_Win window;
  MPI_Group world;
  MPI_Group origins;
  MPI_Group targets;
  MPI_Request request;
  char* fetched = out + long_message;
  MPI_Win_create(in, long_message, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
  work();
  MPI_Put(out, 100000, MPI_CHAR, next, 0, 100000, MPI_CHAR, window);
  MPI_Get(fetched, 3000, MPI_CHAR, previous, 200000, 3000, MPI_CHAR, window);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);

  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 1, &previous, &origins);
  MPI_Group_incl(world, 1, &next, &targets);
  MPI_Win_post(origins, 0, window);
  work();
  MPI_Win_start(targets, 0, window);
  MPI_Accumulate(out, 500, MPI_DOUBLE, next, 0, 500, MPI_DOUBLE, MPI_SUM, window);
  MPI_Win_complete(window);
  MPI_Win_wait(window);
  MPI_Barrier(MPI_COMM_WORLD);

  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  MPI_Fetch_and_op(out, fetched, MPI_LONG, 0, 0, MPI_SUM, window);
  MPI_Win_flush(0, window);
  work();
  MPI_Compare_and_swap(out, out + 8, fetched, MPI_INT, 0, 8, window);
  MPI_Win_unlock(0, window);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock_all(0, window);
  MPI_Rget_accumulate(out, 90, MPI_INT, fetched, 90, MPI_INT, next, 0, 90, MPI_INT, MPI_MAX, window,
                      &request);
  wait_for(&request);
  MPI_Rput(out, 90000, MPI_CHAR, next, 1000, 90000, MPI_CHAR, window, &request);
  wait_for(&request);
  MPI_Win_flush_local_all(window);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  MPI_Group_free(&origins);
  MPI_Group_free(&targets);
  MPI_Group_free(&world);
}

static void files(void) {
  MPI_File file;
  MPI_Request request;
  const MPI_Offset offset = (MPI_Offset)rank * long_message;
  MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_write_at_all(file, offset, out, long_message, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_sync(file);
  MPI_File_iread_at(file, offset, in, long_message, MPI_CHAR, &request);
  wait_for(&request);
  MPI_File_close(&file);
}

/* 3 ms in the region, of which 2 are a barrier on all but rank 0, and 15 ms outside. */
static void regions(void) {
  tutti_charge_flops(5e6);
  MPI_Pcontrol(1);
  MPI_Pcontrol(1);
  tutti_charge_flops(rank == 0 ? 2e6 : 0);
  MPI_Barrier(MPI_COMM_WORLD);
  tutti_region_end();
  MPI_Pcontrol(2);
  const struct timespec pause = {0, 10000000};
  nanosleep(&pause, NULL);
  MPI_Bcast(in, 1, MPI_CHAR, 0, MPI_COMM_WORLD);
  tutti_region_begin();
  tutti_charge_flops(1e6);
}

/* Each rank computes for 1 ms, and polls all the while for a message that then comes. */
static void polling(void) {
  MPI_Request request;
  int is_done = 0;
  MPI_Irecv(in, 8, MPI_CHAR, previous, 0, MPI_COMM_WORLD, &request);
  for (int step = 0; step < 10000; ++step) {
    tutti_charge_flops(100);
    MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &is_done, MPI_STATUS_IGNORE);
  }
  MPI_Send(out, 8, MPI_CHAR, next, 0, MPI_COMM_WORLD);
  while (!is_done) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
}

static void bare_polling(void) {
  int is_found = 0;
  for (int step = 0; step < 50000; ++step) {
    MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &is_found, MPI_STATUS_IGNORE);
  }
}

/* With a second argument, every step has a tag of its own. */
static void loop(void) {
  for (int step = 0; step < 20000; ++step) {
    const int tag = argument != NULL ? step : 0;
    tutti_charge_flops(500);
    MPI_Sendrecv(out, 8, MPI_CHAR, next, tag, in, 8, MPI_CHAR, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    if (step % 4 == 0) MPI_Barrier(MPI_COMM_WORLD);
  }
}

/* The constructors that a replay has stand-ins for, and calls that fail. */
static void stand_ins(void) {
  MPI_Comm made;
  MPI_Win window;
  void* buffer;
  int bytes;
  const int degree = 1;
  int is_found = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &made);
  use_and_free(&made);
  MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &rank, &degree, &next, MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
                        &made);
  among_neighbours(&made);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Send(out, 1, MPI_CHAR, size, 0, MPI_COMM_WORLD);
  MPI_Buffer_attach(out, 1000);
  MPI_Bsend(in, long_message, MPI_CHAR, next, 0, MPI_COMM_WORLD);
  MPI_Buffer_detach(&buffer, &bytes);
  MPI_Win_create(in, 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  MPI_Win_flush(next, window);
  MPI_Win_free(&window);
  /* The flush would never end, were it to wait for the message in the other buffer. */
  MPI_Comm_attach_buffer(MPI_COMM_WORLD, MPI_BUFFER_AUTOMATIC, 0);
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  MPI_Bsend(out, long_message, MPI_CHAR, next, 1, MPI_COMM_WORLD);
  MPI_Buffer_flush();
  MPI_Recv(in, long_message, MPI_CHAR, previous, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Send(out, 100, MPI_CHAR, next, 0, MPI_COMM_WORLD);
  while (!is_found) MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &is_found, MPI_STATUS_IGNORE);
  MPI_Recv(in, 10, MPI_CHAR, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void* send_and_wait(void* unused) {
  MPI_Ssend(out, 8, MPI_CHAR, next, 0, MPI_COMM_WORLD);
  return unused;
}

/* In either order, one thread alone would never get past its call. */
static void threads(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, send_and_wait, NULL);
  MPI_Recv(in, 8, MPI_CHAR, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  pthread_join(thread, NULL);
}

static void spawning(void) {
  MPI_Comm other;
  char* words[] = {"spawning", NULL};
  MPI_Comm_get_parent(&other);
  if (other == MPI_COMM_NULL) {
    MPI_Comm_spawn(argument, words, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                   MPI_ERRCODES_IGNORE);
  }
  MPI_Comm_disconnect(&other);
}

static void aborting(void) {
  if (rank == 1) MPI_Abort(MPI_COMM_WORLD, 3);
}

static void in_session(void) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "calls", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Group_free(&group);
  use_and_free(&comm);
  MPI_Session_finalize(&session);
}

/* The stored trace is of this one. */
static void everything(void) {
  messages();
  wildcards();
  lay_out(100);
  with_roots(100, MPI_COMM_WORLD);
  among_all(100, MPI_COMM_WORLD);
  reduce_with(100, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  communicators();
  topologies();
  windows();
  files();
  polling();
  regions();
}

int main(int count, char** words) {
#define SCENE(name) \
  { #name, name }
  static const struct {
    const char* name;
    void (*play)(void);
  } scenes[] = {SCENE(messages),      SCENE(wildcards),  SCENE(collectives), SCENE(user_operations),
                SCENE(communicators), SCENE(topologies), SCENE(grid),        SCENE(windows),
                SCENE(files),         SCENE(regions),    SCENE(polling),     SCENE(loop),
                SCENE(threads),       SCENE(spawning),   SCENE(aborting),    SCENE(stand_ins),
                SCENE(bare_polling),  SCENE(everything)};
  int level;
  argument = words[2];
  out = calloc(1, 8 << 20);
  in = calloc(1, 8 << 20);
  tutti_charge_flops(2000);
  if (strcmp(words[1], "session") == 0) {
    in_session();
    return 0;
  }
  MPI_Init_thread(&count, &words,
                  strcmp(words[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                  &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  next = (rank + 1) % size;
  previous = (rank + size - 1) % size;
  for (size_t index = 0; index < sizeof scenes / sizeof *scenes; ++index) {
    if (strcmp(words[1], scenes[index].name) == 0) scenes[index].play();
  }
  MPI_Finalize();
  tutti_charge_flops(3000);
  return 0;
}
