// Error handlers, classes, codes and their texts.

#include <string.h>

#include "harness.h"

static struct {
  int calls;
  MPI_Comm comm;
  int code;
} seen;

static void note_error(MPI_Comm* comm, int* code, ...) {
  ++seen.calls;
  seen.comm = *comm;
  seen.code = *code;
}

static void set_noting_handler(MPI_Comm comm) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(note_error, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Errhandler_free(&handler);
  CHECK(handler == MPI_ERRHANDLER_NULL);
  seen.calls = 0;
}

static bool has_handler(MPI_Comm comm, MPI_Errhandler expected) {
  MPI_Errhandler handler;
  MPI_Comm_get_errhandler(comm, &handler);
  const bool same = handler == expected;
  MPI_Errhandler_free(&handler);
  return same;
}

TEST(errors_are_fatal_at_first) {
  CHECK(has_handler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL));
  CHECK(has_handler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL));
}

TEST(a_users_handler_is_called_once_and_inherited) {
  MPI_Comm parent = reversed_world();
  set_noting_handler(parent);
  MPI_Comm children[3];
  MPI_Comm_dup(parent, &children[0]);
  MPI_Comm_split(parent, 0, 0, &children[1]);
  MPI_Cart_create(parent, 1, &world_size, (int[]){false}, false, &children[2]);
  MPI_Comm_set_errhandler(parent, MPI_ERRORS_ABORT);
  CHECK(has_handler(parent, MPI_ERRORS_ABORT));
  MPI_Comm_free(&parent);
  for (int index = 0; index < LENGTH(children); ++index) {
    CHECK_ERROR(MPI_Send(NULL, 0, MPI_INT, world_size, 0, children[index]), MPI_ERR_RANK);
    CHECK(seen.calls == index + 1 && seen.comm == children[index]);
    CHECK_ERROR(seen.code, MPI_ERR_RANK);
    MPI_Comm_free(&children[index]);
  }
}

TEST(a_requests_error_goes_to_its_communicator) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  set_noting_handler(comm);
  MPI_Request request;
  MPI_Irecv(NULL, 0, MPI_INT, previous_rank, 0, comm, &request);
  MPI_Send(&world_rank, 1, MPI_INT, next_rank, 0, comm);
  CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
  CHECK(seen.calls == 1 && seen.comm == comm);
  MPI_Comm_free(&comm);
}

TEST(an_error_with_no_communicator_goes_to_comm_self_once_that_has_a_handler) {
  MPI_Datatype type;
  set_noting_handler(MPI_COMM_WORLD);
  CHECK_ERROR(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT);
  CHECK(seen.calls == 1 && seen.comm == MPI_COMM_WORLD);
  set_noting_handler(MPI_COMM_SELF);
  CHECK_ERROR(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT);
  CHECK(seen.calls == 1 && seen.comm == MPI_COMM_SELF);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

static const char* text_of(int code) {
  static char text[MPI_MAX_ERROR_STRING];
  int length;
  MPI_Error_string(code, text, &length);
  CHECK_EQUAL(length, strlen(text));
  return text;
}

TEST(each_class_is_its_own_class_and_has_a_text) {
  const int classes[] = {MPI_SUCCESS,      MPI_ERR_BUFFER,    MPI_ERR_COUNT,
                         MPI_ERR_TRUNCATE, MPI_ERR_IN_STATUS, MPI_ERR_KEYVAL,
                         MPI_ERR_NO_MEM,   MPI_ERR_WIN,       MPI_ERR_VALUE_TOO_LARGE};
  for (int index = 0; index < LENGTH(classes); ++index) {
    CHECK_ERROR(classes[index], classes[index]);
    CHECK(strlen(text_of(classes[index])) > 0);
  }
}

TEST(a_users_classes_and_codes) {
  int error_class;
  int code;
  MPI_Add_error_class(&error_class);
  MPI_Add_error_code(error_class, &code);
  CHECK(error_class > MPI_ERR_LASTCODE && code != error_class);
  CHECK_TEXT(text_of(code), "");
  MPI_Add_error_string(code, "the mesh is tangled");
  CHECK_TEXT(text_of(code), "the mesh is tangled");
  int* last_used;
  int found;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &last_used, &found);
  CHECK(found && *last_used >= error_class);

  MPI_Comm comm = reversed_world();
  set_noting_handler(comm);
  CHECK_EQUAL(MPI_Comm_call_errhandler(comm, code), MPI_SUCCESS);
  CHECK(seen.calls == 1 && seen.code == code);
  CHECK_ERROR(code, error_class);
  MPI_Comm_free(&comm);

  MPI_Remove_error_string(code);
  CHECK_TEXT(text_of(code), "");
  MPI_Remove_error_code(code);
  MPI_Remove_error_class(error_class);
}
