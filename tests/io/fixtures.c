#include "fixtures.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char* file_name(void) {
  static char name[64];
  if (name[0] == '\0') {
    int process = getpid();
    MPI_Bcast(&process, 1, MPI_INT, 0, MPI_COMM_WORLD);
    snprintf(name, sizeof name, "test-file-%d", process);
  }
  return name;
}

MPI_Info info_of(const char* const* hints) {
  MPI_Info info;
  MPI_Info_create(&info);
  for (; hints != NULL && *hints != NULL; hints += 2) MPI_Info_set(info, hints[0], hints[1]);
  return info;
}

MPI_File scratch_file(const char* const* hints) {
  const int mode = MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE;
  MPI_Info info = info_of(hints);
  MPI_File file;
  CHECK_EQUAL(MPI_File_open(MPI_COMM_WORLD, file_name(), mode, info, &file), MPI_SUCCESS);
  MPI_Info_free(&info);
  MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
  return file;
}

int scaled(int usual) { return getenv("IO_TESTS_BRIEF") != NULL ? usual / 10 : usual; }

void interleave(MPI_File file, int length, MPI_Datatype type, const char* representation) {
  MPI_Datatype tile;
  MPI_Type_create_subarray(1, (int[]){length * world_size}, &length, (int[]){length * world_rank},
                           MPI_ORDER_C, type, &tile);
  MPI_Type_commit(&tile);
  CHECK_EQUAL(MPI_File_set_view(file, 0, type, tile, representation, MPI_INFO_NULL), MPI_SUCCESS);
  MPI_Type_free(&tile);
}

long long read_plainly(void* to, size_t bytes) {
  MPI_Barrier(MPI_COMM_WORLD);
  const int descriptor = open(file_name(), O_RDONLY);
  CHECK(descriptor >= 0 && read(descriptor, to, bytes) >= 0);
  const long long size = lseek(descriptor, 0, SEEK_END);
  close(descriptor);
  MPI_Barrier(MPI_COMM_WORLD);
  return size;
}

MPI_Count count_in(const MPI_Status* status, MPI_Datatype type) {
  MPI_Count count;
  MPI_Get_elements_c(status, type, &count);
  return count;
}

MPI_Offset position_of(MPI_File file) {
  MPI_Offset position;
  MPI_File_get_position(file, &position);
  return position;
}

MPI_Offset size_of_file(MPI_File file) {
  MPI_Offset size;
  MPI_File_get_size(file, &size);
  return size;
}
