// Requests that the program completes itself.

#include <pthread.h>
#include <unistd.h>

#include "harness.h"

typedef struct {
  int calls[3];    ///< Of the query, free and cancel functions.
  int results[3];  ///< What they return.
  int was_complete;
} Work;

static int query(void* state, MPI_Status* status) {
  Work* work = state;
  status->MPI_SOURCE = 3;
  status->MPI_TAG = 4;
  MPI_Status_set_elements(status, MPI_INT, 5);
  MPI_Status_set_cancelled(status, work->calls[2] > 0);
  ++work->calls[0];
  return work->results[0];
}

static int release(void* state) {
  Work* work = state;
  ++work->calls[1];
  return work->results[1];
}

static int cancel(void* state, int complete) {
  Work* work = state;
  work->was_complete = complete;
  ++work->calls[2];
  return work->results[2];
}

static MPI_Request started(Work* work) {
  MPI_Request request;
  MPI_Grequest_start(query, release, cancel, work, &request);
  return request;
}

static MPI_Request completed(Work* work) {
  MPI_Request request = started(work);
  MPI_Grequest_complete(request);
  return request;
}

enum { freeing_forms = 8, all_forms = 12 };

static int finish(int form, MPI_Request* request, MPI_Status* status) {
  int flag;
  int index;
  switch (form) {
    case 0: return MPI_Wait(request, status);
    case 1: return MPI_Test(request, &flag, status);
    case 2: return MPI_Waitany(1, request, &index, status);
    case 3: return MPI_Testany(1, request, &index, &flag, status);
    case 4: return MPI_Waitall(1, request, status);
    case 5: return MPI_Testall(1, request, &flag, status);
    case 6: return MPI_Waitsome(1, request, &flag, &index, status);
    case 7: return MPI_Testsome(1, request, &flag, &index, status);
    case 8: return MPI_Request_get_status(*request, &flag, status);
    case 9: return MPI_Request_get_status_any(1, request, &index, &flag, status);
    case 10: return MPI_Request_get_status_all(1, request, &flag, status);
    default: return MPI_Request_get_status_some(1, request, &flag, &index, status);
  }
}

TEST(every_wait_and_test_queries_and_frees_once) {
  for (int form = 0; form < all_forms; ++form) {
    describe("form %d", form);
    Work work = {0};
    MPI_Request request = started(&work);
    CHECK(!is_complete(&request));
    MPI_Grequest_complete(request);
    CHECK_INTS(work.calls, 0, 0, 0);
    MPI_Status status = {.MPI_ERROR = -77};
    finish(form, &request, &status);
    CHECK_STATUS(&status, 3, 4, MPI_INT, 5);
    CHECK_EQUAL(status.MPI_ERROR, -77);
    CHECK_INTS(work.calls, 1, form < freeing_forms, 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_INTS(work.calls, form < freeing_forms ? 1 : 2, 1, 0);
  }
}

TEST(the_later_of_free_and_complete_calls_the_free_function) {
  Work work = {0};
  MPI_Request request = completed(&work);
  MPI_Request_free(&request);
  CHECK_INTS(work.calls, 0, 1, 0);
  request = started(&work);
  MPI_Request copy = request;
  MPI_Request_free(&request);
  CHECK_INTS(work.calls, 0, 1, 0);
  MPI_Grequest_complete(copy);
  CHECK_INTS(work.calls, 0, 2, 0);
}

TEST(cancelling_says_whether_it_is_too_late) {
  Work work = {.was_complete = -1};
  MPI_Request request = started(&work);
  MPI_Cancel(&request);
  CHECK_EQUAL(work.was_complete, 0);
  MPI_Grequest_complete(request);
  MPI_Cancel(&request);
  CHECK_EQUAL(work.was_complete, 1);
  MPI_Status status;
  int cancelled;
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &cancelled);
  CHECK(cancelled);
}

TEST(the_callbacks_errors_come_back) {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  int own_class;
  MPI_Add_error_class(&own_class);
  Work good = {0};
  Work bad = {.results = {own_class, MPI_SUCCESS, MPI_ERR_IO}};
  MPI_Request request = completed(&bad);
  CHECK_ERROR(MPI_Grequest_complete(request), MPI_ERR_REQUEST);
  CHECK_ERROR(MPI_Cancel(&request), MPI_ERR_IO);
  CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), own_class);
  CHECK(request == MPI_REQUEST_NULL);

  bad.results[1] = MPI_ERR_QUOTA;
  MPI_Request requests[] = {completed(&good), completed(&bad), completed(&good)};
  MPI_Status statuses[] = {{.MPI_ERROR = -1}, {.MPI_ERROR = -1}, {.MPI_ERROR = -1}};
  CHECK_ERROR(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS);
  const int codes[] = {statuses[0].MPI_ERROR, statuses[1].MPI_ERROR, statuses[2].MPI_ERROR};
  CHECK_INTS(codes, MPI_SUCCESS, MPI_ERR_QUOTA, MPI_SUCCESS);
  CHECK_INTS(good.calls, 2, 2, 0);

  MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF, &request);
  CHECK_ERROR(MPI_Grequest_complete(request), MPI_ERR_REQUEST);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

/// Longer than a waiting rank stays awake.
static void* complete_later(void* request) {
  usleep(60 * 1000);
  MPI_Grequest_complete(*(MPI_Request*)request);
  return NULL;
}

TEST(another_thread_wakes_the_one_that_waits) {
  if (requested_thread_level != MPI_THREAD_MULTIPLE) return;
  Work work = {0};
  MPI_Request request = started(&work);
  MPI_Request copy = request;
  pthread_t thread;
  pthread_create(&thread, NULL, complete_later, &copy);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  pthread_join(thread, NULL);
  CHECK_INTS(work.calls, 1, 1, 0);
}
