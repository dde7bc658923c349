// Every way to read and write, and a file's properties.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fixtures.h"

enum { block = 3, blocks = 2000, longest = block * blocks };

static int length;
static int own[longest];
static int everything[longest * max_ranks];

/// The number of the file's element that is number `index` in this rank's interleaved view.
static int place_of(int index) {
  return (index / block * world_size + world_rank) * block + index % block;
}

enum { form_count = 10 };

/// Writes or reads all of `own` at the start of the view, in the way that `form` selects.
#define DEFINE_FORMS(verb)                                                               \
  static void verb##_in_form(MPI_File file, int form, MPI_Status* status) {              \
    MPI_Request request = MPI_REQUEST_NULL;                                              \
    MPI_File_seek(file, 0, MPI_SEEK_SET);                                                \
    if (form == 0) MPI_File_##verb(file, own, length, MPI_INT, status);                  \
    if (form == 1) MPI_File_##verb##_all(file, own, length, MPI_INT, status);            \
    if (form == 2) MPI_File_i##verb##_c(file, own, length, MPI_INT, &request);           \
    if (form == 3) MPI_File_i##verb##_all(file, own, length, MPI_INT, &request);         \
    if (form == 4) MPI_File_##verb##_all_begin(file, own, length, MPI_INT);              \
    if (form == 5) MPI_File_##verb##_at_c(file, 0, own, length, MPI_INT, status);        \
    if (form == 6) MPI_File_##verb##_at_all(file, 0, own, length, MPI_INT, status);      \
    if (form == 7) MPI_File_i##verb##_at(file, 0, own, length, MPI_INT, &request);       \
    if (form == 8) MPI_File_i##verb##_at_all_c(file, 0, own, length, MPI_INT, &request); \
    if (form == 9) MPI_File_##verb##_at_all_begin(file, 0, own, length, MPI_INT);        \
    CHECK_EQUAL(position_of(file), form < 5 ? length : 0);                               \
    if (form == 4) MPI_File_##verb##_all_end(file, own, status);                         \
    if (form == 9) MPI_File_##verb##_at_all_end(file, own, status);                      \
    if (request != MPI_REQUEST_NULL) MPI_Wait(&request, status);                         \
  }
DEFINE_FORMS(write)
DEFINE_FORMS(read)

TEST(every_form_makes_a_plain_file_and_stops_at_its_end) {
  MPI_File file = scratch_file((const char*[]){"cb_buffer_size", "4096", NULL});
  interleave(file, block, MPI_INT, "native");
  length = block * scaled(blocks);
  const int total = length * world_size;
  for (int form = 0; form < form_count; ++form) {
    describe("form %d", form);
    MPI_Status status;
    for (int index = 0; index < length; ++index) own[index] = form + place_of(index);
    write_in_form(file, form, &status);
    CHECK_EQUAL(count_in(&status, MPI_INT), length);
    CHECK_EQUAL(read_plainly(everything, sizeof everything), total * sizeof(int));
    for (int index = 0; index < total; ++index) CHECK_EQUAL(everything[index], form + index);

    const int kept = total - 100;
    MPI_File_set_size(file, kept * (MPI_Offset)sizeof(int));
    memset(own, -1, sizeof own);
    read_in_form(file, form, &status);
    int found = 0;
    for (int index = 0; index < length; ++index) {
      CHECK_EQUAL(own[index], place_of(index) < kept ? form + place_of(index) : -1);
      found += place_of(index) < kept;
    }
    CHECK_EQUAL(count_in(&status, MPI_INT), found);
    MPI_File_seek(file, -1, MPI_SEEK_END);
    CHECK_EQUAL(position_of(file), found - 1);
    MPI_File_set_size(file, 0);
  }
  MPI_File_close(&file);
  CHECK(file == MPI_FILE_NULL && access(file_name(), F_OK) != 0);
}

TEST(many_long_runs_of_memory_go_to_one_of_the_file) {
  enum { run = 300, runs = 1500, stride = 2 * run };
  int* memory = malloc(sizeof(int) * runs * stride);
  for (int index = 0; index < runs * stride; ++index) memory[index] = index;
  MPI_Datatype scattered;
  MPI_Type_vector(runs, run, stride, MPI_INT, &scattered);
  MPI_Type_commit(&scattered);
  MPI_File file = scratch_file(NULL);
  if (world_rank == 0) MPI_File_write(file, memory, 1, scattered, MPI_STATUS_IGNORE);
  const int kept = 1100 * run + 7;
  MPI_File_set_size(file, kept * (MPI_Offset)sizeof(int));
  memset(memory, -1, sizeof(int) * runs * stride);
  MPI_Status status;
  MPI_File_read_at(file, 0, memory, 1, scattered, &status);
  CHECK_EQUAL(count_in(&status, scattered), kept);
  for (int index = 0; index < runs * stride; ++index) {
    CHECK_EQUAL(memory[index], index % stride < run && index < 1100 * stride + 7 ? index : -1);
  }
  MPI_File_close(&file);
  MPI_Type_free(&scattered);
  free(memory);
}

