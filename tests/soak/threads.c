// Steps in which every rank has a thread blocked in MPI, and only a late thread can free them.

#include <pthread.h>
#include <time.h>

#include "buffers.h"

/// One thread sends to the next rank, and one receives. Neither draws random numbers.
typedef struct {
  const Party* party;
  Buffer out;
  Buffer in;
  int milliseconds;
  bool waits_on_condition;
  MPI_Comm second_comm;
  MPI_Request request;
} Work;

static void be_late(const Work* work) {
  if (!work->waits_on_condition) {
    sleep_for(work->milliseconds);
    return;
  }
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  struct timespec limit;
  clock_gettime(CLOCK_REALTIME, &limit);
  const long nanoseconds = limit.tv_nsec + work->milliseconds * 1000000L;
  limit = (struct timespec){limit.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
  pthread_mutex_lock(&mutex);
  while (work->milliseconds > 0 && pthread_cond_timedwait(&never, &mutex, &limit) == 0) continue;
  pthread_mutex_unlock(&mutex);
}

static void* send_late(void* state) {
  Work* work = state;
  be_late(work);
  MPI_Ssend(WHOLE(work->out), ahead(work->party, 1), first_tag, work->party->comm);
  return NULL;
}

static void* receive(void* state) {
  Work* work = state;
  const Party* party = work->party;
  MPI_Recv(WHOLE(work->in), ahead(party, -1), first_tag, party->comm, MPI_STATUS_IGNORE);
  return NULL;
}

static void* reduce_late(void* state) {
  Work* work = state;
  const int size = work->party->size;
  int sum = 0;
  be_late(work);
  MPI_Allreduce(&work->party->rank, &sum, 1, MPI_INT, MPI_SUM, work->second_comm);
  REQUIRE(sum == size * (size - 1) / 2);
  work->milliseconds = 0;
  return send_late(work);
}

static void* complete_late(void* state) {
  Work* work = state;
  be_late(work);
  MPI_Grequest_complete(work->request);
  work->milliseconds = 0;
  return send_late(work);
}

static int describe(void* state, MPI_Status* status) {
  (void)state;
  MPI_Status_set_cancelled(status, 0);
  return MPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int release(void* state) {
  (void)state;
  return MPI_SUCCESS;
}

static int cancel(void* state, int completed) {
  (void)completed;
  return release(state);
}

static void* wait_then_receive(void* state) {
  Work* work = state;
  MPI_Request request = work->request;
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return receive(work);
}

typedef void* Half(void*);

static void run_together(Half* here, Half* beside, Work* work) {
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, beside, work) == 0);
  here(work);
  REQUIRE(pthread_join(thread, NULL) == 0);
}

void step_threads(const Party* party) {
  const Unit unit = choose_unit(&common);
  const int items = choose_items(&common, unit, 140 << 10);
  const uint64_t key = draw(&common);
  Work work = {.party = party, .milliseconds = take_dawdling()};
  work.waits_on_condition = one_in(&own, 2);
  work.out = choose_buffer(unit, items);
  work.in = choose_buffer(unit, items);
  fill(&work.out, 0, items, key + party->rank);
  expect(&work.in, 0, items, key + ahead(party, -1));

  Half* late = send_late;
  Half* waiting = receive;
  const bool reduces = one_in(&common, 3);
  if (reduces) {
    MPI_Comm_dup(party->comm, &work.second_comm);
    late = reduce_late;
  } else if (one_in(&own, 3)) {
    MPI_Grequest_start(describe, release, cancel, NULL, &work.request);
    late = complete_late;
    waiting = wait_then_receive;
  }
  if (one_in(&own, 3)) {
    run_together(late, waiting, &work);
  } else {
    run_together(waiting, late, &work);
  }
  if (reduces) MPI_Comm_free(&work.second_comm);
  retire(&work.out);
  retire(&work.in);
}
