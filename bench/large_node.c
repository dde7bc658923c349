// The operations that large_node.py counts. Each runs in `counted`, where Callgrind looks for it.
// Rank 0 prints a line for each: its name, and the KiB that the average rank then has resident, in
// page tables, and of address space.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { repetitions = 3, stream_messages = 64, settling_probes = 5000 };
enum { short_bytes = 64, block_bytes = 1024 };
enum { resident, page_tables, address_space, figure_count };
// Twice the cache that the script has Callgrind simulate.
enum { evicting_bytes = 8 << 20 };

static int rank, size;
static char *sent, *received;
static int *counts, *offsets;

static void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }

static void allreduce(void) {
  double value = 1;
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (value != size) MPI_Abort(MPI_COMM_WORLD, 1);
}

static void alltoallv(void) {
  for (int other = 0; other < size; ++other) sent[offsets[other]] = (char)(rank + other);
  MPI_Alltoallv(sent, counts, offsets, MPI_BYTE, received, counts, offsets, MPI_BYTE,
                MPI_COMM_WORLD);
  for (int other = 0; other < size; ++other) {
    if (received[offsets[other]] != (char)(rank + other)) MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

static void alltoall(void) {
  for (int other = 0; other < size; ++other) sent[other * short_bytes] = (char)(rank + other);
  MPI_Alltoall(sent, short_bytes, MPI_BYTE, received, short_bytes, MPI_BYTE, MPI_COMM_WORLD);
  for (int other = 0; other < size; ++other) {
    if (received[other * short_bytes] != (char)(rank + other)) MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

static void probe(void) {
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  if (found) MPI_Abort(MPI_COMM_WORLD, 1);
}

// Every other rank sends so many messages to rank 0, and falls silent.
static void speak(int messages) {
  for (int count = 0; rank > 0 && count < messages; ++count) {
    MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  }
  for (int count = 0; rank == 0 && count < messages * (size - 1); ++count) {
    MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  for (int count = 0; rank == 0 && count < settling_probes; ++count) probe();
}
static void speak_once(void) { speak(1); }
static void speak_at_length(void) { speak(stream_messages); }

static const struct {
  const char* name;
  void (*prepare)(void);
  void (*run)(void);
} cases[] = {
    {"barrier", barrier, barrier},
    {"allreduce of 8 B", allreduce, allreduce},
    {"failed probe, after a message from each", speak_once, probe},
    {"alltoall of 64 B blocks", alltoall, alltoall},
    {"alltoallv of 1 KiB blocks", alltoallv, alltoallv},
    {"failed probe, after 64 messages from each", speak_at_length, probe},
};
enum { case_count = sizeof cases / sizeof *cases };

__attribute__((noinline)) void counted(void (*run)(void)) {
  run();
  __asm__ volatile("");  // No tail call.
}

// The pages are only read, so they are all the kernel's page of zeros.
static void empty_cache(const volatile char* zeros) {
  for (int at = 0; at < evicting_bytes; at += 64) (void)zeros[at];
}

static long kibibytes(const char* path, const char* format) {
  long value = 0;
  char line[256];
  FILE* file = fopen(path, "r");
  if (file == NULL) MPI_Abort(MPI_COMM_WORLD, 1);
  while (fgets(line, sizeof line, file) != NULL && sscanf(line, format, &value) != 1) {
  }
  (void)fclose(file);
  return value;
}

// With an argument, rank 0 is under Callgrind.
int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  char* zeros = argc > 1 ? calloc(evicting_bytes, 1) : NULL;
  sent = calloc((size_t)size, block_bytes);
  received = calloc((size_t)size, block_bytes);
  counts = calloc((size_t)size, sizeof *counts);
  offsets = calloc((size_t)size, sizeof *offsets);
  for (int other = 0; other < size; ++other) {
    counts[other] = block_bytes;
    offsets[other] = other * block_bytes;
  }
  long figures[case_count][figure_count];
  for (int index = 0; index < case_count; ++index) {
    cases[index].prepare();
    for (int repetition = 0; repetition < repetitions; ++repetition) {
      if (zeros != NULL) {
        // It comes last, so that it counts its work and not its waiting.
        usleep(200 * (unsigned)size);
        empty_cache(zeros);
      }
      counted(cases[index].run);
    }
    barrier();
    // Each shared page is divided among the ranks that map it.
    figures[index][resident] = kibibytes("/proc/self/smaps_rollup", "Pss: %ld");
    figures[index][page_tables] = kibibytes("/proc/self/status", "VmPTE: %ld");
    figures[index][address_space] = kibibytes("/proc/self/status", "VmSize: %ld");
    barrier();
  }
  MPI_Allreduce(MPI_IN_PLACE, figures, case_count * figure_count, MPI_LONG, MPI_SUM,
                MPI_COMM_WORLD);
  for (int index = 0; rank == 0 && index < case_count; ++index) {
    printf("%s\t%ld\t%ld\t%ld\n", cases[index].name, figures[index][resident] / size,
           figures[index][page_tables] / size, figures[index][address_space] / size);
  }
  free(zeros);
  free(sent);
  free(received);
  free(counts);
  free(offsets);
  MPI_Finalize();
}
