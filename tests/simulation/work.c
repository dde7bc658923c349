// Work outside the thread that initialised MPI, and outside the program's main line.

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <tutti/simulation.h>
#include <unistd.h>

#include "scenes.h"

static void* charge_seconds(void* seconds) {
  tutti_charge_flops(1e9 * *(double*)seconds);
  return NULL;
}

/// A second alone, and then three threads of 1, 2 and 3 s.
SCENE(uneven_threads) {
  static double seconds[] = {1, 2, 3};
  pthread_t threads[3];
  charge_seconds(&seconds[0]);
  for (int index = 0; index < 3; index++)
    pthread_create(&threads[index], NULL, charge_seconds, &seconds[index]);
  for (int index = 0; index < 3; index++) pthread_join(threads[index], NULL);
  if (rank == 0) report("wtime", MPI_Wtime());
}

static void* work(void* unused) {
  for (volatile long step = 0; step < 30000000; step = step + 1) {
  }
  return unused;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is MPI's.
static void work_as_operation(void* in, void* inout, int* count, MPI_Datatype* type) {
  (void)in, (void)inout, (void)count, (void)type;
  work(NULL);
}

static int work_as_callback(MPI_Comm comm, int key, void* value, void* state) {
  (void)comm, (void)key, (void)value;
  work(state);
  return MPI_SUCCESS;
}

/// Needs two ranks, one of which runs the operation at least.
SCENE(hidden_work) {
  double start = MPI_Wtime();
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  pthread_join(thread, NULL);
  if (rank == 0) report("thread", MPI_Wtime() - start);

  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, work_as_callback, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  start = MPI_Wtime();
  MPI_Comm_delete_attr(MPI_COMM_SELF, key);
  if (rank == 0) report("callback", MPI_Wtime() - start);

  MPI_Op operation;
  MPI_Op_create(work_as_operation, 1, &operation);
  start = MPI_Wtime();
  MPI_Allreduce(MPI_IN_PLACE, &key, 1, MPI_INT, operation, MPI_COMM_WORLD);
  if (rank == 0) report("operation", MPI_Wtime() - start);
  MPI_Op_free(&operation);
}

/// Rank r computes for r + 1 s and sleeps for 1 s in a region, and leaves a second region open.
SCENE(regions) {
  sleep(100);
  MPI_Pcontrol(0);
  MPI_Pcontrol(1);
  tutti_charge_flops(1e9 * (rank + 1));
  MPI_Pcontrol(1);
  MPI_Pcontrol(0);
  tutti_charge_flops(1e11);
  MPI_Pcontrol(1);
  sleep(1);
}

SCENE(files) {
  enum { bytes = 1 << 20 };
  char* data = calloc(1, bytes);
  MPI_File file;
  MPI_File_open(MPI_COMM_SELF, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  for (int block = 0; block < 4; block++)
    MPI_File_write(file, data, bytes, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  sleep((unsigned)number);
  free(data);
}

SCENE(own_files) {
  enum { bytes = 1 << 20 };
  char* data = calloc(1, bytes);
  const int file = open("data", O_CREAT | O_WRONLY | O_CLOEXEC, 0600);
  for (int block = 0; block < 400 && pwrite(file, data, bytes, 0) == bytes; block++) {
  }
  close(file);
  free(data);
}

SCENE(both_streams) {
  for (int line = 0; line < 3; line++) {
    printf("out %d %d\n", rank, line);
    fprintf(stderr, "err %d %d\n", rank, line);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}
