// Sessions with no world model, around it and again after it. Each scene is a job of its own, of at
// least three ranks.
//
//     session_life SCENE

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

static MPI_Session new_session(const char* thread_level) {
  MPI_Info info;
  MPI_Info_create(&info);
  if (thread_level != NULL) MPI_Info_set(info, "thread_level", thread_level);
  MPI_Session session;
  MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Info_free(&info);
  return session;
}

/// Of the first `ranks` ranks, or with 0 of all. Null on the others.
static MPI_Comm new_communicator(MPI_Session session, int ranks, const char* tag) {
  MPI_Group all;
  MPI_Group members;
  int place[2];
  MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
  MPI_Group_rank(all, &place[0]);
  MPI_Group_size(all, &place[1]);
  if (world_size == 0) {
    world_rank = place[0];
    world_size = place[1];
  }
  if (ranks == 0) ranks = place[1];
  MPI_Group_range_incl(all, 1, (int[][3]){{0, ranks - 1, 1}}, &members);
  MPI_Comm comm = MPI_COMM_NULL;
  if (place[0] < ranks) {
    MPI_Comm_create_from_group(members, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  }
  MPI_Group_free(&members);
  MPI_Group_free(&all);
  return comm;
}

/// Often enough for the communicator to get a board.
static void use(MPI_Comm comm) {
  for (int round = 0; round < 40; ++round) {
    int sum = round;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQUAL(sum, (long long)round * size_of(comm));
  }
}

static void use_a_session(const char* tag) {
  MPI_Session session = new_session(NULL);
  MPI_Comm comm = new_communicator(session, 0, tag);
  use(comm);
  MPI_Comm_free(&comm);
  MPI_Session_finalize(&session);
  CHECK(session == MPI_SESSION_NULL);
}

static int environment_keys(void) {
  MPI_Info info;
  int keys;
  MPI_Info_create_env(0, NULL, &info);
  MPI_Info_get_nkeys(info, &keys);
  MPI_Info_free(&info);
  return keys;
}

static void again_and_again(void) {
  const int keys = environment_keys();
  for (int round = 0; round < 3; ++round) use_a_session("again");
  int initialized;
  MPI_Initialized(&initialized);
  CHECK(!initialized);
  MPI_Init(NULL, NULL);
  CHECK_EQUAL(environment_keys(), keys);
  use(MPI_COMM_WORLD);
  use_a_session("again");
  MPI_Finalize();
  use_a_session("again");
}

/// MPI_Finalize must not wait for the session's send, whose receive comes after it.
static void around_the_world(void) {
  MPI_Session session = new_session("MPI_THREAD_SINGLE");
  MPI_Comm comm = new_communicator(session, 0, "around");
  MPI_Init(NULL, NULL);
  use(MPI_COMM_WORLD);
  MPI_Request request;
  MPI_Issend(&world_rank, 1, MPI_INT, (world_rank + 1) % world_size, 0, comm, &request);
  MPI_Finalize();
  int previous;
  MPI_Recv(&previous, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
  CHECK_EQUAL((previous + 1) % world_size, world_rank);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  use(comm);
  MPI_Session_finalize(&session);
}

/// Rank 1 has nothing to do, but must stay to answer the cancellation. The ranks above it share no
/// communicator with the two, and leave at once.
static void nobody_leaves_while_needed(void) {
  MPI_Session session = new_session("MPI_THREAD_SINGLE");
  MPI_Comm pair = new_communicator(session, 2, "pair");
  if (world_rank == 0) {
    MPI_Request request;
    MPI_Issend(&world_rank, 1, MPI_INT, 1, 0, pair, &request);
    for (const double start = MPI_Wtime(); MPI_Wtime() < start + 0.05;)
      CHECK(!is_complete(&request));
    MPI_Cancel(&request);
    MPI_Status status;
    int cancelled;
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
  }
  if (pair != MPI_COMM_NULL) MPI_Comm_free(&pair);
  MPI_Session_finalize(&session);
}

/// Rank 0 has both communicators in one session, and the others end two sessions in the reverse
/// order of their making.
static void sessions_need_not_correspond(void) {
  MPI_Session first = new_session(NULL);
  use(new_communicator(first, 0, "first"));
  MPI_Session second = world_rank == 0 ? first : new_session(NULL);
  use(new_communicator(second, 0, "second"));
  if (world_rank != 0) MPI_Session_finalize(&second);
  MPI_Session_finalize(&first);
}

static void* run_a_library(void* tag) {
  for (int round = 0; round < 3; ++round) use_a_session(tag);
  return NULL;
}

static void a_session_on_each_thread(void) {
  world_size = -1;  // So that the threads leave the harness's variables alone.
  char* tags[] = {"one", "two", "three"};
  pthread_t threads[LENGTH(tags)];
  for (int index = 0; index < LENGTH(tags); ++index) {
    pthread_create(&threads[index], NULL, run_a_library, tags[index]);
  }
  for (int index = 0; index < LENGTH(tags); ++index) pthread_join(threads[index], NULL);
}

int main(int argc, char** argv) {
  const struct {
    const char* name;
    void (*play)(void);
  } scenes[] = {{"again", again_and_again},
                {"around", around_the_world},
                {"needed", nobody_leaves_while_needed},
                {"uneven", sessions_need_not_correspond},
                {"threads", a_session_on_each_thread}};
  CHECK_EQUAL(argc, 2);
  current_case = argv[1];
  for (int index = 0; index < LENGTH(scenes); ++index) {
    if (strcmp(argv[1], scenes[index].name) != 0) continue;
    scenes[index].play();
    return EXIT_SUCCESS;
  }
  FAIL("there is no such scene");
}
