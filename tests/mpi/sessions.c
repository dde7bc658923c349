// Sessions beside the world model: process sets, communicators, errors and buffers.

#include <string.h>

#include "buffers.h"

static MPI_Session forgiving_session(void) {
  MPI_Session session;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
  return session;
}

static MPI_Comm communicator_of(MPI_Session session, const char* set) {
  MPI_Group group;
  MPI_Comm comm;
  MPI_Group_from_session_pset(session, set, &group);
  MPI_Comm_create_from_group(group, "a tag", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
  MPI_Group_free(&group);
  return comm;
}

static void check_congruent(MPI_Comm comm, MPI_Comm other) {
  int comparison;
  MPI_Comm_compare(comm, other, &comparison);
  CHECK_EQUAL(comparison, MPI_CONGRUENT);
}

TEST(process_sets) {
  MPI_Session session = forgiving_session();
  int count;
  MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
  CHECK_EQUAL(count, 2);
  char name[16] = "";
  int length = 0;
  MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, NULL);
  CHECK_EQUAL(length, sizeof "mpi://WORLD");
  length = 8;
  MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 1, &length, name);
  CHECK_TEXT(name, "mpi://S");
  CHECK_ERROR(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 2, &length, name), MPI_ERR_ARG);

  MPI_Info info;
  MPI_Session_get_pset_info(session, "mpi://SELF", &info);
  CHECK_TEXT(value_of(info, "mpi_size"), "1");
  MPI_Info_free(&info);
  CHECK_ERROR(MPI_Session_get_pset_info(session, "mpi://MOON", &info), MPI_ERR_ARG);

  MPI_Comm all = communicator_of(session, "mpi://world");
  check_congruent(all, MPI_COMM_WORLD);
  MPI_Comm alone;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_pset_name", "mpi://SELF");
  MPI_Comm_split_type(all, MPI_COMM_TYPE_RESOURCE_GUIDED, 0, info, &alone);
  check_congruent(alone, MPI_COMM_SELF);
  MPI_Comm_free(&alone);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_RESOURCE_GUIDED, 0, info, &alone);
  CHECK(alone == MPI_COMM_NULL);
  MPI_Info_free(&info);
  MPI_Comm_free(&all);
  MPI_Session_finalize(&session);
}

TEST(thread_levels_and_kinds_of_memory) {
  MPI_Info info;
  MPI_Session session;
  MPI_Info_create(&info);
  MPI_Info_set(info, "thread_level", "MPI_THREAD_PLENTY");
  CHECK_ERROR(MPI_Session_init(info, MPI_ERRORS_RETURN, &session), MPI_ERR_INFO_VALUE);
  CHECK(session == MPI_SESSION_NULL);
  MPI_Info_set(info, "thread_level", "MPI_THREAD_FUNNELED");
  MPI_Info_set(info, "mpi_memory_alloc_kinds", "cuda,mpi:alloc_mem,system");
  MPI_Session_init(info, MPI_ERRORS_RETURN, &session);
  MPI_Info_free(&info);
  int level;
  MPI_Query_thread(&level);
  CHECK_EQUAL(level, requested_thread_level);

  MPI_Session_get_info(session, &info);
  CHECK_TEXT(value_of(info, "thread_level"), "MPI_THREAD_FUNNELED");
  MPI_Comm comm = communicator_of(session, "mpi://SELF");
  const char* promises[][2] = {{"mpi,cuda", "(none)"}, {"system", "system"}};
  for (int index = 0; index < LENGTH(promises); ++index) {
    MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", promises[index][0]);
    MPI_Comm_set_info(comm, info);
    MPI_Info_free(&info);
    MPI_Comm_get_info(comm, &info);
    CHECK_TEXT(value_of(info, "mpi_assert_memory_alloc_kinds"), promises[index][1]);
    CHECK_TEXT(value_of(info, "mpi_memory_alloc_kinds"), "mpi:alloc_mem,system,mpi");
  }
  CHECK_TEXT(value_of(MPI_INFO_ENV, "mpi_memory_alloc_kinds"), "mpi,system");
  MPI_Info_free(&info);
  MPI_Comm_free(&comm);
  MPI_Session_finalize(&session);
}

TEST_WITH_RANKS(an_intercommunicator_from_groups, 2) {
  MPI_Session session = forgiving_session();
  MPI_Group all;
  MPI_Group sides[2];
  int thirds[][3] = {{0, world_size - 1, 3}};
  MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
  MPI_Group_range_incl(all, 1, thirds, &sides[0]);
  MPI_Group_range_excl(all, 1, thirds, &sides[1]);
  const int side = side_of(world_rank);
  int leaders[2] = {0, 0};
  int own_rank;
  MPI_Group_size(sides[1], &leaders[1]);
  --leaders[1];
  MPI_Group_rank(sides[side], &own_rank);
  MPI_Group remote = own_rank == leaders[side] ? sides[1 - side] : MPI_GROUP_NULL;

  MPI_Comm made;
  CHECK_ERROR(MPI_Intercomm_create_from_groups(sides[side], leaders[side], remote, 99, "wrong",
                                               MPI_INFO_NULL, MPI_ERRORS_RETURN, &made),
              MPI_ERR_RANK);
  MPI_Intercomm_create_from_groups(sides[side], leaders[side], remote, leaders[1 - side], "right",
                                   MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made);
  MPI_Comm expected = uneven_intercommunicator();
  check_congruent(made, expected);
  int other_side = -1;
  MPI_Allreduce(&side, &other_side, 1, MPI_INT, MPI_MAX, made);
  CHECK_EQUAL(other_side, 1 - side);
  MPI_Comm_free(&expected);
  MPI_Comm_free(&made);
  MPI_Group_free(&sides[0]);
  MPI_Group_free(&sides[1]);
  MPI_Group_free(&all);
  MPI_Session_finalize(&session);
}

