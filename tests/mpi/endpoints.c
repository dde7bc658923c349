// Communicators on endpoints of their own. It needs --threads=multiple and TUTTI_ENDPOINTS above 1,
// on rank 0 at least. Only the cases whose names start with "threads" need them on all ranks.

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "buffers.h"

enum { comm_count = 5, long_bytes = 3 * mebibyte };
static MPI_Comm comms[comm_count];

static void make_comms(void) {
  comms[0] = MPI_COMM_WORLD;
  for (int index = 1; index < comm_count; ++index) comms[index] = forgiving_world();
}

static void free_comms(void) {
  for (int index = 1; index < comm_count; ++index) MPI_Comm_free(&comms[index]);
}

TEST(one_call_completes_requests_of_all_communicators) {
  make_comms();
  for (int round = 0; round < 200; ++round) {
    MPI_Request requests[2 * comm_count + 1];
    int sent[comm_count];
    int received[comm_count];
    requests[0] = MPI_REQUEST_NULL;
    for (int place = 0; place < comm_count; ++place) {
      MPI_Comm comm = comms[(place + round) % comm_count];
      sent[place] = round + place;
      MPI_Irecv(&received[place], 1, MPI_INT, previous_rank, 0, comm, &requests[1 + 2 * place]);
      (round % 2 ? MPI_Isend : MPI_Issend)(&sent[place], 1, MPI_INT, next_rank, 0, comm,
                                           &requests[2 + 2 * place]);
    }
    for (int index = 0; round % 3 == 0 && index != MPI_UNDEFINED;) {
      MPI_Waitany(LENGTH(requests), requests, &index, MPI_STATUS_IGNORE);
    }
    MPI_Waitall(LENGTH(requests), requests, MPI_STATUSES_IGNORE);
    for (int place = 0; place < comm_count; ++place) CHECK_EQUAL(received[place], round + place);
  }
  free_comms();
}

typedef enum { by_receive, by_probes, by_tests, by_barrier, way_count } Way;

static void await_word(Way way, MPI_Comm comm) {
  MPI_Request request;
  if (way == by_barrier) {
    MPI_Barrier(comm);
    return;
  }
  for (int found = 0; way == by_probes && !found;)
    MPI_Iprobe(1, 0, comm, &found, MPI_STATUS_IGNORE);
  if (way != by_tests) {
    MPI_Recv(NULL, 0, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE);
    return;
  }
  MPI_Irecv(NULL, 0, MPI_INT, 1, 0, comm, &request);
  while (!is_complete(&request)) continue;
}

TEST_WITH_RANKS(a_wait_on_one_communicator_moves_the_others, 2) {
  make_comms();
  unsigned char* buffer = new_buffer(long_bytes);
  for (int round = 0; round < comm_count * way_count; ++round) {
    MPI_Comm moving = comms[round % comm_count];
    MPI_Comm awaited = comms[(round + 1) % comm_count];
    const Way way = (Way)(round / comm_count);
    MPI_Request request = MPI_REQUEST_NULL;
    if (world_rank == 0) {
      MPI_Irecv(buffer, long_bytes, MPI_BYTE, 1, 1, moving, &request);
      await_word(way, awaited);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      CHECK_MESSAGE(buffer, long_bytes, round);
      continue;
    }
    write_pattern(buffer, long_bytes, round);
    if (world_rank == 1) MPI_Ssend(buffer, long_bytes, MPI_BYTE, 0, 1, moving);
    if (way == by_barrier) MPI_Barrier(awaited);
    if (way != by_barrier && world_rank == 1) MPI_Send(NULL, 0, MPI_INT, 0, 0, awaited);
  }
  free_buffer(buffer, long_bytes);
  free_comms();
}

// The message is deferred, as its sender is past a barrier that the receiver has yet to look at.
TEST_WITH_RANKS(a_test_on_one_communicator_releases_what_another_defers, 2) {
  make_comms();
  for (int way = 0; way < 3; ++way) {
    MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    int received = -1;
    if (world_rank == 0) {
      MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, 0, comms[1], &requests[0]);
      MPI_Irecv(NULL, 0, MPI_INT, 1, 0, comms[2], &requests[1]);
    }
    MPI_Ibarrier(comms[1], &requests[2]);
    for (int done = 0; world_rank == 0 && !done;) {
      way == 0 ? MPI_Test(&requests[1], &done, MPI_STATUS_IGNORE)
               : MPI_Testall(1 + way, requests, &done, MPI_STATUSES_IGNORE);
    }
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    if (world_rank == 0) CHECK_EQUAL(received, way);
    if (world_rank == 1) {
      MPI_Ssend(&way, 1, MPI_INT, 0, 0, comms[1]);
      MPI_Send(NULL, 0, MPI_INT, 0, 0, comms[2]);
    }
  }
  free_comms();
}

