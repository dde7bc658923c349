// What goes wrong where each host caches pages, sizes and names. Each case first has every rank
// fill its cache, and then has another rank change the file. scripts/test-nfs runs them on NFS.

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fixtures.h"

/// A record for each rank makes a row. A record ends in the middle of a word.
enum { record = 101, rows = 16, room = record * rows * max_ranks };
enum { create = MPI_MODE_CREATE | MPI_MODE_RDWR };

static char found[room];

static MPI_File opened(MPI_Comm comm, const char* name, int mode) {
  MPI_File file;
  CHECK_ERROR(MPI_File_open(comm, name, mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
  MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
  return file;
}

static void delete_on(int rank, const char* name) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == rank) CHECK_ERROR(MPI_File_delete(name, MPI_INFO_NULL), MPI_SUCCESS);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void sync_barrier_sync(MPI_File file) {
  MPI_File_sync(file);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File_sync(file);
}

static void fill(MPI_File file, MPI_Offset start, int bytes, char value) {
  char data[room];
  memset(data, value, bytes);
  MPI_File_write_at(file, start, data, bytes, MPI_CHAR, MPI_STATUS_IGNORE);
}

/// Reads past the end, which must leave the rest of the buffer alone.
static void check_contents(MPI_File file, int bytes, char value) {
  MPI_Status status;
  memset(found, '?', sizeof found);
  MPI_File_read_at(file, 0, found, room, MPI_CHAR, &status);
  CHECK_EQUAL(count_in(&status, MPI_CHAR), bytes);
  for (int index = 0; index < room; ++index) CHECK_EQUAL(found[index], index < bytes ? value : '?');
  CHECK_EQUAL(size_of_file(file), bytes);
}

// Writes

enum Form { at_offset, nonblocking, shared, ordered, strided, collective, atomic, form_count };

/// Enough runs for a mapping or a queue, but few calls.
static int rows_for(enum Form form) { return form >= strided ? rows : 3; }

static void write_own_records(MPI_File file, enum Form form) {
  char data[record * rows];
  memset(data, 'a' + world_rank, sizeof data);
  if (form >= strided) {
    interleave(file, record, MPI_CHAR, "native");
    MPI_File_set_atomicity(file, form == atomic);
    (form == collective ? MPI_File_write_all : MPI_File_write)(file, data, sizeof data, MPI_CHAR,
                                                               MPI_STATUS_IGNORE);
    return;
  }
  for (int index = 0; index < rows_for(form) * world_size; ++index) {
    const int count = index % world_size == world_rank ? record : 0;
    const MPI_Offset start = (MPI_Offset)index * record;
    MPI_Request request = MPI_REQUEST_NULL;
    if (form == at_offset) MPI_File_write_at(file, start, data, count, MPI_CHAR, MPI_STATUS_IGNORE);
    if (form == nonblocking) MPI_File_iwrite_at(file, start, data, count, MPI_CHAR, &request);
    if (form == shared) MPI_File_write_shared(file, data, count, MPI_CHAR, MPI_STATUS_IGNORE);
    if (form == ordered) MPI_File_write_ordered(file, data, count, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

static void check_records_and_delete(int total) {
  CHECK_EQUAL(read_plainly(found, sizeof found), total);
  for (int index = 0; index < total; ++index) {
    CHECK_EQUAL(found[index], 'a' + index / record % world_size);
  }
  delete_on(0, file_name());
}

TEST(ranks_that_write_to_one_page_lose_nothing) {
  for (int way = 0; way < 4 * form_count; ++way) {
    const enum Form form = way / 4;
    const bool apart = way % 2;
    const bool overwrite = way / 2 % 2;
    if (apart && (form == shared || form == ordered)) continue;
    describe("form %d, opened apart %d, overwriting %d", form, apart, overwrite);
    MPI_File file = opened(apart ? MPI_COMM_SELF : MPI_COMM_WORLD, file_name(),
                           overwrite ? create : MPI_MODE_CREATE | MPI_MODE_WRONLY);
    const int total = record * rows_for(form) * world_size;
    if (overwrite) {
      if (world_rank == 0) fill(file, 0, total, '-');
      sync_barrier_sync(file);
      check_contents(file, total, '-');
      sync_barrier_sync(file);
    }
    write_own_records(file, form);
    MPI_File_close(&file);
    check_records_and_delete(total);
  }
}

typedef struct {
  MPI_File file;
  int row;
} Row;

static void* write_row(void* argument) {
  const Row* row = argument;
  fill(row->file, ((MPI_Offset)row->row * world_size + world_rank) * record, record,
       (char)('a' + world_rank));
  return NULL;
}

TEST(nor_do_their_threads) {
  if (requested_thread_level != MPI_THREAD_MULTIPLE) return;
  MPI_File file = opened(MPI_COMM_WORLD, file_name(), create);
  Row work[rows];
  pthread_t threads[rows];
  for (int row = 0; row < rows; ++row) {
    work[row] = (Row){file, row};
    CHECK(pthread_create(&threads[row], NULL, write_row, &work[row]) == 0);
  }
  for (int row = 0; row < rows; ++row) pthread_join(threads[row], NULL);
  MPI_File_close(&file);
  check_records_and_delete(record * rows * world_size);
}

// Reads and sizes

TEST(a_sync_shows_new_data_and_the_new_end) {
  MPI_File file = scratch_file(NULL);
  MPI_File reader = opened(MPI_COMM_SELF, file_name(), MPI_MODE_RDONLY);
  for (int turn = 0; turn < 2 * world_size; ++turn) {
    describe("turn %d", turn);
    const int bytes = (turn / 2 + 1) * 7 * record;
    const char value = (char)('a' + turn);
    if (world_rank == turn % world_size) fill(file, 0, bytes, value);
    sync_barrier_sync(file);
    MPI_File_sync(reader);
    MPI_File_seek(reader, 0, MPI_SEEK_END);
    CHECK_EQUAL(position_of(reader), bytes);
    check_contents(reader, bytes, value);
    check_contents(file, bytes, value);

    MPI_Offset end;
    MPI_File_seek_shared(file, 0, MPI_SEEK_END);
    MPI_File_get_position_shared(file, &end);
    CHECK_EQUAL(end, bytes);
    MPI_Status status;
    MPI_File_read_at_all(file, 0, found, room, MPI_CHAR, &status);
    CHECK_EQUAL(count_in(&status, MPI_CHAR), bytes);
    CHECK_EQUAL(found[bytes - 1], value);
    sync_barrier_sync(file);
  }
  MPI_File_close(&reader);
  MPI_File_close(&file);
}

TEST(atomic_mode_needs_no_sync) {
  MPI_File file = scratch_file(NULL);
  MPI_File_set_atomicity(file, 1);
  for (int rank = 0; rank < world_size; ++rank) {
    if (world_rank == rank) fill(file, 0, (rank + 1) * record, (char)('a' + rank));
    MPI_Barrier(MPI_COMM_WORLD);
    check_contents(file, (rank + 1) * record, (char)('a' + rank));
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_File_close(&file);
}

TEST(opening_again_shows_them_too) {
  const char* name = file_name();
  for (int turn = 0; turn < 2 * world_size; ++turn) {
    describe("turn %d", turn);
    const int bytes = (turn / 2 + 1) * record;
    if (world_rank == turn % world_size) {
      MPI_File file = opened(MPI_COMM_SELF, name, create);
      fill(file, 0, bytes, (char)('a' + turn));
      MPI_File_close(&file);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File file = opened(MPI_COMM_WORLD, name, MPI_MODE_RDONLY | MPI_MODE_APPEND);
    CHECK_EQUAL(position_of(file), bytes);
    check_contents(file, bytes, (char)('a' + turn));
    MPI_File_close(&file);
  }
  delete_on(0, name);
}

TEST(resizing_starts_from_what_all_have_written) {
  MPI_File file = scratch_file(NULL);
  for (int rank = 0; rank < world_size; ++rank) {
    describe("writer %d", rank);
    // The second call asks for the size that the other ranks have cached.
    MPI_File_set_size(file, record);
    CHECK_EQUAL(size_of_file(file), record);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == rank) fill(file, 0, 50 * record, 'a');
    MPI_File_set_size(file, record);
    sync_barrier_sync(file);
    check_contents(file, record, 'a');

    MPI_File_set_size(file, 0);
    MPI_File_set_size(file, 3LL * record);
    check_contents(file, 3 * record, 0);

    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == rank) fill(file, 0, 50 * record, 'b');
    MPI_File_preallocate(file, 90LL * record);
    CHECK_EQUAL(size_of_file(file), 90LL * record);
    MPI_File_set_size(file, 50LL * record);
    check_contents(file, 50 * record, 'b');
  }
  MPI_File_close(&file);
}

// Names

static void check_is_absent(const char* name) {
  MPI_File file;
  CHECK_ERROR(MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
              MPI_ERR_NO_SUCH_FILE);
}

static void make(const char* name, char value) {
  MPI_File file = opened(MPI_COMM_SELF, name, create | MPI_MODE_EXCL);
  fill(file, 0, record, value);
  MPI_File_close(&file);
}

static void check_all_find(const char* name, char value) {
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File file = opened(MPI_COMM_WORLD, name, MPI_MODE_RDONLY);
  check_contents(file, record, value);
  MPI_File_close(&file);
}

TEST(a_deleted_file_can_be_created_again) {
  const int modes[] = {create, create | MPI_MODE_EXCL, create | MPI_MODE_DELETE_ON_CLOSE};
  for (int turn = 0; turn < LENGTH(modes) * world_size; ++turn) {
    describe("turn %d", turn);
    const int mode = modes[turn / world_size];
    MPI_File file = opened(MPI_COMM_WORLD, file_name(), mode);
    CHECK_EQUAL(size_of_file(file), 0);
    MPI_Barrier(MPI_COMM_WORLD);
    fill(file, world_rank, 1, 'a');
    sync_barrier_sync(file);
    check_contents(file, world_size, 'a');
    MPI_File_close(&file);
    if ((mode & MPI_MODE_DELETE_ON_CLOSE) == 0) delete_on(turn % world_size, file_name());
    check_is_absent(file_name());
  }
}

TEST(a_name_that_was_absent_is_found_once_another_rank_has_made_it) {
  const char* name = file_name();
  for (int rank = 0; rank < world_size; ++rank) {
    for (int use = 0; use < 3; ++use) {
      describe("maker %d, use %d", rank, use);
      check_is_absent(name);
      MPI_Barrier(MPI_COMM_WORLD);
      if (world_rank == rank) make(name, 'a');
      MPI_File file;
      if (use == 0) check_all_find(name, 'a');
      if (use == 1) {
        CHECK_ERROR(
            MPI_File_open(MPI_COMM_WORLD, name, create | MPI_MODE_EXCL, MPI_INFO_NULL, &file),
            MPI_ERR_FILE_EXISTS);
      }
      delete_on((rank + 1) % world_size, name);
    }
  }
}

TEST(so_is_the_name_of_a_service) {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  for (int rank = 0; rank < world_size; ++rank) {
    describe("publisher %d", rank);
    char port[MPI_MAX_PORT_NAME];
    char published[MPI_MAX_PORT_NAME];
    MPI_Open_port(MPI_INFO_NULL, port);
    CHECK_ERROR(MPI_Lookup_name(file_name(), MPI_INFO_NULL, published), MPI_ERR_NAME);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == rank) CHECK(MPI_Publish_name(file_name(), MPI_INFO_NULL, port) == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_ERROR(MPI_Lookup_name(file_name(), MPI_INFO_NULL, published), MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == rank) CHECK(MPI_Unpublish_name(file_name(), MPI_INFO_NULL, port) == 0);
    MPI_Close_port(port);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

TEST(a_name_leads_to_the_file_or_folder_that_has_replaced_another) {
  char folder[80];
  char old_folder[80];
  char name[100];
  char old_name[100];
  snprintf(folder, sizeof folder, "%s.new", file_name());
  snprintf(old_folder, sizeof old_folder, "%s.old", file_name());
  snprintf(name, sizeof name, "%s/data", folder);
  snprintf(old_name, sizeof old_name, "%s/before", folder);
  const bool changes = world_rank == world_size - 1;

  check_is_absent(name);
  MPI_Barrier(MPI_COMM_WORLD);
  if (changes) CHECK(mkdir(folder, 0700) == 0 && symlink(name, file_name()) == 0);
  if (changes) make(name, 'a');
  check_all_find(name, 'a');

  MPI_Barrier(MPI_COMM_WORLD);
  if (changes) CHECK(rename(name, old_name) == 0);
  if (changes) make(name, 'b');
  check_all_find(file_name(), 'b');
  delete_on(0, old_name);

  MPI_Barrier(MPI_COMM_WORLD);
  if (changes) CHECK(rename(folder, old_folder) == 0 && mkdir(folder, 0700) == 0);
  if (changes) make(name, 'c');
  check_all_find(name, 'c');

  if (!changes) return;
  snprintf(old_name, sizeof old_name, "%s/data", old_folder);
  CHECK(unlink(name) == 0 && unlink(old_name) == 0 && unlink(file_name()) == 0);
  CHECK(rmdir(folder) == 0 && rmdir(old_folder) == 0);
}
