// Which message meets which receive: order, wildcards, probes, cancellation and truncation.

#include "buffers.h"

enum { long_bytes = mebibyte + 5 };
static const int short_and_long[] = {4, 5000, long_bytes};

static int receive_int(int source, int tag, MPI_Comm comm) {
  int value = -1;
  MPI_Recv(&value, 1, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE);
  return value;
}

static bool was_cancelled(MPI_Request* request) {
  MPI_Status status;
  int cancelled;
  MPI_Wait(request, &status);
  MPI_Test_cancelled(&status, &cancelled);
  return cancelled;
}

TEST(short_messages_do_not_overtake_long_ones) {
  enum { messages = 30 };
  unsigned char* message = new_message(long_bytes, 0);
  unsigned char* received = new_buffer(long_bytes);
  MPI_Request requests[messages];
  for (int tag = 0; tag < messages; ++tag) {
    MPI_Isend(message, short_and_long[2 - tag % 3], MPI_BYTE, next_rank, tag, MPI_COMM_WORLD,
              &requests[tag]);
  }
  for (int tag = 0; tag < messages; ++tag) {
    MPI_Status status;
    MPI_Recv(received, long_bytes, MPI_BYTE, tag % 2 ? MPI_ANY_SOURCE : previous_rank, MPI_ANY_TAG,
             MPI_COMM_WORLD, &status);
    CHECK_STATUS(&status, previous_rank, tag, MPI_BYTE, short_and_long[2 - tag % 3]);
  }
  MPI_Waitall(messages, requests, MPI_STATUSES_IGNORE);
  free_buffer(message, long_bytes);
  free_buffer(received, long_bytes);
}

