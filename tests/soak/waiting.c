// Ways to be slow, and ways to wait.

#include <string.h>
#include <time.h>

#include "soak.h"

static int planned_milliseconds;
static int chances_left;

void plan_dawdling(int milliseconds, int chances_to_pass) {
  planned_milliseconds = milliseconds;
  chances_left = chances_to_pass;
}

int take_dawdling(void) {
  const int milliseconds = planned_milliseconds;
  planned_milliseconds = 0;
  return milliseconds;
}

void dawdle(void) {
  if (chances_left-- == 0) sleep_for(take_dawdling());
}

void sleep_for(int milliseconds) {
  struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
  while (milliseconds > 0 && nanosleep(&left, &left) != 0) continue;
}

void rest(int* polls) {
  // In one step of eight a loop never sleeps. More of those would only keep the cores busy.
  const bool restless = first_tag / tags_per_step % 8 == 0;
  if (!restless && ++*polls > 100) sleep_for(*polls < 120 ? 1 : 10);
}

/// Each of these completes some requests, and gives their number.
typedef int Way(int count, MPI_Request* requests, int* indices, MPI_Status* statuses);

static int wait_any(int count, MPI_Request* requests, int* indices, MPI_Status* statuses) {
  MPI_Waitany(count, requests, indices, statuses);
  return *indices == MPI_UNDEFINED ? MPI_UNDEFINED : 1;
}

static int test_any(int count, MPI_Request* requests, int* indices, MPI_Status* statuses) {
  int done = 0;
  MPI_Testany(count, requests, indices, &done, statuses);
  return done && *indices == MPI_UNDEFINED ? MPI_UNDEFINED : done;
}

static int wait_some(int count, MPI_Request* requests, int* indices, MPI_Status* statuses) {
  int done = 0;
  MPI_Waitsome(count, requests, &done, indices, statuses);
  return done;
}

static int test_some(int count, MPI_Request* requests, int* indices, MPI_Status* statuses) {
  int done = 0;
  MPI_Testsome(count, requests, &done, indices, statuses);
  return done;
}

static void complete_in_parts(Way* way, int count, MPI_Request* requests, MPI_Status* statuses) {
  int indices[count];
  MPI_Status found[count];
  int polls = 0;
  for (;;) {
    const int done = way(count, requests, indices, found);
    if (done == MPI_UNDEFINED) return;
    if (done == 0) rest(&polls);
    for (int index = 0; index < done; index++) statuses[indices[index]] = found[index];
  }
}

static void test_all(int count, MPI_Request* requests, MPI_Status* statuses) {
  for (int done = 0, polls = 0; !done; rest(&polls)) MPI_Testall(count, requests, &done, statuses);
}

static void test_one(MPI_Request* request, MPI_Status* status) {
  for (int done = 0, polls = 0; !done; rest(&polls)) MPI_Test(request, &done, status);
}

static void look_then_wait(MPI_Request* request, MPI_Status* status) {
  for (int done = 0, polls = 0; !done; rest(&polls)) {
    MPI_Request_get_status(*request, &done, MPI_STATUS_IGNORE);
  }
  MPI_Wait(request, status);
}

void complete(int count, MPI_Request* requests, MPI_Status* statuses) {
  if (count == 0) return;
  MPI_Status unwanted[count];
  if (statuses == MPI_STATUSES_IGNORE) statuses = unwanted;
  memset(statuses, 0, count * sizeof *statuses);
  dawdle();
  // A rank that polls clears all that wait for it of suspicion, so most ways block.
  const int way = below(&own, 24);
  if (way < 7) {
    MPI_Waitall(count, requests, statuses);
  } else if (way < 15) {
    complete_in_parts(way % 2 ? wait_any : wait_some, count, requests, statuses);
  } else if (way < 17) {
    complete_in_parts(way % 2 ? test_any : test_some, count, requests, statuses);
  } else if (way == 17) {
    test_all(count, requests, statuses);
  } else {
    for (int index = count - 1; index >= 0; index--) {
      if (way == 18) test_one(&requests[index], &statuses[index]);
      if (way == 19) look_then_wait(&requests[index], &statuses[index]);
      if (way > 19) MPI_Wait(&requests[index], &statuses[index]);
    }
  }
}
