// Before MPI_Init, between the two, and during and after MPI_Finalize. The harness's main would
// hide those, so this program has its own.
//
//     life_cycle RANKS

#include <stdlib.h>
#include <string.h>

#include "buffers.h"

static void check_state(bool initialized, bool finalized) {
  int flags[2];
  MPI_Initialized(&flags[0]);
  MPI_Finalized(&flags[1]);
  CHECK_INTS(flags, initialized, finalized);

  int version[2];
  MPI_Get_version(&version[0], &version[1]);
  CHECK_INTS(version, MPI_VERSION, MPI_SUBVERSION);
  static char text[MPI_MAX_LIBRARY_VERSION_STRING];
  int length;
  MPI_Get_library_version(text, &length);
  CHECK(length > 0 && strlen(text) > 0);

  MPI_Info info;
  int keys;
  MPI_Info_create(&info);
  MPI_Info_set(info, "key", "value");
  MPI_Info_get_nkeys(info, &keys);
  CHECK_EQUAL(keys, 1);
  MPI_Info_free(&info);
}

static void check_environment(void) {
  char name[MPI_MAX_PROCESSOR_NAME];
  int length;
  MPI_Get_processor_name(name, &length);
  CHECK(length > 0 && length == (int)strlen(name));

  MPI_Comm parent;
  MPI_Comm_get_parent(&parent);
  CHECK(parent == MPI_COMM_NULL);

  MPI_Info copy;
  int keys[2];
  MPI_Info_create_env(0, NULL, &copy);
  MPI_Info_get_nkeys(copy, &keys[0]);
  MPI_Info_get_nkeys(MPI_INFO_ENV, &keys[1]);
  CHECK_EQUAL(keys[0], keys[1]);
  MPI_Info_free(&copy);

  const double start = MPI_Wtime();
  CHECK(MPI_Wtick() > 0 && MPI_Wtime() >= start);

  unsigned char* memory;
  MPI_Alloc_mem(mebibyte + 1, MPI_INFO_NULL, &memory);
  memory[mebibyte] = untouched_byte;
  write_pattern(memory, mebibyte, world_rank);
  MPI_Bcast(memory, mebibyte, MPI_BYTE, 0, MPI_COMM_WORLD);
  CHECK_MESSAGE(memory, mebibyte, 0);
  MPI_Free_mem(memory);
}

static int farewells[2];
static int farewell_count;

/// MPI_Finalize deletes the attributes of MPI_COMM_SELF, newest first, while MPI still works.
static int say_farewell(MPI_Comm comm, int key, void* value, void* state) {
  CHECK(comm == MPI_COMM_SELF && value == state);
  check_state(true, false);
  int ranks = 1;
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK_EQUAL(ranks, world_size);
  farewells[farewell_count++] = key;
  return MPI_SUCCESS;
}

/// The sender goes straight on to MPI_Finalize, which has to see the message out.
static void leave_a_buffered_message(void) {
  static unsigned char space[mebibyte + MPI_BSEND_OVERHEAD];
  unsigned char* data = new_buffer(mebibyte);
  if (world_rank == 0) {
    write_pattern(data, mebibyte, 7);
    MPI_Buffer_attach(space, sizeof space);
    MPI_Bsend(data, mebibyte, MPI_BYTE, world_size - 1, 0, MPI_COMM_WORLD);
  }
  if (world_rank == world_size - 1) {
    MPI_Recv(data, mebibyte, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_MESSAGE(data, mebibyte, 7);
  }
  free_buffer(data, mebibyte);
}

int main(int argc, char** argv) {
  CHECK_EQUAL(argc, 2);
  check_state(false, false);
  MPI_Init(NULL, NULL);
  check_state(true, false);
  world_rank = rank_in(MPI_COMM_WORLD);
  world_size = size_of(MPI_COMM_WORLD);
  CHECK_EQUAL(world_size, strtol(argv[1], NULL, 10));
  check_environment();

  int keys[2];
  for (int index = 0; index < 2; ++index) {
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_farewell, &keys[index], keys);
    MPI_Comm_set_attr(MPI_COMM_SELF, keys[index], keys);
  }
  leave_a_buffered_message();
  MPI_Finalize();
  CHECK_INTS(farewells, keys[1], keys[0]);
  check_state(true, true);
  return EXIT_SUCCESS;
}
