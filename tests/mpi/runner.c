// The main function of a test program: reads the options and runs the cases.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"
#include "system_calls.h"

enum { max_cases = 64 };

typedef struct {
  const char* name;
  void (*body)(void);
  int ranks;
  int line;
  bool named;
} Case;

typedef enum { deny_never, deny_before_init, deny_after_init } Denial;

static Case cases[max_cases];
static int case_count;
static bool any_case_named;
static Denial single_copy_denial;

/// For AddressSanitizer. Its usual quarantine of 256 MiB would hide whether memory is bounded, and
/// makes every block cost fresh pages.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
const char* __asan_default_options(void) { return "quarantine_size_mb=4"; }

// Constructors run in no promised order, so the list is kept sorted by line.
void register_case(const char* name, void (*body)(void), int ranks, int line) {
  CHECK(case_count < max_cases);
  int place = case_count++;
  for (; place > 0 && cases[place - 1].line > line; --place) cases[place] = cases[place - 1];
  cases[place] = (Case){name, body, ranks, line, false};
}

static void read_argument(const char* argument) {
  if (strcmp(argument, "--threads=funneled") == 0) {
    requested_thread_level = MPI_THREAD_FUNNELED;
  } else if (strcmp(argument, "--threads=serialized") == 0) {
    requested_thread_level = MPI_THREAD_SERIALIZED;
  } else if (strcmp(argument, "--threads=multiple") == 0) {
    requested_thread_level = MPI_THREAD_MULTIPLE;
  } else if (strcmp(argument, "--deny-single-copy") == 0) {
    single_copy_denial = deny_before_init;
  } else if (strcmp(argument, "--deny-single-copy=late") == 0) {
    single_copy_denial = deny_after_init;
  } else {
    int index = 0;
    while (index < case_count && strcmp(argument, cases[index].name) != 0) ++index;
    if (index == case_count) FAIL("there is no case or option named %s", argument);
    cases[index].named = any_case_named = true;
  }
}

/// The barriers keep one case's wildcard receives away from the next one's messages.
static void run_case(const Case* test) {
  current_case = test->name;
  describe("%s", "");
  const double start = MPI_Wtime();
  test->body();
  MPI_Barrier(MPI_COMM_WORLD);
  int stray_message;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &stray_message, MPI_STATUS_IGNORE);
  CHECK(!stray_message);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 0) printf("ok %s (%.2f s)\n", test->name, MPI_Wtime() - start);
  fflush(stdout);
}

int main(int argc, char** argv) {
  for (int index = 1; index < argc; ++index) read_argument(argv[index]);
  if (single_copy_denial == deny_before_init) deny_single_copy();
  int provided;
  MPI_Init_thread(&argc, &argv, requested_thread_level, &provided);
  if (single_copy_denial == deny_after_init) deny_single_copy();

  world_rank = rank_in(MPI_COMM_WORLD);
  world_size = size_of(MPI_COMM_WORLD);
  next_rank = (world_rank + 1) % world_size;
  previous_rank = (world_rank + world_size - 1) % world_size;
  CHECK(provided >= requested_thread_level);
  CHECK(world_size <= max_ranks);

  int cases_run = 0;
  for (const Case* test = cases; test < cases + case_count; ++test) {
    if ((any_case_named && !test->named) || world_size < test->ranks) continue;
    run_case(test);
    ++cases_run;
  }
  CHECK(cases_run > 0);
  MPI_Finalize();
  return EXIT_SUCCESS;
}