TEST(a_message_takes_the_earliest_posted_receive_that_fits) {
  // Each pair of bits in `pattern` gives one receive its wildcards, so this is every mix of four.
  for (int pattern = 0; pattern < 256; ++pattern) {
    describe("pattern %#x", pattern);
    int values[4];
    MPI_Request requests[4];
    for (int index = 0; index < 4; ++index) {
      const int wildcards = pattern >> 2 * index;
      MPI_Irecv(&values[index], 1, MPI_INT, wildcards & 1 ? MPI_ANY_SOURCE : previous_rank,
                wildcards & 2 ? MPI_ANY_TAG : 6, MPI_COMM_WORLD, &requests[index]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int index = 0; index < 4; ++index)
      MPI_Send(&index, 1, MPI_INT, next_rank, 6, MPI_COMM_WORLD);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    CHECK_INTS(values, 0, 1, 2, 3);
  }
}

TEST(a_receive_takes_the_earliest_waiting_message_that_fits) {
  static const int values[] = {0, 1, 2, 3, 4, 5, 6};
  static const int tags[] = {1, 2, 1, 3, 2, 1, 9};
  MPI_Request requests[LENGTH(tags)];
  for (int index = 0; index < LENGTH(tags); ++index) {
    MPI_Isend(&values[index], 1, MPI_INT, next_rank, tags[index], MPI_COMM_WORLD, &requests[index]);
  }
  CHECK_EQUAL(receive_int(previous_rank, 9, MPI_COMM_WORLD), 6);
  CHECK_EQUAL(receive_int(MPI_ANY_SOURCE, 2, MPI_COMM_WORLD), 1);
  CHECK_EQUAL(receive_int(previous_rank, MPI_ANY_TAG, MPI_COMM_WORLD), 0);
  CHECK_EQUAL(receive_int(previous_rank, 1, MPI_COMM_WORLD), 2);
  CHECK_EQUAL(receive_int(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD), 3);
  CHECK_EQUAL(receive_int(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD), 5);
  CHECK_EQUAL(receive_int(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD), 4);
  MPI_Waitall(LENGTH(tags), requests, MPI_STATUSES_IGNORE);
}

TEST_WITH_RANKS(any_source_keeps_each_senders_order, 2) {
  enum { messages = 2000 };
  MPI_Comm comm = reversed_world();
  if (rank_in(comm) == 0) {
    int seen[max_ranks] = {0};
    for (int index = 0; index < messages * (world_size - 1); ++index) {
      int pair[2];
      MPI_Status status;
      MPI_Recv(pair, 2, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
      CHECK_STATUS(&status, pair[0], pair[1] % 7, MPI_INT, 2);
      CHECK_EQUAL(pair[1], seen[pair[0]]++);
    }
  } else {
    for (int index = 0; index < messages; ++index) {
      MPI_Send((int[]){rank_in(comm), index}, 2, MPI_INT, 0, index % 7, comm);
    }
  }
  MPI_Comm_free(&comm);
}

TEST(wildcards_see_neither_other_communicators_nor_collectives) {
  MPI_Comm other;
  MPI_Comm_dup(MPI_COMM_WORLD, &other);
  int value = -1;
  MPI_Request wildcard;
  MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &wildcard);
  int passed = world_rank;
  MPI_Sendrecv_replace(&passed, 1, MPI_INT, next_rank, 0, previous_rank, 0, other,
                       MPI_STATUS_IGNORE);
  unsigned char* data = new_buffer(long_bytes);
  MPI_Bcast(data, long_bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
  CHECK(!is_complete(&wildcard));
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Send((int[]){42}, 1, MPI_INT, next_rank, 0, MPI_COMM_WORLD);
  MPI_Wait(&wildcard, MPI_STATUS_IGNORE);
  CHECK_EQUAL(value, 42);
  CHECK_EQUAL(passed, previous_rank);
  free_buffer(data, long_bytes);
  MPI_Comm_free(&other);
}

TEST(the_largest_tag) {
  int* bound;
  int found;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &bound, &found);
  CHECK(found && *bound >= 32767);
  MPI_Status status;
  MPI_Sendrecv(NULL, 0, MPI_INT, next_rank, *bound, NULL, 0, MPI_INT, previous_rank, MPI_ANY_TAG,
               MPI_COMM_WORLD, &status);
  CHECK_STATUS(&status, previous_rank, *bound, MPI_INT, 0);
}

TEST(probes_leave_the_message_in_place) {
  for (int index = 0; index < LENGTH(short_and_long); ++index) {
    const int bytes = short_and_long[index];
    unsigned char* message = new_message(bytes, index);
    unsigned char* received = new_buffer(bytes);
    MPI_Request request;
    MPI_Isend(message, bytes, MPI_BYTE, next_rank, 8, MPI_COMM_WORLD, &request);
    MPI_Status status;
    int found = false;
    while (!found) MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &status);
    CHECK_STATUS(&status, previous_rank, 8, MPI_BYTE, bytes);
    MPI_Probe(previous_rank, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    CHECK_STATUS(&status, previous_rank, 8, MPI_BYTE, bytes);
    MPI_Iprobe(previous_rank, 9, MPI_COMM_WORLD, &found, &status);
    CHECK(!found);
    MPI_Recv(received, bytes, MPI_BYTE, previous_rank, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_MESSAGE(received, bytes, index);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    free_buffer(message, bytes);
    free_buffer(received, bytes);
  }
}

static void receive_matched(int form, void* data, int bytes, MPI_Message* message,
                            MPI_Status* status) {
  MPI_Request request = MPI_REQUEST_NULL;
  switch (form) {
    case 0: MPI_Mrecv(data, bytes, MPI_BYTE, message, status); break;
    case 1: MPI_Mrecv_c(data, bytes, MPI_BYTE, message, status); break;
    case 2: MPI_Imrecv(data, bytes, MPI_BYTE, message, &request); break;
    default: MPI_Imrecv_c(data, bytes, MPI_BYTE, message, &request); break;
  }
  CHECK(*message == MPI_MESSAGE_NULL);
  if (form >= 2) MPI_Wait(&request, status);
}

TEST(matched_probes_take_the_message_away) {
  for (int round = 0; round < 4 * LENGTH(short_and_long); ++round) {
    const int bytes = short_and_long[round / 4];
    describe("form %d, %d bytes", round % 4, bytes);
    unsigned char* sent[2] = {new_message(bytes, 0), new_message(bytes, 1)};
    unsigned char* received = new_buffer(bytes);
    MPI_Request requests[2];
    MPI_Isend(sent[0], bytes, MPI_BYTE, next_rank, 2, MPI_COMM_WORLD, &requests[0]);
    MPI_Issend(sent[1], bytes, MPI_BYTE, next_rank, 2, MPI_COMM_WORLD, &requests[1]);

    MPI_Message messages[2];
    MPI_Status status;
    MPI_Mprobe(MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, &messages[0], &status);
    CHECK_STATUS(&status, previous_rank, 2, MPI_BYTE, bytes);
    int found = false;
    while (!found)
      MPI_Improbe(previous_rank, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &messages[1], &status);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &status);
    CHECK(!found);
    for (int index = 1; index >= 0; --index) {
      receive_matched(round % 4, received, bytes, &messages[index], &status);
      CHECK_STATUS(&status, previous_rank, 2, MPI_BYTE, bytes);
      CHECK_MESSAGE(received, bytes, index);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    free_buffer(sent[0], bytes);
    free_buffer(sent[1], bytes);
    free_buffer(received, bytes);
  }
}

TEST(probing_the_null_process) {
  MPI_Status status;
  MPI_Probe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &status);
  CHECK_STATUS(&status, MPI_PROC_NULL, MPI_ANY_TAG, MPI_INT, 0);
  for (int form = 0; form < 4; ++form) {
    MPI_Message message;
    MPI_Mprobe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &message, &status);
    CHECK(message == MPI_MESSAGE_NO_PROC);
    receive_matched(form, NULL, 0, &message, &status);
    CHECK_STATUS(&status, MPI_PROC_NULL, MPI_ANY_TAG, MPI_INT, 0);
  }
}

