// Reads the command line, and prints one tab-separated line for each case and size.

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "benchmark.h"

enum { kibibyte = 1 << 10, mebibyte = 1 << 20, largest_size = 256 * mebibyte, most_values = 64 };
/// Every library allows tags up to this, and the matching cases use one for each message.
enum { longest_queue = 32767 };

typedef struct {
  int count;
  int values[most_values];
} Sizes;

static const Sizes default_sizes[] = {
    [no_size] = {1, {0}},
    [few_sizes] = {5, {8, 1000, 32 * kibibyte, 300000, 4 * mebibyte}},
    [all_sizes] = {14,
                   {0, 8, 64, 200, kibibyte, 3000, 8 * kibibyte, 24000, 64 * kibibyte, 300000,
                    mebibyte, 3000000, 4 * mebibyte, 16 * mebibyte}},
    [pattern_sizes] = {4, {256, 4000, 48000, 256 * kibibyte}},
    [short_sizes] = {2, {32, kibibyte}},
    [queue_lengths] = {3, {10, 300, 4000}},
    [long_queues] = {2, {8000, 32000}},
};

static const Case* const case_lists[] = {message_cases, datatype_cases,  collective_cases,
                                         pattern_cases, one_sided_cases, NULL};

/// What "patterns" stands for. Some of the cases have a wider sweep when they are named.
static const struct {
  const char* name;
  Sweep sweep;
} patterns[] = {
    {"halo", pattern_sizes},
    {"halo-persistent", pattern_sizes},
    {"shift", pattern_sizes},
    {"solver", short_sizes},
    {"burst", short_sizes},
    {"sparse", short_sizes},
    {"farm", short_sizes},
    {"gather", short_sizes},
    {"scatter", short_sizes},
    {"scan", short_sizes},
    {"allreduce-in-place", pattern_sizes},
    {"reduce-scatter", pattern_sizes},
    {"allgatherv", pattern_sizes},
    {"alltoallv", pattern_sizes},
    {"put-fence", pattern_sizes},
    {"get-flush", pattern_sizes},
    {"accumulate", pattern_sizes},
};

typedef struct {
  Sizes sizes;
  Sizes queues;
  int milliseconds;
  int case_count;
  Case cases[most_values];
} Options;

static void print_help(FILE* stream) {
  fputs(
      "usage: benchmark [--sizes 8,1000,64KiB] [--queues 10,300] [--milliseconds 60] [CASE...]\n"
      "       benchmark launch | spawn | idle-memory | --help\n\n"
      "Prints the case, the size, the figure and its unit. --sizes replaces the sweeps in bytes,\n"
      "--queues those in messages, and --milliseconds is the time for one figure.\n"
      "launch only starts and ends, to be timed from outside. idle-memory gives a rank's\n"
      "private memory, and spawn the time until one more process answers. patterns stands for the\n"
      "cases that are steps of applications.\n\n"
      "The cases, which need two ranks or more and by default all run:\n\n",
      stream);
  for (const Case* const* list = case_lists; *list != NULL; ++list) {
    for (const Case* entry = *list; entry->name != NULL; ++entry) {
      fprintf(stream, "  %-20s%s\n", entry->name, entry->description);
    }
  }
}

static bool skip_prefix(char** text, const char* prefix) {
  const bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
  if (found) *text += strlen(prefix);
  return found;
}

static bool parse_sizes(char* text, int lowest, int highest, Sizes* sizes) {
  sizes->count = 0;
  do {
    if (text == NULL || *text < '0' || *text > '9' || sizes->count == most_values) return false;
    const long number = strtol(text, &text, 10);
    const int unit = skip_prefix(&text, "KiB")   ? kibibyte
                     : skip_prefix(&text, "MiB") ? mebibyte
                                                 : 1;
    if (unit == 1) skip_prefix(&text, "B");
    if (number < lowest || number > highest / unit) return false;
    sizes->values[sizes->count++] = (int)number * unit;
  } while (skip_prefix(&text, ","));
  return *text == '\0';
}

/// Adds the case of that name, or with NULL all of them. Returns whether there was one.
static bool choose_cases(Options* options, const char* name) {
  const int before = options->case_count;
  for (const Case* const* list = case_lists; *list != NULL; ++list) {
    for (const Case* entry = *list; entry->name != NULL && options->case_count < most_values;
         ++entry) {
      if (name == NULL || strcmp(name, entry->name) == 0)
        options->cases[options->case_count++] = *entry;
    }
  }
  return options->case_count > before;
}

