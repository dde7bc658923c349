// Every form of waiting and testing, and the calls that read and write a status.

#include "harness.h"

enum { slots = 4 };

/// Receives with tags 0 to 3, each of which completes only when `release` sends its message.
typedef struct {
  MPI_Request requests[slots];
  MPI_Status statuses[slots];
  int values[slots];
} Receives;

static void post(Receives* receives) {
  for (int tag = 0; tag < slots; ++tag) {
    receives->values[tag] = -1;
    MPI_Irecv(&receives->values[tag], 1, MPI_INT, previous_rank, tag, MPI_COMM_WORLD,
              &receives->requests[tag]);
  }
}

static void release(int tag) {
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Send((int[]){100 + tag}, 1, MPI_INT, next_rank, tag, MPI_COMM_WORLD);
}

static void check_received(const Receives* receives, int tag, const MPI_Status* status) {
  CHECK_EQUAL(receives->values[tag], 100 + tag);
  CHECK_STATUS(status, previous_rank, tag, MPI_INT, 1);
  CHECK(receives->requests[tag] == MPI_REQUEST_NULL);
}

static void check_empty(const MPI_Status* status) {
  int cancelled;
  MPI_Test_cancelled(status, &cancelled);
  CHECK(!cancelled);
  CHECK_STATUS(status, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_INT, 0);
}

TEST(one_request) {
  Receives receives;
  post(&receives);
  for (int tag = 0; tag < slots; ++tag) {
    MPI_Request* request = &receives.requests[tag];
    MPI_Status status;
    int complete;
    MPI_Test(request, &complete, &status);
    CHECK(!complete);
    MPI_Request_get_status(*request, &complete, &status);
    CHECK(!complete);
    release(tag);
    if (tag % 2 == 0) {
      while (!complete) MPI_Test(request, &complete, &status);
    } else {
      while (!complete) MPI_Request_get_status(*request, &complete, &status);
      CHECK_STATUS(&status, previous_rank, tag, MPI_INT, 1);
      MPI_Wait(request, &status);
    }
    check_received(&receives, tag, &status);
  }
}

TEST(any_request) {
  Receives receives;
  post(&receives);
  for (int tag = slots - 1; tag >= 0; --tag) {
    MPI_Status status;
    int index;
    int complete;
    MPI_Testany(slots, receives.requests, &index, &complete, &status);
    CHECK(!complete && index == MPI_UNDEFINED);
    release(tag);
    if (tag == 0) {
      while (!complete)
        MPI_Request_get_status_any(slots, receives.requests, &index, &complete, &status);
      CHECK_EQUAL(index, tag);
      CHECK_STATUS(&status, previous_rank, tag, MPI_INT, 1);
    }
    if (tag % 2 == 0) {
      MPI_Waitany(slots, receives.requests, &index, &status);
    } else {
      while (!complete) MPI_Testany(slots, receives.requests, &index, &complete, &status);
    }
    CHECK_EQUAL(index, tag);
    check_received(&receives, tag, &status);
  }
}

TEST(all_requests) {
  for (int form = 0; form < 3; ++form) {
    Receives receives;
    post(&receives);
    int complete;
    for (int tag = 0; tag < slots; ++tag) {
      MPI_Testall(slots, receives.requests, &complete, receives.statuses);
      CHECK(!complete && receives.requests[0] != MPI_REQUEST_NULL);
      release(tag);
    }
    while (form == 0 && !complete)
      MPI_Testall(slots, receives.requests, &complete, receives.statuses);
    if (form == 1) {
      while (!complete)
        MPI_Request_get_status_all(slots, receives.requests, &complete, receives.statuses);
      CHECK_STATUS(&receives.statuses[2], previous_rank, 2, MPI_INT, 1);
    }
    if (form != 0) MPI_Waitall(slots, receives.requests, receives.statuses);
    for (int tag = 0; tag < slots; ++tag) check_received(&receives, tag, &receives.statuses[tag]);
  }
}

