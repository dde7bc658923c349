// soak_program SEED STEPS ROUNDS DAWDLES
//
// Takes the same STEPS steps ROUNDS times. A rank dawdles in about DAWDLES steps of the whole job.
// An odd seed has threads. Each rank prints "process RANK PID" at the start, and "memory RANK
// RESIDENT ALLOCATED", in KiB, after each round. Rank 0 prints "step NUMBER" now and then, and
// "done".

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "buffers.h"

Random common;
Random own;
int first_tag;

typedef struct {
  const char* name;
  void (*take)(const Party*);
  int weight;
  enum { any_communicator, intracommunicator, threads, whole_world } needs;
} Kind;

static const Kind kinds[] = {
    {"messages", step_messages, 10, any_communicator},
    {"collectives", step_collectives, 14, any_communicator},
    {"funnel", step_funnel, 2, intracommunicator},
    {"shift", step_shift, 2, intracommunicator},
    {"interleaved", step_interleaved, 1, intracommunicator},
    {"persistent", step_persistent, 1, intracommunicator},
    {"partitioned", step_partitioned, 2, intracommunicator},
    {"window", step_window, 4, intracommunicator},
    {"threads", step_threads, 4, threads},
    {"communicator", step_communicator, 4, whole_world},
};

static struct {
  uint64_t seed;
  int steps;
  int rounds;
  int dawdles;
  bool threaded;
  Party world;
  int step;
  const char* step_name;
} job;

void fail(const char* file, int line, const char* condition) {
  fprintf(stderr, "soak: rank %d, step %d (%s): %s:%d: not true: %s\n", job.world.rank, job.step,
          job.step_name, file, line, condition);
  exit(EXIT_FAILURE);
}

static const Kind* choose_kind(void) {
  int total = 0;
  for (size_t index = 0; index < sizeof kinds / sizeof *kinds; index++) {
    total += kinds[index].weight;
  }
  const Kind* kind = kinds;
  for (int left = below(&common, total); left >= kind->weight; kind++) left -= kind->weight;
  return kind;
}

/// The plan differs from round to round, and leaves the steps as they are.
static void plan_step(int round, int step, int odds) {
  job.step = step;
  first_tag = step * tags_per_step;
  common.state = mix(job.seed, step);
  own.state = mix(common.state, job.world.rank + 1);
  Random plan = {mix(common.state, most_ranks + 1 + round)};
  const bool dawdling = below(&plan, odds) < job.dawdles;
  const int milliseconds = 300 + below(&plan, 1201);
  const bool here = below(&plan, job.world.size) == job.world.rank;
  plan_dawdling(dawdling && here ? milliseconds : 0, below(&plan, 4));
}

static void take_step(void) {
  const Kind* kind = choose_kind();
  const Party* party = kind->needs == whole_world ? &job.world : choose_party();
  if (party != NULL && party->inter && kind->needs != any_communicator) kind = &kinds[job.step % 2];
  if (kind->needs == threads && !job.threaded) kind = &kinds[0];
  job.step_name = kind->name;
  if (party != NULL) kind->take(party);
  sleep_for(take_dawdling());
}

static void print_memory(void) {
  malloc_trim(0);
  const struct mallinfo2 heap = mallinfo2();
  long resident = -1;
  char line[256];
  FILE* status = fopen("/proc/self/status", "r");
  REQUIRE(status != NULL);
  while (fgets(line, sizeof line, status) != NULL) sscanf(line, "VmRSS: %ld", &resident);
  fclose(status);
  REQUIRE(resident > 0);
  printf("memory %d %ld %zu\n", job.world.rank, resident, (heap.uordblks + heap.hblkhd) / 1024);
}

static void take_round(int round) {
  open_pool();
  for (int step = 0; step < job.steps; step++) {
    if (job.world.rank == 0 && step % 50 == 0) printf("step %d\n", step);
    plan_step(round, step, job.steps * job.rounds);
    take_step();
  }
  close_pool();
  // The next round uses the same tags.
  MPI_Barrier(MPI_COMM_WORLD);
  print_memory();
}

int main(int count, char** words) {
  if (count != 5) {
    fprintf(stderr, "usage: %s SEED STEPS ROUNDS DAWDLES\n", words[0]);
    return 2;
  }
  job.seed = strtoull(words[1], NULL, 10);
  job.steps = atoi(words[2]);
  job.rounds = atoi(words[3]);
  job.dawdles = atoi(words[4]);
  job.threaded = job.seed % 2 == 1;
  job.step_name = "start";

  const int required = job.threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int provided = 0;
  MPI_Init_thread(NULL, NULL, required, &provided);
  job.world.comm = MPI_COMM_WORLD;
  MPI_Comm_rank(MPI_COMM_WORLD, &job.world.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &job.world.size);
  job.world.peers = job.world.size;
  REQUIRE(provided >= required && job.world.size <= most_ranks);
  printf("process %d %d\n", job.world.rank, getpid());

  make_units();
  for (int round = 0; round < job.rounds; round++) take_round(round);
  free_units();

  plan_step(job.rounds, job.steps, 2 * job.dawdles + 1);
  job.step_name = "farewell";
  step_farewell(&job.world);
  MPI_Finalize();
  if (job.world.rank == 0) puts("done");
  return EXIT_SUCCESS;
}
