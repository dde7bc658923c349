// Partitioned communication, round the ring of ranks.

#include <pthread.h>
#include <string.h>

#include "buffers.h"

static bool has_arrived(MPI_Request request, int partition) {
  int arrived;
  MPI_Parrived(request, partition, &arrived);
  return arrived;
}

static void free_both(MPI_Request requests[2]) {
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
}

static void pass_round(int sent_partitions, int received_partitions, int unit) {
  describe("%d partitions into %d, in units of %d", sent_partitions, received_partitions, unit);
  const size_t bytes = (size_t)sent_partitions * received_partitions * unit;
  unsigned char* sent = new_buffer(bytes);
  unsigned char* received = new_buffer(bytes);
  MPI_Request requests[2];
  MPI_Psend_init(sent, sent_partitions, received_partitions * unit, MPI_BYTE, next_rank, 5,
                 MPI_COMM_WORLD, MPI_INFO_NULL, &requests[0]);
  MPI_Precv_init_c(received, received_partitions, (MPI_Count)sent_partitions * unit, MPI_BYTE,
                   previous_rank, 5, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
  for (int round = 0; round < 3; ++round) {
    MPI_Startall(2, requests);
    write_pattern(sent, bytes, world_rank + round);
    if (round == 0) MPI_Pready_range(0, sent_partitions - 1, requests[0]);
    for (int left = sent_partitions; round > 0 && left > 0; --left)
      MPI_Pready(left - 1, requests[0]);
    MPI_Status statuses[2];
    MPI_Waitall(2, requests, statuses);
    CHECK_STATUS(&statuses[1], previous_rank, 5, MPI_BYTE, (MPI_Count)bytes);
    CHECK_MESSAGE(received, bytes, previous_rank + round);
  }
  free_both(requests);
  free_buffer(sent, bytes);
  free_buffer(received, bytes);
}

TEST(the_sides_may_be_cut_differently) {
  const int cuts[][2] = {{1, 1}, {1, 4}, {4, 1}, {3, 5}, {300, 2}};
  for (int index = 0; index < LENGTH(cuts); ++index) {
    pass_round(cuts[index][0], cuts[index][1], 0);
    pass_round(cuts[index][0], cuts[index][1], 3);
  }
  pass_round(3, 2, 70 * kibibyte);
}

TEST(a_partition_arrives_while_others_are_not_ready) {
  const int sent[6] = {10, 11, 12, 13, 14, 15};
  int received[12] = {0};
  MPI_Datatype spaced;
  MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
  MPI_Type_commit(&spaced);
  MPI_Request requests[2];
  MPI_Psend_init(sent, 3, 2, MPI_INT, next_rank, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[0]);
  MPI_Precv_init(received, 2, 3, spaced, previous_rank, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                 &requests[1]);
  MPI_Type_free(&spaced);
  CHECK(has_arrived(requests[1], 0) && has_arrived(MPI_REQUEST_NULL, 0));
  MPI_Startall(2, requests);
  MPI_Pready_list(2, (const int[]){2, 1}, requests[0]);
  while (!has_arrived(requests[1], 1)) continue;
  CHECK_INTS(received + 6, 13, 0, 14, 0, 15, 0);
  CHECK(!has_arrived(requests[1], 0) && !is_complete(&requests[0]) && !is_complete(&requests[1]));
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Pready(0, requests[0]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  CHECK_INTS(received, 10, 0, 11, 0, 12, 0);
  free_both(requests);
}

TEST(matching_is_by_order_of_making_and_apart_from_messages) {
  const int sent[4] = {0, 1, 2, 3};
  int received[4] = {-1, -1, -1, -1};
  MPI_Request ordinary;
  MPI_Irecv(&received[3], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &ordinary);
  MPI_Request pairs[3][2];
  for (int pair = 0; pair < 3; ++pair) {
    MPI_Precv_init(&received[pair], 1, 1, MPI_INT, previous_rank, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &pairs[pair][1]);
    MPI_Psend_init(&sent[pair], 1, 1, MPI_INT, next_rank, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &pairs[pair][0]);
    if (pair == 0) free_both(pairs[0]);
  }
  for (int pair = 2; pair > 0; --pair) {
    MPI_Startall(2, pairs[pair]);
    MPI_Pready(0, pairs[pair][0]);
    MPI_Waitall(2, pairs[pair], MPI_STATUSES_IGNORE);
    free_both(pairs[pair]);
  }
  MPI_Send(&sent[3], 1, MPI_INT, next_rank, 0, MPI_COMM_WORLD);
  MPI_Wait(&ordinary, MPI_STATUS_IGNORE);
  CHECK_INTS(received, -1, 1, 2, 3);
}

TEST(no_process_and_no_partitions) {
  int value = 7;
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Psend_init(&value, 1, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                 &requests[0]);
  MPI_Precv_init(&value, 1, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                 &requests[1]);
  MPI_Startall(2, requests);
  MPI_Pready(0, requests[0]);
  MPI_Waitall(2, requests, statuses);
  CHECK_STATUS(&statuses[1], MPI_PROC_NULL, MPI_ANY_TAG, MPI_INT, 0);
  free_both(requests);

  MPI_Psend_init(&value, 0, 1, MPI_INT, next_rank, 1, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[0]);
  MPI_Precv_init(&value, 0, 1, MPI_INT, previous_rank, 1, MPI_COMM_WORLD, MPI_INFO_NULL,
                 &requests[1]);
  MPI_Startall(2, requests);
  MPI_Waitall(2, requests, statuses);
  CHECK_STATUS(&statuses[1], previous_rank, 1, MPI_INT, 0);
  free_both(requests);
}

TEST(mistakes_are_refused_and_send_nothing) {
  MPI_Comm comm = forgiving_world();
  const int sent[3] = {1, 2, 3};
  int received[3] = {0};
  MPI_Request requests[2];
  int flag;
  CHECK_ERROR(
      MPI_Precv_init(received, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_INFO_NULL, requests),
      MPI_ERR_RANK);
  MPI_Psend_init(sent, 3, 1, MPI_INT, next_rank, 0, comm, MPI_INFO_NULL, &requests[0]);
  MPI_Precv_init(received, 2, 1, MPI_INT, previous_rank, 0, comm, MPI_INFO_NULL, &requests[1]);
  CHECK_ERROR(MPI_Pready(0, requests[0]), MPI_ERR_REQUEST);
  MPI_Startall(2, requests);
  CHECK_ERROR(MPI_Pready(0, requests[1]), MPI_ERR_REQUEST);
  CHECK_ERROR(MPI_Parrived(requests[0], 0, &flag), MPI_ERR_REQUEST);
  CHECK_ERROR(MPI_Parrived(requests[1], 2, &flag), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Pready(3, requests[0]), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Pready_range(1, 0, requests[0]), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Pready_list(3, (const int[]){0, 1, 0}, requests[0]), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Cancel(&requests[0]), MPI_ERR_REQUEST);
  CHECK_ERROR(MPI_Pready_range(0, 2, requests[0]), MPI_SUCCESS);
  CHECK_ERROR(MPI_Pready(1, requests[0]), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Wait(&requests[1], MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
  CHECK_INTS(received, 1, 2, 0);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  free_both(requests);
  MPI_Comm_free(&comm);
}

enum { fillers = 4 };
static MPI_Request shared_requests[2];
static int shared_values[fillers];

static void* fill_partition(void* value) {
  const int partition = (int)((int*)value - shared_values);
  shared_values[partition] = 10 + partition;
  MPI_Pready(partition, shared_requests[0]);
  return NULL;
}

TEST(threads_fill_partitions_while_another_waits) {
  if (requested_thread_level != MPI_THREAD_MULTIPLE) return;
  int received[fillers];
  MPI_Psend_init(shared_values, fillers, 1, MPI_INT, next_rank, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                 &shared_requests[0]);
  MPI_Precv_init(received, 1, fillers, MPI_INT, previous_rank, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                 &shared_requests[1]);
  for (int round = 0; round < 10; ++round) {
    memset(received, 0, sizeof received);
    MPI_Startall(2, shared_requests);
    pthread_t threads[fillers];
    for (int index = 0; index < fillers; ++index) {
      pthread_create(&threads[index], NULL, fill_partition, &shared_values[index]);
    }
    MPI_Waitall(2, shared_requests, MPI_STATUSES_IGNORE);
    for (int index = 0; index < fillers; ++index) pthread_join(threads[index], NULL);
    CHECK_INTS(received, 10, 11, 12, 13);
  }
  free_both(shared_requests);
}
