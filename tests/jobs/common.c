#include "common.h"

#include <stdlib.h>

char* child_program(void) {
  char* path = getenv("CHILD");
  CHECK(path != NULL);
  return path;
}

MPI_Comm spawn_children(MPI_Comm comm, int count, const char* role, MPI_Info info) {
  const int root = size_of(comm) - 1;
  const bool is_root = rank_in(comm) == root;
  int codes[max_ranks];
  for (int index = 0; index < max_ranks; ++index) codes[index] = -1;
  MPI_Comm children;
  MPI_Comm_spawn(is_root ? child_program() : NULL, (char*[]){(char*)role, NULL},
                 is_root ? count : -1, info, root, comm, &children, codes);
  for (int index = 0; index <= count; ++index) {
    CHECK_EQUAL(codes[index], index < count ? MPI_SUCCESS : -1);
  }
  return children;
}

MPI_Info info_with(const char* key, const char* value) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, key, value);
  return info;
}

void greet_everybody(MPI_Comm comm) {
  int is_inter;
  int peers = size_of(comm);
  MPI_Comm_test_inter(comm, &is_inter);
  if (is_inter) MPI_Comm_remote_size(comm, &peers);
  const int own = rank_in(comm);
  MPI_Request sends[2 * max_ranks];
  for (int peer = 0; peer < peers; ++peer)
    MPI_Issend(&own, 1, MPI_INT, peer, peer, comm, &sends[peer]);
  for (int count = 0; count < peers; ++count) {
    int theirs = -1;
    MPI_Status status;
    MPI_Recv(&theirs, 1, MPI_INT, MPI_ANY_SOURCE, own, comm, &status);
    CHECK_EQUAL(theirs, status.MPI_SOURCE);
  }
  MPI_Waitall(peers, sends, MPI_STATUSES_IGNORE);
  MPI_Barrier(comm);
}

static void sum_long_vectors(MPI_Comm comm) {
  enum { length = 100000 };
  const int size = size_of(comm);
  int* values = malloc(length * sizeof *values);
  for (int index = 0; index < length; ++index) values[index] = index + rank_in(comm);
  MPI_Allreduce(MPI_IN_PLACE, values, length, MPI_INT, MPI_SUM, comm);
  for (int index = 0; index < length; ++index) {
    CHECK_EQUAL(values[index], size * index + size * (size - 1) / 2);
  }
  free(values);
  // Enough calls for a communicator to look for shared memory.
  for (int call = 0; call < 40; ++call) MPI_Barrier(comm);
}

static void count_in_a_window(MPI_Comm comm) {
  int* counter;
  MPI_Win window;
  MPI_Win_allocate(sizeof *counter, sizeof *counter, MPI_INFO_NULL, comm, &counter, &window);
  *counter = 0;
  MPI_Win_fence(0, window);
  const int one = 1;
  for (int target = 0; target < size_of(comm); ++target) {
    MPI_Accumulate(&one, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, window);
  }
  MPI_Win_fence(0, window);
  CHECK_EQUAL(*counter, size_of(comm));
  MPI_Win_free(&window);
}

static void share_memory_where_possible(MPI_Comm comm) {
  MPI_Comm node;
  MPI_Win window;
  int* cell;
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Win_allocate_shared(sizeof *cell, sizeof *cell, MPI_INFO_NULL, node, &cell, &window);
  *cell = rank_in(node);
  MPI_Win_fence(0, window);
  CHECK_EQUAL(cell[-rank_in(node)], 0);
  MPI_Win_free(&window);
  MPI_Comm_free(&node);
}

/// Credit must come back at a pace that suits the sender, whatever the sizes of the two jobs.
static void send_more_than_any_credit(MPI_Comm intercomm, bool high) {
  static char block[4 * kibibyte];
  for (int round = 0; round < 100 && rank_in(intercomm) == 0; ++round) {
    MPI_Send(block, sizeof block, MPI_CHAR, 0, high, intercomm);
    MPI_Recv(block, sizeof block, MPI_CHAR, 0, !high, intercomm, MPI_STATUS_IGNORE);
  }
  MPI_Barrier(intercomm);
}

void work_together(MPI_Comm intercomm, bool high) {
  int remote_size;
  int sum = 0;
  const int one = 1;
  MPI_Comm_remote_size(intercomm, &remote_size);
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, intercomm);
  CHECK_EQUAL(sum, remote_size);
  greet_everybody(intercomm);
  send_more_than_any_credit(intercomm, high);

  MPI_Comm all;
  MPI_Intercomm_merge(intercomm, high, &all);
  CHECK_EQUAL(rank_in(all), rank_in(intercomm) + (high ? remote_size : 0));
  sum_long_vectors(all);
  count_in_a_window(all);
  share_memory_where_possible(all);

  MPI_Comm ring;
  MPI_Comm alternate;
  MPI_Cart_create(all, 1, (int[]){size_of(all)}, (int[]){1}, 1, &ring);
  MPI_Comm_split(ring, rank_in(ring) % 2, -rank_in(ring), &alternate);
  greet_everybody(alternate);
  MPI_Comm_disconnect(&alternate);
  MPI_Comm_free(&ring);
  MPI_Comm_free(&all);
}
