// Usage: report_scenes SCENE [COUNT]. The tests find a call's line by the name in its comment.

#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ring_bytes = 1000, thread_count = 3 };

static int rank, size, next, previous, count;
static char* program;
static char out[1 << 20], in[1 << 20];

static void ring(void) {
  for (int step = 0; step < count; ++step) {
    MPI_Request request;
    MPI_Irecv(in, ring_bytes, MPI_BYTE, previous, 7, MPI_COMM_WORLD, &request);
    MPI_Send(out, ring_bytes, MPI_BYTE, next, 7, MPI_COMM_WORLD);  // ring send
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  double total = 1;
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void late_rank(void) {
  if (rank == size - 1) sleep(5);
  MPI_Barrier(MPI_COMM_WORLD);  // late barrier
}

static void incast(void) {
  if (rank > 0) MPI_Send(out, sizeof out, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  for (int left = size - 1; rank == 0 && left > 0; --left) {
    MPI_Recv(in, sizeof in, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

/// Each message to the next rank has as many bytes as its tag says, from 1 to 9.
static void forms(void) {
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Request requests[4];
  MPI_Sendrecv(out, 1, MPI_BYTE, next, 1, in, 99, MPI_BYTE, previous, 1, world, MPI_STATUS_IGNORE);
  MPI_Sendrecv(out, 50, MPI_BYTE, MPI_PROC_NULL, 0, in, 50, MPI_BYTE, MPI_PROC_NULL, 0, world,
               MPI_STATUS_IGNORE);

  MPI_Irecv(in, 99, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &requests[0]);
  MPI_Ssend(out, 2, MPI_BYTE, next, 2, world);
  for (int done = 0; !done;) MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);

  MPI_Send_init(out, 3, MPI_BYTE, next, 3, world, &requests[0]);
  MPI_Recv_init(in, 3, MPI_BYTE, previous, 3, world, &requests[1]);
  for (int round = 0; round < 2; ++round) {
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);

  MPI_Message message;
  MPI_Isend(out, 4, MPI_BYTE, next, 4, world, &requests[0]);
  MPI_Mprobe(previous, 4, world, &message, MPI_STATUS_IGNORE);
  MPI_Mrecv(in, 4, MPI_BYTE, &message, MPI_STATUS_IGNORE);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

  MPI_Comm reversed;
  MPI_Comm_split(world, 0, -rank, &reversed);
  MPI_Sendrecv_replace(in, 5, MPI_BYTE, size - 1 - next, 5, size - 1 - previous, 5, reversed,
                       MPI_STATUS_IGNORE);
  MPI_Comm_free(&reversed);

  MPI_Datatype strided;
  MPI_Type_vector(3, 2, 8, MPI_BYTE, &strided);
  MPI_Type_commit(&strided);
  MPI_Isend(out, 1, strided, next, 6, world, &requests[0]);
  MPI_Recv(in, 6, MPI_BYTE, previous, 6, world, MPI_STATUS_IGNORE);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  MPI_Type_free(&strided);

  for (int tag = 7; tag <= 8; ++tag) {
    MPI_Irecv(in + 100 * (tag - 7), 99, MPI_BYTE, previous, tag, world, &requests[tag - 7]);
    MPI_Issend(out, tag, MPI_BYTE, next, tag, world, &requests[tag - 5]);
  }
  for (int left = 4, index = 0; left > 0; --left) {
    MPI_Waitany(4, requests, &index, MPI_STATUS_IGNORE);
  }

  MPI_Buffer_attach(out, 1000);
  MPI_Bsend(in, 9, MPI_BYTE, next, 9, world);
  MPI_Recv(in, 9, MPI_BYTE, previous, 9, world, MPI_STATUS_IGNORE);
}

static void one_sided(void) {
  MPI_Win window;
  MPI_Win_create(in, 1000, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  if (rank == 0) MPI_Put(out, 100, MPI_BYTE, 1, 0, 100, MPI_BYTE, window);
  if (rank == 0) MPI_Get(out + 100, 30, MPI_BYTE, 2, 0, 30, MPI_BYTE, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}

static void* exchange_on_thread(void* tag_address) {
  const int tag = *(int*)tag_address;
  for (int step = 0; step < count; ++step) {
    MPI_Sendrecv(out, 1 + tag, MPI_BYTE, next, tag, in + 64 * tag, 64, MPI_BYTE, previous, tag,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  return NULL;
}

static void threads(void) {
  pthread_t workers[thread_count];
  int tags[thread_count];
  for (int index = 0; index < thread_count; ++index) {
    tags[index] = index;
    pthread_create(&workers[index], NULL, exchange_on_thread, &tags[index]);
  }
  for (int index = 0; index < thread_count; ++index) pthread_join(workers[index], NULL);
}

static void spawn(void) {
  MPI_Comm children;
  char* arguments[] = {"child", NULL};
  MPI_Comm_spawn(program, arguments, size, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                 MPI_ERRCODES_IGNORE);
  MPI_Send(out, 33, MPI_BYTE, rank, 0, children);
  MPI_Comm_disconnect(&children);
  ring();
}

static void child(void) {
  MPI_Comm parent;
  MPI_Comm_get_parent(&parent);
  MPI_Recv(in, 33, MPI_BYTE, rank, 0, parent, MPI_STATUS_IGNORE);
  MPI_Scan(MPI_IN_PLACE, in, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  MPI_Comm_disconnect(&parent);
}

/// Returns on rank 0 alone, once the others are in a call that they never leave.
static void strand_the_others(void) {
  ring();
  if (rank > 0) {
    MPI_Sendrecv(out, 0, MPI_BYTE, 0, 1, in, 1, MPI_BYTE, 0, 99, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  for (int other = 1; other < size; ++other) {
    MPI_Recv(in, 0, MPI_BYTE, other, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

static void abort_job(void) {
  strand_the_others();
  MPI_Abort(MPI_COMM_WORLD, 3);
}

static void get_killed(void) {
  strand_the_others();
  raise(SIGKILL);
}

static void deadlock(void) {
  strand_the_others();
  MPI_Probe(1, 98, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void poll_for_ever(void) {
  strand_the_others();
  printf("ready\n");
  fflush(stdout);
  for (int found = 0; !found;) MPI_Iprobe(1, 98, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

/// A ring that may be reordered. By `count`, it is a grid, a graph or a distributed graph.
static MPI_Comm make_ring(void) {
  MPI_Comm made;
  if (count == 1) {
    MPI_Graph_create(MPI_COMM_WORLD, 4, (int[]){2, 4, 6, 8}, (int[]){3, 1, 0, 2, 1, 3, 2, 0}, 1,
                     &made);
  } else if (count == 2) {
    const int neighbours[] = {previous, next};
    const int weights[] = {1, 1};
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, neighbours, weights, 2, neighbours, weights,
                                   MPI_INFO_NULL, 1, &made);
  } else {
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){1}, 1, &made);
  }
  return made;
}

static void pass_on(MPI_Comm comm) {
  int own;
  MPI_Comm_rank(comm, &own);
  MPI_Sendrecv(out, ring_bytes, MPI_BYTE, (own + 1) % size, 0, in, ring_bytes, MPI_BYTE,
               (own + size - 1) % size, 0, comm, MPI_STATUS_IGNORE);
}

/// Reordering would move the first two exchanges, and none of the others.
static void topology(void) {
  MPI_Comm made = make_ring();
  MPI_Comm copy;
  MPI_Comm fixed;
  MPI_Comm_dup(made, &copy);
  pass_on(copy);
  MPI_Neighbor_alltoall(out, 100, MPI_BYTE, in, 100, MPI_BYTE, made);
  MPI_Bcast(in, 5000, MPI_BYTE, 0, made);
  pass_on(MPI_COMM_WORLD);
  MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){1}, 0, &fixed);
  pass_on(fixed);
  MPI_Comm_free(&fixed);
  MPI_Comm_free(&copy);
  MPI_Comm_free(&made);
}

static void topology_window(void) {
  MPI_Comm made = make_ring();
  MPI_Win window;
  MPI_Win_create(in, sizeof in, 1, MPI_INFO_NULL, made, &window);
  MPI_Win_fence(0, window);
  MPI_Put(out, 10, MPI_BYTE, next, 0, 10, MPI_BYTE, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  MPI_Comm_free(&made);
}

static const struct {
  const char* name;
  void (*play)(void);
} scenes[] = {{"ring", ring},           {"late", late_rank},
              {"incast", incast},       {"forms", forms},
              {"one-sided", one_sided}, {"threads", threads},
              {"spawn", spawn},         {"child", child},
              {"abort", abort_job},     {"killed", get_killed},
              {"deadlock", deadlock},   {"poll", poll_for_ever},
              {"topology", topology},   {"topology-window", topology_window}};

int main(int argc, char** argv) {
  const char* name = argc > 1 ? argv[1] : "";
  int level = strcmp(name, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  MPI_Init_thread(&argc, &argv, level, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  next = (rank + 1) % size;
  previous = (rank + size - 1) % size;
  count = argc > 2 ? atoi(argv[2]) : 5;
  program = argv[0];
  for (size_t index = 0; index < sizeof scenes / sizeof *scenes; ++index) {
    if (strcmp(scenes[index].name, name) != 0) continue;
    scenes[index].play();
    return MPI_Finalize();
  }
  fprintf(stderr, "there is no scene \"%s\"\n", name);
  return MPI_Abort(MPI_COMM_WORLD, 2);
}