TEST(a_cancelled_receive_leaves_its_message_to_the_next) {
  int values[3] = {-1, -1, -1};
  MPI_Request requests[3];
  MPI_Irecv(&values[0], 1, MPI_INT, previous_rank, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(&values[1], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[1]);
  MPI_Recv_init(&values[2], 1, MPI_INT, previous_rank, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Start(&requests[2]);
  for (int index = 0; index < 3; ++index) {
    MPI_Cancel(&requests[index]);
    CHECK(was_cancelled(&requests[index]));
  }
  MPI_Start(&requests[2]);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Send(&world_rank, 1, MPI_INT, next_rank, 0, MPI_COMM_WORLD);
  CHECK(!was_cancelled(&requests[2]));
  MPI_Request_free(&requests[2]);
  CHECK_INTS(values, -1, -1, previous_rank);
}

TEST(a_matched_operation_is_not_cancelled) {
  int value = -1;
  MPI_Request requests[2];
  MPI_Irecv(&value, 1, MPI_INT, previous_rank, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Issend(&world_rank, 1, MPI_INT, next_rank, 0, MPI_COMM_WORLD, &requests[1]);
  for (int complete = false; !complete;)
    MPI_Request_get_status(requests[0], &complete, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int index = 0; index < 2; ++index) {
    MPI_Cancel(&requests[index]);
    CHECK(!was_cancelled(&requests[index]));
  }
  CHECK_EQUAL(value, previous_rank);
}

// A standard send may have completed already. A synchronous one cannot have, so it must cancel.
TEST(a_send_is_either_cancelled_or_delivered) {
  for (int round = 0; round < 2 * LENGTH(short_and_long); ++round) {
    const int bytes = short_and_long[round / 2];
    const bool synchronous = round % 2;
    describe("%d bytes, synchronous %d", bytes, synchronous);
    unsigned char* message = new_message(bytes, round);
    unsigned char* received = new_buffer(bytes);
    MPI_Request request;
    (synchronous ? MPI_Issend : MPI_Isend)(message, bytes, MPI_BYTE, next_rank, 1, MPI_COMM_WORLD,
                                           &request);
    MPI_Cancel(&request);
    int cancelled = was_cancelled(&request);
    CHECK(cancelled || !synchronous);
    free_buffer(message, bytes);

    MPI_Sendrecv_replace(&cancelled, 1, MPI_INT, next_rank, 2, previous_rank, 2, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    if (!cancelled) {
      MPI_Recv(received, bytes, MPI_BYTE, previous_rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      CHECK_MESSAGE(received, bytes, round);
    }
    int found;
    MPI_Iprobe(previous_rank, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    CHECK(!found);
    MPI_Barrier(MPI_COMM_WORLD);
    free_buffer(received, bytes);
  }
}

static void check_truncation(MPI_Comm comm, int bytes, int room, bool posted_first) {
  describe("%d bytes into %d, posted first %d", bytes, room, posted_first);
  unsigned char* message = new_message(bytes, 0);
  unsigned char* received = new_buffer(bytes);
  MPI_Request send;
  MPI_Request receive;
  MPI_Status status;
  if (posted_first) MPI_Irecv(received, room, MPI_BYTE, previous_rank, 3, comm, &receive);
  MPI_Barrier(comm);
  MPI_Isend(message, bytes, MPI_BYTE, next_rank, 3, comm, &send);
  if (posted_first) {
    CHECK_ERROR(MPI_Wait(&receive, &status), MPI_ERR_TRUNCATE);
  } else {
    MPI_Probe(previous_rank, 3, comm, MPI_STATUS_IGNORE);
    CHECK_ERROR(MPI_Recv(received, room, MPI_BYTE, previous_rank, 3, comm, &status),
                MPI_ERR_TRUNCATE);
  }
  CHECK_EQUAL(status.MPI_SOURCE, previous_rank);
  CHECK_EQUAL(status.MPI_TAG, 3);
  for (int offset = room; offset <= bytes; ++offset) CHECK(received[offset] == untouched_byte);
  CHECK_ERROR(MPI_Wait(&send, MPI_STATUS_IGNORE), MPI_SUCCESS);
  free_buffer(message, bytes);
  free_buffer(received, bytes);
}

TEST(truncation_is_reported_and_writes_nothing_past_the_buffer) {
  MPI_Comm comm = forgiving_world();
  for (int index = 0; index < LENGTH(short_and_long); ++index) {
    const int bytes = short_and_long[index];
    for (int posted_first = 0; posted_first <= 1; ++posted_first) {
      check_truncation(comm, bytes, 0, posted_first);
      check_truncation(comm, bytes, bytes / 3, posted_first);
      check_truncation(comm, bytes, bytes - 1, posted_first);
    }
  }
  MPI_Comm_free(&comm);
}

TEST(an_empty_message_needs_no_type) {
  MPI_Status status;
  MPI_Sendrecv(NULL, 0, MPI_DATATYPE_NULL, world_rank, 3, NULL, 0, MPI_DATATYPE_NULL, world_rank, 3,
               MPI_COMM_WORLD, &status);
  CHECK_STATUS(&status, world_rank, 3, MPI_BYTE, 0);
}
