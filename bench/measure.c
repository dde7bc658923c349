// Timing, memory figures, and the checks on what arrives.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "benchmark.h"

enum { most_batches = 9, fewest_batches = 3, page = 4096, largest_buffer = 1 << 28 };

void require(int condition, const char* complaint) {
  if (condition) return;
  fprintf(stderr, "benchmark: %s\n", complaint);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

void write_bytes(unsigned char* data, size_t size, int stamp) { memset(data, stamp, size); }

void check_bytes(const unsigned char* data, size_t size, int stamp) {
  // Data that equal themselves shifted by one are all the same, and memcmp reads at full speed.
  require(size == 0 || (data[0] == (unsigned char)stamp && memcmp(data, data + 1, size - 1) == 0),
          "wrong bytes arrived");
}

static int ascending(const void* first, const void* second) {
  const double difference = *(const double*)first - *(const double*)second;
  return (difference > 0) - (difference < 0);
}

static double median(double* values, int count) {
  qsort(values, count, sizeof(double), ascending);
  return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/// All ranks get the same answer, so they take the same decisions from it.
static double time_batch(const Case* chosen, Trial* trial, long steps) {
  static int stamp;
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (long step = 0; step < steps; ++step) {
    stamp = stamp % 100 + 1;
    chosen->step(trial, stamp);
  }
  double seconds = MPI_Wtime() - start;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

/// It takes two long batches in a row to settle the number, as one may only have lost its core.
static long steps_per_batch(const Case* chosen, Trial* trial, double target) {
  long steps = 1;
  for (int long_batches = 0; long_batches < 2;) {
    const double seconds = time_batch(chosen, trial, steps);
    if (seconds >= target / 2) {
      ++long_batches;
    } else {
      long_batches = 0;
      steps *= seconds < target / 16 ? 8 : 2;
    }
  }
  return steps;
}

/// Finding the number of steps is also the warm-up, which pays for page faults and connections.
/// A batch in which the spell changes is dropped.
static void time_steps(const Case* chosen, Trial* trial, double budget,
                       double seconds[spell_count]) {
  const long steps = steps_per_batch(chosen, trial, budget / most_batches);
  double times[spell_count][most_batches];
  int kept[spell_count] = {0};
  double spent = 0;
  Spell before = current_spell();
  for (int batch = 0; batch < fewest_batches || (batch < most_batches && spent < budget); ++batch) {
    const double time = time_batch(chosen, trial, steps);
    const Spell after = current_spell();
    if (after == before) times[after][kept[after]++] = time;
    before = after;
    spent += time;
  }
  for (int spell = 0; spell < spell_count; ++spell)
    seconds[spell] = kept[spell] > 0 ? median(times[spell], kept[spell]) / (double)steps : 0;
}

static unsigned char* new_buffer(size_t bytes) {
  unsigned char* buffer = aligned_alloc(page, (bytes / page + 1) * page);
  require(buffer != NULL, "out of memory");
  return buffer;
}

static unsigned char* new_message_buffer(size_t bytes, Method method) {
  if (!method.uses_alloc_mem) return new_buffer(bytes);
  unsigned char* buffer;
  MPI_Alloc_mem((MPI_Aint)bytes + 1, MPI_INFO_NULL, &buffer);
  return buffer;
}

static void free_message_buffer(unsigned char* buffer, Method method) {
  if (method.uses_alloc_mem) {
    MPI_Free_mem(buffer);
  } else {
    free(buffer);
  }
}

static void release(Trial* trial, Method method) {
  free(trial->offsets);
  for (int index = 0; index < trial->comm_count; ++index) MPI_Comm_free(&trial->comms[index]);
  if (trial->type != MPI_DATATYPE_NULL) MPI_Type_free(&trial->type);
  for (int index = 0; index < trial->persistent_count; ++index)
    MPI_Request_free(&trial->persistent[index]);
  if (trial->is_window_locked) MPI_Win_unlock_all(trial->window);
  if (trial->window != MPI_WIN_NULL) MPI_Win_free(&trial->window);
  free_message_buffer(trial->out, method);
  free_message_buffer(trial->in, method);
}

bool measure(const Case* chosen, int size, Method method, double microseconds[spell_count]) {
  Trial trial = {.size = size, .type = MPI_DATATYPE_NULL, .window = MPI_WIN_NULL};
  MPI_Comm_rank(MPI_COMM_WORLD, &trial.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &trial.ranks);
  trial.partner = (trial.rank ^ 1) < trial.ranks ? trial.rank ^ 1 : MPI_PROC_NULL;
  trial.next = (trial.rank + 1) % trial.ranks;
  trial.previous = (trial.rank + trial.ranks - 1) % trial.ranks;
  const size_t bytes = (size_t)size * (chosen->copies == per_rank ? trial.ranks : chosen->copies);
  if (bytes > largest_buffer) return false;
  trial.out = new_message_buffer(bytes, method);
  trial.in = new_message_buffer(bytes, method);
  if (chosen->prepare != NULL) chosen->prepare(&trial);

  double seconds[spell_count];
  time_steps(chosen, &trial, method.seconds, seconds);

  if (trial.check_at_end != NULL) trial.check_at_end(&trial);
  release(&trial, method);
  const int operations = chosen->operations == per_size ? size : chosen->operations;
  for (int spell = 0; spell < spell_count; ++spell)
    microseconds[spell] = 1e6 * seconds[spell] / operations;
  return true;
}

double time_spawn(const char* program) {
  char argument[] = "spawned";
  char* arguments[] = {argument, NULL};
  MPI_Comm child;
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  MPI_Comm_spawn(program, arguments, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &child,
                 MPI_ERRCODES_IGNORE);
  MPI_Barrier(child);
  const double seconds = MPI_Wtime() - start;
  MPI_Comm_disconnect(&child);
  return 1e3 * seconds;
}

void answer_parent(void) {
  MPI_Comm parent;
  MPI_Comm_get_parent(&parent);
  require(parent != MPI_COMM_NULL, "this process was not spawned");
  MPI_Barrier(parent);
  MPI_Comm_disconnect(&parent);
}

static double private_kibibytes(void) {
  FILE* file = fopen("/proc/self/smaps_rollup", "r");
  require(file != NULL, "cannot read /proc/self/smaps_rollup");
  double total = 0;
  char line[256];
  while (fgets(line, sizeof line, file) != NULL) {
    if (strncmp(line, "Private_", strlen("Private_")) == 0)
      total += strtod(strchr(line, ':') + 1, NULL);
  }
  fclose(file);
  return total;
}

double idle_memory(void) {
  int ranks = 1;
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  const double mine = private_kibibytes();
  MPI_Barrier(MPI_COMM_WORLD);
  double* all = (double*)new_buffer(ranks * sizeof(double));
  MPI_Allgather(&mine, 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, MPI_COMM_WORLD);
  const double result = median(all, ranks);
  free(all);
  return result;
}
