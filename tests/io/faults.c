// What goes wrong with files, and who hears of it.

#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "fixtures.h"

enum { length = 4000 };
static int data[length];

static void check_failure(int code, int error_class, const char* words) {
  CHECK_ERROR(code, error_class);
  char text[MPI_MAX_ERROR_STRING];
  int text_length;
  MPI_Error_string(code, text, &text_length);
  if (strstr(text, words) == NULL) FAIL("\"%s\" does not say \"%s\"", text, words);
}

static int try_open(const char* name, int mode) {
  MPI_File file;
  const int code = MPI_File_open(MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, &file);
  CHECK(file == MPI_FILE_NULL);
  return code;
}

TEST(opening_fails_on_all_ranks_with_the_name_and_the_cause) {
  const int create = MPI_MODE_CREATE | MPI_MODE_RDWR;
  check_failure(try_open("absent", MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE, "'absent': No such");
  check_failure(try_open("absent/file", create), MPI_ERR_NO_SUCH_FILE, "'absent/file'");
  check_failure(try_open(".", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE, "Is a directory");
  check_failure(try_open("ufs:", create), MPI_ERR_BAD_FILE, "names no file");
  check_failure(try_open("absent", MPI_MODE_CREATE), MPI_ERR_AMODE, "just one of");
  CHECK_ERROR(try_open("absent", MPI_MODE_CREATE | MPI_MODE_RDONLY), MPI_ERR_AMODE);
  CHECK_ERROR(try_open("absent", create | MPI_MODE_SEQUENTIAL), MPI_ERR_AMODE);
  check_failure(MPI_File_delete("absent", MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE, "'absent'");

  MPI_File file = scratch_file(NULL);
  CHECK_ERROR(try_open(file_name(), create | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS);
  CHECK_ERROR(try_open(world_rank == 0 ? "absent" : file_name(), MPI_MODE_RDWR),
              MPI_ERR_NO_SUCH_FILE);
  if (world_size > 1) {
    CHECK_ERROR(try_open("absent", world_rank == 0 ? MPI_MODE_RDWR : create), MPI_ERR_NOT_SAME);
  }
  MPI_File_close(&file);
}

TEST(a_named_pipe_is_refused_and_not_waited_for) {
  const char* name = file_name();
  if (world_rank == 0) CHECK(mkfifo(name, 0600) == 0);
  CHECK_ERROR(try_open(name, MPI_MODE_RDONLY), MPI_ERR_UNSUPPORTED_OPERATION);
  if (world_rank == 0) CHECK_EQUAL(MPI_File_delete(name, MPI_INFO_NULL), MPI_SUCCESS);
}

TEST(a_full_disk_fails_every_form) {
  MPI_File file;
  CHECK_EQUAL(MPI_File_open(MPI_COMM_WORLD, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file),
              MPI_SUCCESS);
  interleave(file, 2, MPI_INT, "native");
  MPI_Status status;
  check_failure(MPI_File_write(file, data, length, MPI_INT, &status), MPI_ERR_NO_SPACE,
                "cannot write '/dev/full' at byte");
  CHECK_EQUAL(count_in(&status, MPI_INT), 0);
  check_failure(MPI_File_write_all(file, data, length, MPI_INT, &status), MPI_ERR_NO_SPACE,
                "No space left");
  MPI_Request requests[2];
  MPI_File_iwrite(file, data, length, MPI_INT, &requests[0]);
  MPI_File_iwrite_all(file, data, length, MPI_INT, &requests[1]);
  check_failure(MPI_Wait(&requests[0], &status), MPI_ERR_NO_SPACE, "/dev/full");
  CHECK_EQUAL(MPI_Waitall(1, &requests[1], &status), MPI_ERR_IN_STATUS);
  CHECK_ERROR(status.MPI_ERROR, MPI_ERR_NO_SPACE);
  MPI_File_write_all_begin(file, data, length, MPI_INT);
  CHECK_ERROR(MPI_File_write_all_end(file, data, &status), MPI_ERR_NO_SPACE);
  CHECK_EQUAL(MPI_File_close(&file), MPI_SUCCESS);
}

enum { own_forms = 3, write_forms = 5 };

/// Only the last rank has data in the first `own_forms`.
static MPI_Request start_write(MPI_File file, int form) {
  const int count = form >= own_forms || world_rank == world_size - 1 ? length : 0;
  MPI_Request request;
  if (form == 0) MPI_File_iwrite(file, data, count, MPI_INT, &request);
  if (form == 1) MPI_File_iwrite_at(file, 5, data, count, MPI_INT, &request);
  if (form == 2) MPI_File_iwrite_shared(file, data, count, MPI_INT, &request);
  if (form == 3) MPI_File_iwrite_all(file, data, count, MPI_INT, &request);
  if (form == 4) MPI_File_iwrite_at_all(file, 5, data, count, MPI_INT, &request);
  return request;
}

static MPI_File full_disk(void) {
  MPI_File file;
  MPI_File_open(MPI_COMM_WORLD, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  interleave(file, 2, MPI_INT, "native");
  return file;
}

TEST(the_next_sync_or_close_reports_a_write_whose_request_was_freed) {
  for (int way = 0; way < 4 * write_forms; ++way) {
    const int form = way / 4;
    const bool atomic = way % 2;
    const bool late = way / 2 % 2;
    describe("form %d, atomic %d, freed late %d", form, atomic, late);
    MPI_File file = full_disk();
    MPI_File_set_atomicity(file, atomic);
    MPI_Request request = start_write(file, form);
    if (late) {
      MPI_Request later = start_write(file, write_forms - 1);
      CHECK_ERROR(MPI_Wait(&later, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
    }
    CHECK_EQUAL(MPI_Request_free(&request), MPI_SUCCESS);
    check_failure(MPI_File_sync(file), MPI_ERR_NO_SPACE, "cannot write '/dev/full'");
    CHECK_EQUAL(MPI_File_sync(file), MPI_SUCCESS);

    request = start_write(file, form);
    MPI_Request_free(&request);
    check_failure(MPI_File_close(&file), MPI_ERR_NO_SPACE, "nonblocking write");
    CHECK(file == MPI_FILE_NULL);
  }
}

TEST(close_reports_a_split_write_that_was_never_ended) {
  MPI_File file = full_disk();
  MPI_File_write_all_begin(file, data, length, MPI_INT);
  CHECK_ERROR(MPI_File_close(&file), MPI_ERR_NO_SPACE);
}

TEST(a_size_limit_is_an_error_and_not_a_signal) {
  struct rlimit before;
  getrlimit(RLIMIT_FSIZE, &before);
  const int count = scaled(length);
  const rlim_t limit = sizeof(int) * count * world_size - 100;
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, before.rlim_max});
  MPI_File file = scratch_file(NULL);
  MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
  CHECK_ERROR(MPI_File_set_size(file, (MPI_Offset)limit + 1), MPI_ERR_NO_SPACE);
  CHECK_ERROR(MPI_File_preallocate(file, (MPI_Offset)limit + 1), MPI_ERR_NO_SPACE);
  interleave(file, 2, MPI_INT, "native");
  check_failure(MPI_File_write_at_all(file, 0, data, count, MPI_INT, MPI_STATUS_IGNORE),
                MPI_ERR_NO_SPACE, "ulimit -f");
  CHECK_ERROR(MPI_File_write_at(file, 0, data, count, MPI_INT, MPI_STATUS_IGNORE),
              MPI_ERR_NO_SPACE);
  MPI_File_close(&file);
  setrlimit(RLIMIT_FSIZE, &before);
}

TEST(wrong_calls_are_refused) {
  MPI_File file = scratch_file(NULL);
  MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
  MPI_Status status;
  CHECK_ERROR(MPI_File_read_at(file, -1, data, 1, MPI_INT, &status), MPI_ERR_ARG);
  CHECK_ERROR(MPI_File_read_at(file, INT64_MAX, data, 1, MPI_INT, &status), MPI_ERR_ARG);
  CHECK_ERROR(MPI_File_seek(file, -1, MPI_SEEK_CUR), MPI_ERR_ARG);
  CHECK_ERROR(MPI_File_seek(file, 0, 77), MPI_ERR_ARG);
  CHECK_ERROR(MPI_File_set_size(file, -1), MPI_ERR_ARG);
  CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_SHORT, "native", MPI_INFO_NULL),
              MPI_ERR_TYPE);
  CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "unheard of", MPI_INFO_NULL),
              MPI_ERR_UNSUPPORTED_DATAREP);
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  CHECK_ERROR(MPI_File_write_all(file, data, 3, MPI_BYTE, &status), MPI_ERR_TYPE);
  CHECK_ERROR(MPI_File_read_all_end(file, data, &status), MPI_ERR_IO);
  MPI_File_read_all_begin(file, data, 1, MPI_INT);
  CHECK_ERROR(MPI_File_read_all_begin(file, data, 1, MPI_INT), MPI_ERR_IO);
  CHECK_EQUAL(MPI_File_read_all_end(file, data, &status), MPI_SUCCESS);

  MPI_File other;
  MPI_File_open(MPI_COMM_WORLD, file_name(), MPI_MODE_RDONLY, MPI_INFO_NULL, &other);
  MPI_Request request;
  CHECK_ERROR(MPI_File_iwrite_all(other, data, 1, MPI_INT, &request), MPI_ERR_READ_ONLY);
  CHECK_ERROR(MPI_File_set_size(other, 1), MPI_ERR_READ_ONLY);
  MPI_File stale = other;
  MPI_File_close(&other);
  CHECK_ERROR(MPI_File_sync(stale), MPI_ERR_FILE);
  CHECK_ERROR(MPI_File_close(&other), MPI_ERR_FILE);
  MPI_File_open(MPI_COMM_WORLD, file_name(), MPI_MODE_WRONLY, MPI_INFO_NULL, &other);
  CHECK_ERROR(MPI_File_read(other, data, 1, MPI_INT, &status), MPI_ERR_ACCESS);
  MPI_File_close(&other);
  MPI_File_close(&file);
}

static MPI_File heard_of;
static int heard_class;

static void forgive(MPI_File* file, int* code, ...) {
  heard_of = *file;
  MPI_Error_class(*code, &heard_class);
  *code = MPI_SUCCESS;
}

TEST(new_files_inherit_the_handler_of_the_null_file) {
  MPI_Errhandler handler;
  MPI_File_create_errhandler(forgive, &handler);
  MPI_File_set_errhandler(MPI_FILE_NULL, handler);
  MPI_Errhandler_free(&handler);
  CHECK_EQUAL(try_open("absent", MPI_MODE_RDONLY), MPI_SUCCESS);
  CHECK(heard_of == MPI_FILE_NULL && heard_class == MPI_ERR_NO_SUCH_FILE);

  MPI_File file;
  MPI_File_open(MPI_COMM_WORLD, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
  MPI_File_call_errhandler(file, MPI_ERR_QUOTA);
  CHECK(heard_of == file && heard_class == MPI_ERR_QUOTA);

  MPI_Request request;
  MPI_File_iwrite(file, data, 1, MPI_INT, &request);
  MPI_Request_free(&request);
  MPI_File closed = file;
  MPI_File_close(&file);
  CHECK(file == MPI_FILE_NULL && heard_of == closed && heard_class == MPI_ERR_NO_SPACE);
}