// Only the communicators that stay on one host have endpoints of their own.
TEST_WITH_RANKS(a_wait_on_a_host_moves_the_network, 4) {
  MPI_Comm pair;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank / 2, 0, &pair);
  unsigned char* buffer = new_buffer(long_bytes);
  MPI_Request request = MPI_REQUEST_NULL;
  if (world_rank == 2) {
    write_pattern(buffer, long_bytes, 1);
    MPI_Ssend(buffer, long_bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
  }
  if (world_rank == 0) MPI_Irecv(buffer, long_bytes, MPI_BYTE, 2, 0, MPI_COMM_WORLD, &request);
  if (world_rank == 1) MPI_Recv(NULL, 0, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(pair);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (world_rank == 0) CHECK_MESSAGE(buffer, long_bytes, 1);
  free_buffer(buffer, long_bytes);
  MPI_Comm_free(&pair);
}

/// A request's handle has its endpoint in the bits above the serial number.
static int range_of_requests(MPI_Comm comm) {
  MPI_Request request;
  MPI_Irecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, comm, &request);
  const int range = MPI_Request_toint(request) >> 21;
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return range;
}

TEST(communicators_that_are_made_side_by_side_get_different_endpoints) {
  MPI_Comm made[2];
  MPI_Request requests[2];
  for (int index = 0; index < 2; ++index)
    MPI_Comm_idup(MPI_COMM_WORLD, &made[index], &requests[index]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Comm host;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  CHECK_EQUAL(range_of_requests(made[0]) != range_of_requests(made[1]),
              size_of(host) == world_size);
  MPI_Comm_free(&host);
  for (int index = 0; index < 2; ++index) MPI_Comm_free(&made[index]);
}

TEST(a_stale_or_foreign_handle_is_refused) {
  make_comms();
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  for (int index = 1; index < comm_count; ++index) {
    MPI_Request send;
    MPI_Message message;
    MPI_Isend(NULL, 0, MPI_INT, world_rank, 0, comms[index], &send);
    MPI_Request stale = send;
    MPI_Mprobe(world_rank, 0, comms[index], &message, MPI_STATUS_IGNORE);
    MPI_Request foreign = (MPI_Request)message;
    CHECK_ERROR(MPI_Wait(&foreign, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
    MPI_Mrecv(NULL, 0, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    MPI_Isend(NULL, 0, MPI_INT, world_rank, 0, comms[index], &send);
    CHECK_ERROR(MPI_Wait(&stale, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
    MPI_Request twice[] = {send, send};
    CHECK_ERROR(MPI_Waitall(2, twice, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST);
    MPI_Recv(NULL, 0, MPI_INT, world_rank, 0, comms[index], MPI_STATUS_IGNORE);
  }
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
  free_comms();
}

TEST(a_request_outlives_its_communicator_and_its_datatype) {
  for (int round = 0; round < 100; ++round) {
    MPI_Comm comm = forgiving_world();
    MPI_Datatype type;
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    type = committed(type);
    int received[] = {-1, -1, -1};
    const int sent[] = {round, world_rank};
    MPI_Request requests[2];
    MPI_Irecv(received, 1, type, previous_rank, 0, comm, &requests[0]);
    MPI_Issend(sent, 2, MPI_INT, next_rank, 0, comm, &requests[1]);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK_INTS(received, round, -1, previous_rank);
  }
}

static void in_threads(void* (*body)(void* comm)) {
  pthread_t threads[comm_count];
  make_comms();
  for (int index = 0; index < comm_count; ++index) {
    CHECK_EQUAL(pthread_create(&threads[index], NULL, body, &comms[index]), 0);
  }
  for (int index = 0; index < comm_count; ++index) pthread_join(threads[index], NULL);
  free_comms();
}

static MPI_Datatype every_other;
static MPI_Op add_every_other;

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's.
static void add_pair(void* in, void* inout, int* count, MPI_Datatype* type) {
  int bytes = 0;
  MPI_Type_size(*type, &bytes);
  CHECK(*count == 1 && bytes == 2 * sizeof(int));
  for (int index = 0; index < 3; index += 2) ((int*)inout)[index] += ((const int*)in)[index];
}

static void* use_shared_objects(void* argument) {
  MPI_Comm comm = *(MPI_Comm*)argument;
  for (int round = 0; round < 300; ++round) {
    int sums[] = {round, -1, 1};
    int received[] = {0, -1, 0};
    const int sent[] = {round, 0, rank_in(comm)};
    MPI_Request requests[3];
    MPI_Status statuses[3];
    MPI_Irecv(received, 1, every_other, MPI_ANY_SOURCE, 0, comm, &requests[0]);
    MPI_Isend(sent, 1, every_other, next_rank, 0, comm, &requests[1]);
    MPI_Iallreduce(MPI_IN_PLACE, sums, 1, every_other, add_every_other, comm, &requests[2]);
    MPI_Waitall(3, requests, statuses);
    CHECK_STATUS(&statuses[0], previous_rank, 0, MPI_INT, 2);
    CHECK_INTS(received, round, -1, previous_rank);
    CHECK_INTS(sums, round * world_size, -1, world_size);
    if (comm != MPI_COMM_WORLD && round % 50 == 0) {
      CHECK_ERROR(MPI_Send(sent, -1, MPI_INT, 0, 0, comm), MPI_ERR_COUNT);
    }
  }
  return NULL;
}

TEST(threads_share_a_datatype_and_an_operation) {
  MPI_Type_vector(2, 1, 2, MPI_INT, &every_other);
  every_other = committed(every_other);
  MPI_Op_create(add_pair, 1, &add_every_other);
  in_threads(use_shared_objects);
  MPI_Op_free(&add_every_other);
  MPI_Type_free(&every_other);
}

static void* duplicate_without_blocking(void* argument) {
  MPI_Comm parent = *(MPI_Comm*)argument;
  for (int round = 0; round < 40; ++round) {
    MPI_Comm child;
    MPI_Request request;
    MPI_Comm_idup(parent, &child, &request);
    int received = -1;
    MPI_Sendrecv(&round, 1, MPI_INT, next_rank, 0, &received, 1, MPI_INT, previous_rank, 0, parent,
                 MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &received, 1, MPI_INT, MPI_SUM, child);
    CHECK_EQUAL(received, round * world_size);
    MPI_Comm_free(&child);
  }
  return NULL;
}

TEST(threads_duplicate_their_communicators_without_blocking) {
  in_threads(duplicate_without_blocking);
}

static void* give_up_partitioned_sends(void* argument) {
  MPI_Comm comm = *(MPI_Comm*)argument;
  for (int round = 0; round < 100; ++round) {
    int received = -1;
    MPI_Request requests[2];
    MPI_Psend_init(&round, 1, 1, MPI_INT, world_rank, 0, comm, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(&received, 1, 1, MPI_INT, world_rank, 0, comm, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready(0, requests[0]);
    MPI_Request_free(&requests[0]);
    MPI_Sendrecv(NULL, 0, MPI_INT, next_rank, 1, NULL, 0, MPI_INT, previous_rank, 1, comm,
                 MPI_STATUS_IGNORE);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Request_free(&requests[1]);
    CHECK_EQUAL(received, round);
  }
  return NULL;
}

// Such a request is in the first endpoint's table, and ends in a poll of another.
TEST(threads_free_requests_that_need_all_locks) { in_threads(give_up_partitioned_sends); }

static void* accumulate_beside_messages(void* argument) {
  enum { rounds = 100 };
  MPI_Comm comm = *(MPI_Comm*)argument;
  int total = 0;
  MPI_Win window;
  MPI_Win_create(&total, sizeof total, sizeof total, MPI_INFO_NULL, comm, &window);
  for (int round = 0; round < rounds; ++round) {
    MPI_Win_lock(MPI_LOCK_SHARED, next_rank, 0, window);
    MPI_Accumulate((int[]){1}, 1, MPI_INT, next_rank, 0, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_unlock(next_rank, window);
    MPI_Barrier(comm);
  }
  MPI_Win_free(&window);
  CHECK_EQUAL(total, rounds);
  return NULL;
}

TEST(threads_serve_windows_while_they_wait_on_their_own_communicators) {
  in_threads(accumulate_beside_messages);
}

enum { handovers = 2000 };
static _Atomic(MPI_Request) handed_over;

static void* complete_what_is_handed_over(void* received) {
  for (int round = 0; round < handovers; ++round) {
    while (atomic_load(&handed_over) == MPI_REQUEST_NULL) sched_yield();
    MPI_Request request = atomic_load(&handed_over);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(*(int*)received, round);
    atomic_store(&handed_over, MPI_REQUEST_NULL);
  }
  return NULL;
}

// Long runs of one thread's calls between the other's have the lock's bias come and go.
TEST(threads_complete_each_others_requests) {
  MPI_Comm comm = forgiving_world();
  int received = -1;
  pthread_t thread;
  atomic_store(&handed_over, MPI_REQUEST_NULL);
  CHECK_EQUAL(pthread_create(&thread, NULL, complete_what_is_handed_over, &received), 0);
  for (int round = 0; round < handovers; ++round) {
    MPI_Request request;
    MPI_Irecv(&received, 1, MPI_INT, world_rank, 0, comm, &request);
    atomic_store(&handed_over, request);
    for (int call = 0; call < (round % 400 == 0 ? 2000 : 3); ++call) {
      int echo = -1;
      MPI_Sendrecv(&call, 1, MPI_INT, world_rank, 1, &echo, 1, MPI_INT, world_rank, 1, comm,
                   MPI_STATUS_IGNORE);
      CHECK_EQUAL(echo, call);
    }
    MPI_Send(&round, 1, MPI_INT, world_rank, 0, comm);
    while (atomic_load(&handed_over) != MPI_REQUEST_NULL) sched_yield();
  }
  pthread_join(thread, NULL);
  MPI_Comm_free(&comm);
}
