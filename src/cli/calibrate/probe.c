// What `tutti calibrate` runs on two ranks. It times messages of all sizes in several passes, and
// says what else happened meanwhile. Rank 0 prints these lines, which readings.hpp explains:
//
//     host CORES NAME
//     batch BYTES IS_EAGER ONE_WAY EXCHANGE SEND ISEND RECEIVE PREEMPTED SHARES_CORE
//     pass FLOPS STOLEN

#define _GNU_SOURCE
#include <math.h>
#include <mpi.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { largest = 16 << 20, usual_eager_limit = 64 << 10, most_sizes = 64, passes = 5 };
enum { overhead_samples = 15, data_tag = 0, signal_tag = 1 };
static const double seconds_per_loop = 1e-3;
/// Stands for each preemption, where the kernel does not say how long they took.
static const double time_slice = 1e-3;

static int rank;
static bool shares_kernel;
static char out[largest];
static char in[largest];

static int compare(const void* first, const void* second) {
  const double difference = *(const double*)first - *(const double*)second;
  return (difference > 0) - (difference < 0);
}

/// The mean of the middle half, which is finer than the clock's ticks.
static double typical(double* values) {
  qsort(values, overhead_samples, sizeof *values, compare);
  const int outer = overhead_samples / 4;
  double sum = 0;
  for (int index = outer; index < overhead_samples - outer; index++) sum += values[index];
  return sum / (overhead_samples - 2 * outer);
}

/// The first line of a file, or nothing. It lasts until the next call.
static const char* first_line(const char* path) {
  static char line[256];
  FILE* file = fopen(path, "re");
  if (file == NULL || fgets(line, sizeof line, file) == NULL) line[0] = '\0';
  if (file != NULL) fclose(file);
  return line;
}

/// The number in this place of a line, counted from 0, or -1.
static double field(const char* line, int place) {
  for (; place > 0; place--) {
    line += strcspn(line, " ");
    line += strspn(line, " ");
  }
  return *line == '\0' ? -1 : strtod(line, NULL);
}

/// For which this thread has been ready to run, and has had no core.
static double preempted_seconds(void) {
  const char* line = first_line("/proc/thread-self/schedstat");
  if (field(line, 2) > 0) return field(line, 1) * 1e-9;
  struct rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return (double)usage.ru_nivcsw * time_slice;
}

/// That a hypervisor has given to others, for a mean CPU of this host.
static double stolen_seconds(void) {
  return field(first_line("/proc/stat"), 8) / (double)sysconf(_SC_CLK_TCK) /
         (double)sysconf(_SC_NPROCESSORS_ONLN);
}

/// The first hardware thread of the core that `cpu` is one of, or -1 if it is not online.
static int core_of(int cpu) {
  char path[96];
  snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
  return (int)field(first_line(path), 0);
}

/// All of the host's, whichever this job may use.
static int count_cores(void) {
  int cores = 0;
  for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) cores += core_of(cpu) == cpu;
  return cores > 0 ? cores : (int)sysconf(_SC_NPROCESSORS_ONLN);
}

/// Two hosts by name may be one machine.
static bool find_shared_kernel(void) {
  char own[64] = {0};
  char other[64];
  snprintf(own, sizeof own, "%.60s", first_line("/proc/sys/kernel/random/boot_id"));
  MPI_Sendrecv(own, sizeof own, MPI_CHAR, 1 - rank, signal_tag, other, sizeof other, MPI_CHAR,
               1 - rank, signal_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return own[0] != '\0' && strcmp(own, other) == 0;
}

static bool shares_core(void) {
  const int cpu = sched_getcpu();
  const int core = core_of(cpu) >= 0 ? core_of(cpu) : cpu;
  int other = -1;
  MPI_Sendrecv(&core, 1, MPI_INT, 1 - rank, signal_tag, &other, 1, MPI_INT, 1 - rank, signal_tag,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return shares_kernel && core >= 0 && core == other;
}

/// Two ranks that wake each other can stay on one core while another is idle.
static void move_to_other_core(void) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  const int core = core_of(sched_getcpu());
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    if (CPU_ISSET(cpu, &others) && core_of(cpu) == core) CPU_CLR(cpu, &others);
  }
  if (sched_setaffinity(0, sizeof others, &others) == 0)
    sched_setaffinity(0, sizeof allowed, &allowed);
}