static MPI_Session heard_session;
static int heard_code;

// NOLINTNEXTLINE(readability-non-const-parameter): the type is the standard's.
static void hear(MPI_Session* session, int* code, ...) {
  heard_session = *session;
  heard_code = *code;
}

TEST(errors_go_to_the_sessions_handler) {
  MPI_Errhandler handler;
  MPI_Session_create_errhandler(hear, &handler);
  CHECK_ERROR(MPI_Session_init(MPI_INFO_NULL, handler, NULL), MPI_ERR_ARG);
  CHECK(heard_session == MPI_SESSION_NULL && heard_code == MPI_ERR_ARG);
  MPI_Session session = forgiving_session();
  MPI_Session_set_errhandler(session, handler);
  MPI_Errhandler_free(&handler);
  MPI_Session_call_errhandler(session, MPI_ERR_IO);
  CHECK(heard_session == session && heard_code == MPI_ERR_IO);

  MPI_Comm comm = communicator_of(session, "mpi://SELF");
  MPI_Group group;
  MPI_Group none;
  MPI_Comm_group(comm, &group);
  CHECK_ERROR(MPI_Group_incl(group, 1, (const int[]){1}, &none), MPI_ERR_RANK);
  CHECK(heard_code == MPI_ERR_RANK && none == MPI_GROUP_NULL);
  MPI_Session_get_errhandler(session, &handler);
  CHECK_ERROR(MPI_Comm_set_errhandler(comm, handler), MPI_ERR_ERRHANDLER);
  MPI_Errhandler_free(&handler);
  MPI_Group_free(&group);
  MPI_Comm_free(&comm);
  MPI_Comm_create_from_group(MPI_GROUP_EMPTY, "", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
  CHECK(comm == MPI_COMM_NULL);
  CHECK(MPI_Session_fromint(MPI_Session_toint(session)) == session);
  CHECK(MPI_Session_f2c(MPI_Session_c2f(session)) == session);
  MPI_Session_finalize(&session);
}

/// Too large to leave before it is received.
enum { long_bytes = 200 * kibibyte };

static void receive_long(MPI_Comm comm, int seed) {
  unsigned char* received = new_buffer(long_bytes);
  MPI_Recv(received, long_bytes, MPI_BYTE, previous_rank, 0, comm, MPI_STATUS_IGNORE);
  CHECK_MESSAGE(received, long_bytes, seed);
  free_buffer(received, long_bytes);
}

TEST(a_buffered_send_takes_the_nearest_buffer) {
  static char roomy[long_bytes + MPI_BSEND_OVERHEAD];
  static char cramped[16];
  unsigned char* data = new_message(long_bytes, 1);
  MPI_Session session = forgiving_session();
  MPI_Comm parent = communicator_of(session, "mpi://WORLD");
  MPI_Comm comm;
  MPI_Comm_dup(parent, &comm);
  MPI_Request send;
  MPI_Bsend_init(data, long_bytes, MPI_BYTE, next_rank, 0, comm, &send);
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  MPI_Session_attach_buffer(session, cramped, sizeof cramped);
#ifndef OPEN_MPI  // Its ABI accepts this; see habits.c.
  CHECK_ERROR(MPI_Start(&send), MPI_ERR_BUFFER);
#endif
  MPI_Comm_attach_buffer(comm, roomy, sizeof roomy);
  CHECK_ERROR(MPI_Comm_attach_buffer(comm, cramped, sizeof cramped), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Start(&send), MPI_SUCCESS);
  MPI_Request_free(&send);

  MPI_Request flush;
  MPI_Session_flush_buffer(session);
  MPI_Comm_iflush_buffer(comm, &flush);
  CHECK(!is_complete(&flush));
  MPI_Barrier(comm);
  receive_long(comm, 1);
  MPI_Wait(&flush, MPI_STATUS_IGNORE);
  void* address;
  int size;
  MPI_Comm_detach_buffer(comm, &address, &size);
  CHECK(address == roomy && size == sizeof roomy);
  MPI_Session_detach_buffer(session, &address, &size);
  CHECK(address == cramped && size == sizeof cramped);
  MPI_Buffer_detach(&address, &size);
  MPI_Comm_free(&comm);
  MPI_Comm_free(&parent);
  MPI_Session_finalize(&session);
  free_buffer(data, long_bytes);
}

TEST_WITH_RANKS(freeing_a_communicator_sees_its_buffered_messages_out, 2) {
  static char space[long_bytes + MPI_BSEND_OVERHEAD];
  unsigned char* data = new_message(long_bytes, 2);
  for (int automatic = 0; automatic < 2; ++automatic) {
    MPI_Comm comm = forgiving_world();
    MPI_Comm_attach_buffer_c(comm, automatic ? MPI_BUFFER_AUTOMATIC : space, sizeof space);
    if (world_rank == 0) MPI_Bsend(data, long_bytes, MPI_BYTE, 1, 0, comm);
    if (world_rank == 1) receive_long(comm, 2);
    MPI_Comm_free(&comm);
    memset(space, 0, sizeof space);
  }
  free_buffer(data, long_bytes);
}