TEST(some_requests) {
  Receives receives;
  post(&receives);
  int count;
  int indices[slots];
  MPI_Testsome(slots, receives.requests, &count, indices, receives.statuses);
  CHECK_EQUAL(count, 0);

  release(1);
  release(3);
  while (count < 2)
    MPI_Request_get_status_some(slots, receives.requests, &count, indices, receives.statuses);
  MPI_Waitsome(slots, receives.requests, &count, indices, receives.statuses);
  CHECK_EQUAL(count, 2);
  CHECK_EQUAL(indices[0] * indices[1], 3);
  check_received(&receives, indices[0], &receives.statuses[0]);
  check_received(&receives, indices[1], &receives.statuses[1]);

  release(2);
  for (count = 0; count == 0;)
    MPI_Testsome(slots, receives.requests, &count, indices, receives.statuses);
  CHECK(count == 1 && indices[0] == 2);
  check_received(&receives, 2, &receives.statuses[0]);
  release(0);
  MPI_Waitsome(slots, receives.requests, &count, indices, MPI_STATUSES_IGNORE);
  CHECK(count == 1 && indices[0] == 0);
}

TEST(null_and_inactive_requests) {
  MPI_Request requests[2] = {MPI_REQUEST_NULL};
  MPI_Status statuses[2];
  MPI_Recv_init(NULL, 0, MPI_INT, previous_rank, 0, MPI_COMM_WORLD, &requests[1]);
  int complete;
  for (int index = 0; index < 2; ++index) {
    MPI_Wait(&requests[index], &statuses[0]);
    MPI_Test(&requests[index], &complete, &statuses[1]);
    CHECK(complete);
    check_empty(&statuses[0]);
    check_empty(&statuses[1]);
  }
  for (int count = 0; count <= 2; count += 2) {
    int answer;
    int indices[2];
    MPI_Waitany(count, requests, &answer, statuses);
    CHECK_EQUAL(answer, MPI_UNDEFINED);
    MPI_Testany(count, requests, &answer, &complete, statuses);
    CHECK(complete && answer == MPI_UNDEFINED);
    MPI_Waitsome(count, requests, &answer, indices, statuses);
    CHECK_EQUAL(answer, MPI_UNDEFINED);
    MPI_Testsome(count, requests, &answer, indices, statuses);
    CHECK_EQUAL(answer, MPI_UNDEFINED);
    MPI_Testall(count, requests, &complete, statuses);
    CHECK(complete);
    MPI_Waitall(count, requests, statuses);
    check_empty(&statuses[1]);
  }
  CHECK(requests[1] != MPI_REQUEST_NULL);
  MPI_Request_free(&requests[1]);
}

TEST(an_error_among_many_is_put_in_its_status) {
  MPI_Comm comm = forgiving_world();
  int values[2];
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Irecv(&values[0], 1, MPI_INT, previous_rank, 0, comm, &requests[0]);
  MPI_Irecv(&values[1], 1, MPI_INT, previous_rank, 0, comm, &requests[1]);
  MPI_Ssend((int[]){1}, 1, MPI_INT, next_rank, 0, comm);
  MPI_Send((int[]){2, 3}, 2, MPI_INT, next_rank, 0, comm);
  CHECK_ERROR(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
  CHECK_ERROR(statuses[0].MPI_ERROR, MPI_SUCCESS);
  CHECK_ERROR(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
  CHECK_EQUAL(values[0], 1);
  MPI_Comm_free(&comm);
}

TEST(a_single_completion_leaves_the_error_field_alone) {
  MPI_Status status = {.MPI_ERROR = 12345};
  MPI_Request request;
  MPI_Irecv(NULL, 0, MPI_INT, previous_rank, 0, MPI_COMM_WORLD, &request);
  MPI_Send(NULL, 0, MPI_INT, next_rank, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, &status);
  CHECK_EQUAL(status.MPI_ERROR, 12345);
}

TEST(status_fields) {
  MPI_Status status = {0};
  int value;
  MPI_Status_set_source(&status, 3);
  MPI_Status_set_tag(&status, 4);
  MPI_Status_set_error(&status, MPI_ERR_TAG);
  MPI_Status_set_elements(&status, MPI_INT, 5);
  MPI_Status_set_cancelled(&status, true);
  CHECK_STATUS(&status, 3, 4, MPI_INT, 5);
  MPI_Status_get_source(&status, &value);
  CHECK_EQUAL(value, 3);
  MPI_Status_get_tag(&status, &value);
  CHECK_EQUAL(value, 4);
  MPI_Status_get_error(&status, &value);
  CHECK_EQUAL(value, MPI_ERR_TAG);
  MPI_Test_cancelled(&status, &value);
  CHECK(value);

  MPI_Status_set_elements_c(&status, MPI_INT, 5000000000);
  CHECK_STATUS(&status, 3, 4, MPI_INT, 5000000000);
  MPI_Get_count(&status, MPI_INT, &value);
  CHECK_EQUAL(value, MPI_UNDEFINED);
}