static bool choose_patterns(Options* options) {
  for (size_t index = 0; index < sizeof patterns / sizeof *patterns; ++index) {
    if (!choose_cases(options, patterns[index].name)) return false;
    options->cases[options->case_count - 1].sweep = patterns[index].sweep;
  }
  return true;
}

/// Returns the argument that is wrong, or NULL.
static const char* parse_options(char** arguments, Options* options) {
  for (; *arguments != NULL; ++arguments) {
    const char* argument = *arguments;
    bool good;
    if (strcmp(argument, "--sizes") == 0) {
      good = parse_sizes(*++arguments, 0, largest_size, &options->sizes);
    } else if (strcmp(argument, "--queues") == 0) {
      good = parse_sizes(*++arguments, 1, longest_queue, &options->queues);
    } else if (strcmp(argument, "--milliseconds") == 0) {
      Sizes given = {0};
      good = parse_sizes(*++arguments, 1, 60000, &given) && given.count == 1;
      options->milliseconds = given.values[0];
    } else if (strcmp(argument, "patterns") == 0) {
      good = choose_patterns(options);
    } else {
      good = choose_cases(options, argument);
    }
    if (!good) return argument;
  }
  if (options->case_count == 0) choose_cases(options, NULL);
  return NULL;
}

static void run_case(const Case* chosen, const Options* options, bool prints) {
  const bool is_queue = chosen->sweep == queue_lengths || chosen->sweep == long_queues;
  const Sizes* sizes = is_queue ? &options->queues : &options->sizes;
  if (sizes->count == 0 || chosen->sweep == no_size) sizes = &default_sizes[chosen->sweep];
  for (int index = 0; index < sizes->count; ++index) {
    const int size = sizes->values[index] / chosen->unit * chosen->unit;
    if (size == 0 && chosen->unit > 1) continue;
    const double microseconds = measure(chosen, size, options->milliseconds / 1e3);
    if (!prints) continue;
    if (microseconds < 0) {
      fprintf(stderr, "benchmark: %s at %d is left out, as its buffers would pass 256 MiB\n",
              chosen->name, size);
    } else if (chosen->sweep == no_size) {
      printf("%s\t\t%.5g\tus\n", chosen->name, microseconds);
    } else {
      printf("%s\t%d %s\t%.5g\tus\n", chosen->name, size, is_queue ? "deep" : "B", microseconds);
    }
    fflush(stdout);
  }
}

/// Returns the exit status.
static int run(int argc, char** argv, bool prints, int ranks) {
  const char* sole_argument = argc == 2 ? argv[1] : "";
  if (strcmp(sole_argument, "--help") == 0) {
    if (prints) print_help(stdout);
    return EXIT_SUCCESS;
  }
  if (strcmp(sole_argument, "launch") == 0) return MPI_Barrier(MPI_COMM_WORLD);
  if (strcmp(sole_argument, "spawned") == 0) {
    answer_parent();
    return EXIT_SUCCESS;
  }
  if (strcmp(sole_argument, "spawn") == 0) {
    const double milliseconds = time_spawn(argv[0]);
    if (prints) printf("spawn\t1 process\t%.4g\tms\n", milliseconds);
    return EXIT_SUCCESS;
  }
  if (strcmp(sole_argument, "idle-memory") == 0) {
    const double kibibytes = idle_memory();
    if (prints) printf("idle-memory\t%d ranks\t%.0f\tKiB\n", ranks, kibibytes);
    return EXIT_SUCCESS;
  }

  Options options = {.milliseconds = 60};
  const char* wrong = parse_options(argv + 1, &options);
  if (wrong != NULL || ranks < 2) {
    if (prints && wrong != NULL)
      fprintf(stderr, "benchmark: %s is unknown or has a bad value\n", wrong);
    if (prints) print_help(stderr);
    return 2;
  }
  for (int index = 0; index < options.case_count; ++index)
    run_case(&options.cases[index], &options, prints);
  return EXIT_SUCCESS;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  int ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int status = run(argc, argv, rank == 0, ranks);
  MPI_Finalize();
  return status;
}
