// Times collectives on a simulated machine, for algorithms.py. Each argument is a case such as
// allreduce:1024, and rank 0 prints a line for each with its seconds.
//
// A simulator's ranks have one clock. So they can all sleep until a case starts, and no barrier has
// to run between two cases, whose own algorithm would favour some ranks.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const double seconds_per_case = 10;

/// `count` is that of one rank's block, or of the whole vector for bcast, reduce, allreduce and
/// scan.
typedef struct {
  char family[32];
  int count;
} Case;

static void stop(const char* reason, const char* subject) {
  fprintf(stderr, "algorithms: %s: %s\n", reason, subject);
  MPI_Abort(MPI_COMM_WORLD, 1);
  exit(1);
}

static double* zeros(size_t count) {
  double* values = calloc(count + 1, sizeof(double));
  if (values == NULL) stop("out of memory", "lower the sizes");
  return values;
}

static Case parse_case(const char* text) {
  Case parsed = {"", 0};
  int bytes = 0;
  if (sscanf(text, "%31[a-z_]:%d", parsed.family, &bytes) != 2 || bytes < 0) {
    stop("this is no case like allreduce:1024", text);
  }
  parsed.count = bytes / (int)sizeof(double);
  return parsed;
}

static int is(const Case* one, const char* family) { return strcmp(one->family, family) == 0; }

static size_t longest_buffer(const Case* one, int rank, int ranks) {
  const int has_blocks = is(one, "allgather") || is(one, "alltoall") || is(one, "reduce_scatter") ||
                         (rank == 0 && (is(one, "gather") || is(one, "scatter")));
  return (size_t)one->count * (size_t)(has_blocks ? ranks : 1);
}

static int call(const Case* one, double* in, double* out) {
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Datatype type = MPI_DOUBLE;
  const int count = one->count;
  if (is(one, "barrier")) return MPI_Barrier(world);
  if (is(one, "bcast")) return MPI_Bcast(out, count, type, 0, world);
  if (is(one, "gather")) return MPI_Gather(in, count, type, out, count, type, 0, world);
  if (is(one, "scatter")) return MPI_Scatter(in, count, type, out, count, type, 0, world);
  if (is(one, "allgather")) return MPI_Allgather(in, count, type, out, count, type, world);
  if (is(one, "alltoall")) return MPI_Alltoall(in, count, type, out, count, type, world);
  if (is(one, "reduce")) return MPI_Reduce(in, out, count, type, MPI_SUM, 0, world);
  if (is(one, "allreduce")) return MPI_Allreduce(in, out, count, type, MPI_SUM, world);
  if (is(one, "reduce_scatter")) {
    return MPI_Reduce_scatter_block(in, out, count, type, MPI_SUM, world);
  }
  if (is(one, "scan")) return MPI_Scan(in, out, count, type, MPI_SUM, world);
  stop("there is no such collective", one->family);
  return MPI_ERR_ARG;
}

static void sleep_until(double moment) {
  const double seconds = moment - MPI_Wtime();
  if (seconds < 0) stop("a case took too long", "lower the sizes");
  struct timespec span = {(time_t)seconds, 0};
  span.tv_nsec = (long)((seconds - (double)span.tv_sec) * 1e9);
  nanosleep(&span, NULL);
}

static void print_longest(const double* own_times, int cases, int rank, int ranks) {
  double* times = zeros(rank == 0 ? (size_t)ranks * (size_t)cases : 0);
  MPI_Gather(own_times, cases, MPI_DOUBLE, times, cases, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  for (int index = 0; rank == 0 && index < cases; ++index) {
    double longest = 0;
    for (int other = 0; other < ranks; ++other) {
      const double seconds = times[(size_t)other * (size_t)cases + (size_t)index];
      if (seconds > longest) longest = seconds;
    }
    printf("%.9f\n", longest);
  }
  free(times);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int cases = argc - 1;
  size_t room = 1;
  for (int index = 0; index < cases; ++index) {
    const Case one = parse_case(argv[index + 1]);
    if (longest_buffer(&one, rank, ranks) > room) room = longest_buffer(&one, rank, ranks);
  }
  double* in = zeros(room);
  double* out = zeros(room);
  double* times = zeros((size_t)cases);

  // A library may find out which ranks share a host in its first collective.
  MPI_Bcast(out, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  for (int index = 0; index < cases; ++index) {
    const Case one = parse_case(argv[index + 1]);
    const double start = (index + 1) * seconds_per_case;
    sleep_until(start);
    call(&one, in, out);
    times[index] = MPI_Wtime() - start;
  }
  sleep_until((cases + 1) * seconds_per_case);
  print_longest(times, cases, rank, ranks);

  free(times);
  free(out);
  free(in);
  MPI_Finalize();
  return 0;
}
