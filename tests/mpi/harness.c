#include "harness.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { skipped_status = 77 };

int world_rank;
int world_size;
int next_rank;
int previous_rank;
int requested_thread_level = MPI_THREAD_SINGLE;

const char* current_case = "start-up";
static _Thread_local char description[256];

void describe(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(description, sizeof description, format, arguments);
  va_end(arguments);
}

// Not MPI_Abort: a test must be able to fail when the library is in a bad state.
void fail_at(const char* file, int line, const char* format, ...) {
  char complaint[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(complaint, sizeof complaint, format, arguments);
  va_end(arguments);
  fprintf(stderr, "%s:%d: FAILED %s on rank %d of %d: %s%s%s\n", file, line, current_case,
          world_rank, world_size, complaint, description[0] ? "; with " : "", description);
  _Exit(EXIT_FAILURE);
}

void skip_program(const char* reason) {
  if (world_rank == 0) printf("skipped: %s\n", reason);
  fflush(stdout);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  exit(skipped_status);
}

void check_equal(const char* file, int line, const char* what, long long actual,
                 long long expected) {
  if (actual != expected) fail_at(file, line, "%s is %lld, not %lld", what, actual, expected);
}

void check_text(const char* file, int line, const char* what, const char* actual,
                const char* expected) {
  if (strcmp(actual, expected) == 0) return;
  fail_at(file, line, "%s is \"%s\", not \"%s\"", what, actual, expected);
}

void check_ints(const char* file, int line, const char* what, const int* actual,
                const int* expected, int count) {
  for (int index = 0; index < count; ++index) {
    if (actual[index] == expected[index]) continue;
    fail_at(file, line, "%s[%d] is %d, not %d", what, index, actual[index], expected[index]);
  }
}

void check_status(const char* file, int line, const MPI_Status* status, int source, int tag,
                  MPI_Datatype type, MPI_Count count) {
  MPI_Count actual_count;
  MPI_Get_count_c(status, type, &actual_count);
  check_equal(file, line, "the status's source", status->MPI_SOURCE, source);
  check_equal(file, line, "the status's tag", status->MPI_TAG, tag);
  check_equal(file, line, "the status's count", actual_count, count);
}

void check_error(const char* file, int line, const char* call, int code, int expected_class) {
  int actual_class;
  MPI_Error_class(code, &actual_class);
  if (actual_class == expected_class) return;
  char actual[MPI_MAX_ERROR_STRING];
  char expected[MPI_MAX_ERROR_STRING];
  int length;
  MPI_Error_string(code, actual, &length);
  MPI_Error_string(expected_class, expected, &length);
  fail_at(file, line, "%s gave \"%s\", not \"%s\"", call, actual, expected);
}

int rank_in(MPI_Comm comm) {
  int rank;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int size_of(MPI_Comm comm) {
  int size;
  MPI_Comm_size(comm, &size);
  return size;
}

bool is_complete(MPI_Request* request) {
  int complete;
  MPI_Test(request, &complete, MPI_STATUS_IGNORE);
  return complete;
}

MPI_Datatype committed(MPI_Datatype type) {
  MPI_Type_commit(&type);
  return type;
}

const char* value_of(MPI_Info info, const char* key) {
  static _Thread_local char value[MPI_MAX_INFO_VAL];
  int room = sizeof value;
  int found;
  MPI_Info_get_string(info, key, &room, value, &found);
  return found ? value : "(none)";
}

MPI_Comm forgiving_world(void) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  return comm;
}

MPI_Comm reversed_world(void) {
  MPI_Comm comm;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &comm);
  return comm;
}

int side_of(int rank_in_world) { return rank_in_world % 3 != 0; }

MPI_Comm uneven_intercommunicator(void) {
  const int side = side_of(world_rank);
  MPI_Comm local;
  MPI_Comm both;
  MPI_Comm_split(MPI_COMM_WORLD, side, world_rank, &local);
  MPI_Intercomm_create(local, 0, MPI_COMM_WORLD, /*remote_leader=*/1 - side, 77, &both);
  MPI_Comm_free(&local);
  return both;
}