static double larger_of_both(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

static void signal_peer(void) { MPI_Send(out, 0, MPI_BYTE, 1 - rank, signal_tag, MPI_COMM_WORLD); }

static void receive(int bytes, int tag) {
  MPI_Recv(in, bytes, MPI_BYTE, 1 - rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static double time_one_way(int bytes, int rounds) {
  double start = 0;
  for (int round = -1; round < rounds; round++) {
    if (round == 0) start = MPI_Wtime();
    if (rank == 0) MPI_Send(out, bytes, MPI_BYTE, 1, data_tag, MPI_COMM_WORLD);
    receive(bytes, data_tag);
    if (rank == 1) MPI_Send(in, bytes, MPI_BYTE, 0, data_tag, MPI_COMM_WORLD);
  }
  return (MPI_Wtime() - start) / (2.0 * rounds);
}

/// Each sends on what it has just received, as a program sends what it has just written.
static double time_exchange(int bytes, int rounds) {
  double start = 0;
  for (int round = -1; round < rounds; round++) {
    if (round == 0) start = MPI_Wtime();
    const bool is_even = round % 2 == 0;
    MPI_Request requests[2];
    MPI_Irecv(is_even ? in : out, bytes, MPI_BYTE, 1 - rank, data_tag, MPI_COMM_WORLD,
              &requests[0]);
    MPI_Isend(is_even ? out : in, bytes, MPI_BYTE, 1 - rank, data_tag, MPI_COMM_WORLD,
              &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  return (MPI_Wtime() - start) / rounds;
}

/// Whether a send ends before its receive is posted.
static bool is_eager(int bytes) {
  int has_ended = 0;
  if (rank == 0) {
    MPI_Request request;
    MPI_Isend(out, bytes, MPI_BYTE, 1, data_tag, MPI_COMM_WORLD, &request);
    signal_peer();
    receive(0, signal_tag);
    MPI_Test(&request, &has_ended, MPI_STATUS_IGNORE);
    signal_peer();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    receive(0, signal_tag);
    signal_peer();
    receive(0, signal_tag);
    receive(bytes, data_tag);
  }
  return larger_of_both(has_ended) > 0;
}

/// On rank 0 the time inside a send, and on rank 1 that inside the receive of a message that is
/// already there.
static double time_overhead(int bytes, bool blocks, double one_way) {
  double times[overhead_samples];
  for (int sample = 0; sample < overhead_samples; sample++) {
    if (rank == 0) {
      receive(0, signal_tag);
    } else {
      signal_peer();
      for (const double arrival = MPI_Wtime() + 3 * one_way + 1e-6; MPI_Wtime() < arrival;)
        continue;
    }
    const double before = MPI_Wtime();
    const double start = MPI_Wtime();
    if (rank == 1) {
      receive(bytes, data_tag);
    } else if (blocks) {
      MPI_Send(out, bytes, MPI_BYTE, 1, data_tag, MPI_COMM_WORLD);
    } else {
      MPI_Request request;
      MPI_Isend(out, bytes, MPI_BYTE, 1, data_tag, MPI_COMM_WORLD, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    times[sample] = MPI_Wtime() - start - (start - before);
  }
  return fmax(typical(times), 0);
}

/// Of an axpy in the cache, as plain code reaches it.
static double flops_per_second(void) {
  enum { length = 1024, repeats = 2000 };
  static double x[length];
  static double y[length];
  static volatile double scale = 1;
  const double start = MPI_Wtime();
  for (int repeat = 0; repeat < repeats; repeat++) {
    const double factor = scale;
    for (int index = 0; index < length; index++) y[index] += factor * x[index];
    x[repeat % length] = scale = 1 + 0 * y[repeat % length];
  }
  return 2.0 * length * repeats / (MPI_Wtime() - start);
}

/// Returns the seconds that the worse rank was preempted for.
static double time_batch(int bytes) {
  if (shares_core() && rank == 1) move_to_other_core();
  const bool eager = is_eager(bytes);
  bool shared = shares_core();
  const double preempted_before = preempted_seconds();
  const double start = MPI_Wtime();
  const double guess = larger_of_both(time_one_way(bytes, bytes <= usual_eager_limit ? 8 : 1));
  const int rounds = 1 + (int)(seconds_per_loop / 2 / fmax(guess, 1e-8));
  const double one_way = rounds > 1 ? time_one_way(bytes, rounds) : guess;
  const double exchange = time_exchange(bytes, rounds + 1);
  const double send = eager ? time_overhead(bytes, true, one_way) : 0;
  const double isend = eager ? time_overhead(bytes, false, one_way) : 0;
  double receiving = send;
  MPI_Bcast(&receiving, 1, MPI_DOUBLE, 1, MPI_COMM_WORLD);
  const double seconds = MPI_Wtime() - start;
  const double preempted = larger_of_both(preempted_seconds() - preempted_before);
  shared |= shares_core();
  if (rank == 0) {
    printf("batch %d %d %.6e %.6e %.6e %.6e %.6e %.4f %d\n", bytes, eager, one_way, exchange, send,
           isend, receiving, preempted / seconds, shared);
  }
  return preempted;
}

static int list_sizes(int* sizes) {
  int count = 0;
  sizes[count++] = 0;
  for (int power = 32; power <= largest; power *= 2) {
    sizes[count++] = power;
    if (power == usual_eager_limit) sizes[count++] = power + 1;
    if (power < largest) sizes[count++] = power + power / 2;
  }
  return count;
}

int main(int count, char** words) {
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  // Lines that went out one by one would wake the launcher, which would take a rank's core.
  static char lines[1 << 16];
  setvbuf(stdout, lines, _IOFBF, sizeof lines);
  memset(out, 1, largest);
  memset(in, 1, largest);
  shares_kernel = find_shared_kernel();
  char name[MPI_MAX_PROCESSOR_NAME];
  MPI_Get_processor_name(name, &(int){0});
  if (rank == 0) printf("host %d %s\n", count_cores(), name);

  int sizes[most_sizes];
  const int size_count = list_sizes(sizes);
  const double first_start = MPI_Wtime();
  double preempted = 0;
  bool is_hopeless = false;
  // Each pass covers all sizes, so that a burst of noise spoils none of the medians.
  for (int pass = 0; pass < passes && !is_hopeless; pass++) {
    const double start = MPI_Wtime();
    const double stolen_before = stolen_seconds();
    for (int index = 0; index < size_count && !is_hopeless; index++) {
      preempted += time_batch(sizes[index]);
      // On a busy machine, each message may wait for a time slice.
      is_hopeless = preempted > 0.5 + larger_of_both(MPI_Wtime() - first_start) / 5;
    }
    const double flops = flops_per_second();
    const double stolen =
        larger_of_both((stolen_seconds() - stolen_before) / (MPI_Wtime() - start));
    if (rank == 0) printf("pass %.3e %.4f\n", flops, stolen);
  }
  MPI_Finalize();
  return 0;
}