TEST(a_collective_skips_a_vast_hole) {
  MPI_File file = scratch_file((const char*[]){"romio_cb_write", "enable", "romio_cb_read",
                                               "enable", "cb_buffer_size", "16", NULL});
  MPI_Datatype far_apart;
  MPI_Type_create_resized(MPI_INT, 0, (MPI_Aint)1 << 36, &far_apart);
  MPI_File_set_view(file, 8LL * world_rank, MPI_INT, committed(far_apart), "native", MPI_INFO_NULL);
  int back[3];
  MPI_File_write_all(file, (int[]){1, world_rank, 3}, 3, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_read_at_all(file, 0, back, 3, MPI_INT, MPI_STATUS_IGNORE);
  CHECK_INTS(back, 1, world_rank, 3);
  MPI_Offset byte;
  MPI_File_get_byte_offset(file, 2, &byte);
  CHECK_EQUAL(byte, (1LL << 37) + 8LL * world_rank);
  MPI_File_close(&file);
  MPI_Type_free(&far_apart);
}

TEST(the_shared_pointer_serves_all_ranks_and_their_order) {
  MPI_File file = scratch_file(NULL);
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  MPI_Request request;
  MPI_File_write_shared(file, &world_rank, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_iwrite_shared(file, &world_rank, 1, MPI_INT, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_write_ordered_begin(file, &world_rank, 1, MPI_INT);
  MPI_File_write_ordered_end(file, &world_rank, MPI_STATUS_IGNORE);
  CHECK_EQUAL(read_plainly(everything, sizeof everything), 3 * sizeof(int) * world_size);
  int seen = 0;
  for (int index = 0; index < 2 * world_size; ++index) seen += everything[index] == world_rank;
  CHECK_EQUAL(seen, 2);

  int value;
  MPI_Offset position;
  MPI_File_seek_shared(file, -world_size, MPI_SEEK_END);
  MPI_File_get_position_shared(file, &position);
  CHECK_EQUAL(position, 2LL * world_size);
  MPI_File_read_ordered(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE);
  CHECK_EQUAL(value, world_rank);
  CHECK_EQUAL(position_of(file), 0);
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  MPI_File_get_position_shared(file, &position);
  CHECK_EQUAL(position, 0);
  MPI_File_close(&file);
}

// More than there are counters in a node's memory, and again once those are given back.
TEST(each_of_many_files_has_its_own_shared_pointer) {
  MPI_File first = scratch_file(NULL);
  MPI_File files[70];
  for (int round = 0; round < 2; ++round) {
    for (int index = 0; index < LENGTH(files); ++index) {
      MPI_File_open(MPI_COMM_WORLD, file_name(), MPI_MODE_RDWR, MPI_INFO_NULL, &files[index]);
      MPI_File_write_shared(files[index], everything, index, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int index = 0; index < LENGTH(files); ++index) {
      MPI_Offset position;
      MPI_File_get_position_shared(files[index], &position);
      CHECK_EQUAL(position, (MPI_Offset)index * world_size);
      MPI_File_close(&files[index]);
    }
  }
  MPI_File_close(&first);
}

TEST(a_sequential_file_goes_on_from_its_end) {
  MPI_File file = scratch_file(NULL);
  MPI_File_set_size(file, 8);
  const int mode = MPI_MODE_WRONLY | MPI_MODE_APPEND | MPI_MODE_SEQUENTIAL;
  char name[100];
  snprintf(name, sizeof name, "nfs:%s", file_name());
  MPI_File log;
  MPI_File_open(MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, &log);
  int reported;
  MPI_File_get_amode(log, &reported);
  CHECK_EQUAL(reported, mode);
  MPI_File_write_shared(log, "abcd", 4, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_set_view(log, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  MPI_File_write_ordered(log, &world_rank, 1, MPI_INT, MPI_STATUS_IGNORE);
  CHECK_ERROR(MPI_File_seek(log, 0, MPI_SEEK_SET), MPI_ERR_UNSUPPORTED_OPERATION);
  CHECK_ERROR(MPI_File_write_at(log, 0, own, 1, MPI_INT, MPI_STATUS_IGNORE),
              MPI_ERR_UNSUPPORTED_OPERATION);
  MPI_File_close(&log);
  CHECK_EQUAL(read_plainly(everything, sizeof everything), 8 + 8LL * world_size);
  CHECK_EQUAL(everything[2 + world_size + world_rank], world_rank);
  MPI_File_close(&file);
}

TEST(atomic_accesses_are_never_mixed) {
  MPI_File file = scratch_file((const char*[]){"romio_ds_write", "disable", NULL});
  MPI_Datatype gapped;
  MPI_Type_create_resized(MPI_INT, 0, 12, &gapped);
  MPI_File_set_view(file, 0, MPI_INT, committed(gapped), "native", MPI_INFO_NULL);
  MPI_File_set_atomicity(file, 1);
  int atomic;
  MPI_File_get_atomicity(file, &atomic);
  CHECK(atomic);
  const int count = scaled(500);
  for (int turn = 0; turn < 10; ++turn) {
    for (int index = 0; index < count; ++index) own[index] = turn * max_ranks + world_rank;
    MPI_File_write_at(file, 0, own, count, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 0, own, count, MPI_INT, MPI_STATUS_IGNORE);
    for (int index = 0; index < count; ++index) CHECK_EQUAL(own[index], own[0]);
  }
  MPI_File_close(&file);
  MPI_Type_free(&gapped);
}

static void check_hint(MPI_File file, const char* key, const char* expected) {
  MPI_Info info;
  MPI_File_get_info(file, &info);
  char value[MPI_MAX_INFO_VAL] = "";
  int room = sizeof value;
  int found;
  MPI_Info_get_string(info, key, &room, value, &found);
  CHECK_TEXT(value, expected);
  MPI_Info_free(&info);
}

TEST(hints_are_honoured_and_reported) {
  MPI_File file = scratch_file((const char*[]){
      "file_perm", "0600", "cb_nodes", "1", "cb_buffer_size", world_rank == 0 ? "5000" : "70",
      "romio_cb_read", "perhaps", "no_such_key", "1", "access_style", "random", NULL});
  struct stat status;
  CHECK(stat(file_name(), &status) == 0 && (status.st_mode & 0777) == 0600);
  check_hint(file, "file_perm", "0600");
  check_hint(file, "cb_buffer_size", "5000");
  check_hint(file, "romio_cb_read", "automatic");
  check_hint(file, "no_such_key", "");
  check_hint(file, "access_style", "random");
  check_hint(file, "filename", file_name());
  check_hint(file, "mpi_memory_alloc_kinds", "mpi,system");
  MPI_Info change =
      info_of((const char*[]){"collective_buffering", "false", "cb_nodes", "-3", NULL});
  MPI_File_set_info(file, change);
  MPI_Info_free(&change);
  check_hint(file, "romio_cb_write", "disable");
  check_hint(file, "cb_nodes", "1");
  MPI_File_close(&file);
}

TEST(a_file_knows_its_size_view_and_group) {
  MPI_File file = scratch_file(NULL);
  MPI_File_preallocate(file, 5000);
  MPI_File_preallocate(file, 10);
  MPI_File_sync(file);
  CHECK_EQUAL(size_of_file(file), 5000);
  interleave(file, block, MPI_INT, "internal");
  MPI_Offset displacement;
  MPI_Datatype etype;
  MPI_Datatype filetype;
  char representation[MPI_MAX_DATAREP_STRING];
  MPI_File_get_view(file, &displacement, &etype, &filetype, representation);
  CHECK(displacement == 0 && etype == MPI_INT);
  CHECK_TEXT(representation, "internal");
  MPI_Aint extent;
  MPI_File_get_type_extent(file, filetype, &extent);
  CHECK_EQUAL(extent, sizeof(int) * block * world_size);
  MPI_Type_free(&filetype);
  MPI_Group group;
  int rank;
  MPI_File_get_group(file, &group);
  MPI_Group_rank(group, &rank);
  CHECK_EQUAL(rank, world_rank);
  MPI_Group_free(&group);
  CHECK(MPI_File_f2c(MPI_File_c2f(file)) == file && MPI_File_fromint(MPI_File_toint(file)) == file);
  MPI_File_close(&file);
}
