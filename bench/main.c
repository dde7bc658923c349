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
    [thread_counts] = {2, {1, 2}},
};

static const Case* const case_lists[] = {message_cases, datatype_cases,  collective_cases,
                                         pattern_cases, one_sided_cases, thread_cases,
                                         NULL};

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
  Sizes threads;
  int milliseconds;
  bool is_multiple;
  bool uses_alloc_mem;
  const char* spell_file;
  int case_count;
  Case cases[most_values];
} Options;

static void print_help(FILE* stream) {
  fputs(
      "usage: benchmark [--sizes 8,1000,64KiB] [--queues 10,300] [--threads 1,2]\n"
      "                 [--milliseconds 60] [--multiple] [--alloc-mem] [--spells FILE] [CASE...]\n"
      "       benchmark launch | spawn | idle-memory | --help\n\n"
      "Prints the case, the size, the figure and its unit. --sizes replaces the sweeps in bytes,\n"
      "--queues those in messages, --threads those in threads, and --milliseconds is the time for\n"
      "one figure. --multiple asks for MPI_THREAD_MULTIPLE, as does naming a case with threads,\n"
      "and --alloc-mem takes all buffers from MPI_Alloc_mem. With --spells, two ranks on one host\n"
      "write FILE to learn whether their cores share a cache, and a line ends in near or far.\n"
      "launch only starts and ends, to be timed from outside. idle-memory gives a rank's\n"
      "private memory, and spawn the time until one more process answers. patterns stands for the\n"
      "cases that are steps of applications.\n\n"
      "The cases, of which those without threads need two ranks or more, and run by default:\n\n",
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

/// Adds the case of that name, or with NULL all that the thread level allows. Returns whether there
/// was one.
static bool choose_cases(Options* options, const char* name) {
  const int before = options->case_count;
  for (const Case* const* list = case_lists; *list != NULL; ++list) {
    for (const Case* entry = *list; entry->name != NULL && options->case_count < most_values;
         ++entry) {
      const bool has_threads = entry->sweep == thread_counts;
      if (name == NULL ? has_threads && !options->is_multiple : strcmp(name, entry->name) != 0)
        continue;
      options->cases[options->case_count++] = *entry;
      options->is_multiple |= has_threads;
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
    bool good = true;
    if (strcmp(argument, "--sizes") == 0) {
      good = parse_sizes(*++arguments, 0, largest_size, &options->sizes);
    } else if (strcmp(argument, "--queues") == 0) {
      good = parse_sizes(*++arguments, 1, longest_queue, &options->queues);
    } else if (strcmp(argument, "--milliseconds") == 0) {
      Sizes given = {0};
      good = parse_sizes(*++arguments, 1, 60000, &given) && given.count == 1;
      options->milliseconds = given.values[0];
    } else if (strcmp(argument, "--threads") == 0) {
      good = parse_sizes(*++arguments, 1, most_threads, &options->threads);
    } else if (strcmp(argument, "--multiple") == 0) {
      options->is_multiple = true;
    } else if (strcmp(argument, "--alloc-mem") == 0) {
      options->uses_alloc_mem = true;
    } else if (strcmp(argument, "--spells") == 0) {
      options->spell_file = *++arguments;
      good = options->spell_file != NULL;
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

static bool is_queue(Sweep sweep) { return sweep == queue_lengths || sweep == long_queues; }

static void print_figures(const Case* chosen, int size, const double microseconds[spell_count]) {
  static const char* const endings[] = {
      [any_spell] = "", [near_spell] = "\tnear", [far_spell] = "\tfar"};
  const char* unit = is_queue(chosen->sweep) ? "deep" : "B";
  if (chosen->sweep == thread_counts) unit = size == 1 ? "thread" : "threads";
  for (int spell = 0; spell < spell_count; ++spell) {
    if (microseconds[spell] == 0) continue;
    printf("%s\t", chosen->name);
    if (chosen->sweep != no_size) printf("%d %s", size, unit);
    printf("\t%.5g\tus%s\n", microseconds[spell], endings[spell]);
  }
  fflush(stdout);
}

static void run_case(const Case* chosen, const Options* options, bool prints) {
  const Sizes* sizes = is_queue(chosen->sweep) ? &options->queues : &options->sizes;
  if (chosen->sweep == thread_counts) sizes = &options->threads;
  if (sizes->count == 0 || chosen->sweep == no_size) sizes = &default_sizes[chosen->sweep];
  const Method method = {options->milliseconds / 1e3, options->uses_alloc_mem};
  for (int index = 0; index < sizes->count; ++index) {
    const int size = sizes->values[index] / chosen->unit * chosen->unit;
    if (size == 0 && chosen->unit > 1) continue;
    double microseconds[spell_count];
    const bool fits = measure(chosen, size, method, microseconds);
    if (!prints) continue;
    if (fits) {
      print_figures(chosen, size, microseconds);
    } else {
      fprintf(stderr, "benchmark: %s at %d is left out, as its buffers would pass 256 MiB\n",
              chosen->name, size);
    }
  }
}

static bool has_enough_ranks(const Options* options, int ranks) {
  for (int index = 0; index < options->case_count; ++index) {
    if (ranks < 2 && options->cases[index].sweep != thread_counts) return false;
  }
  return true;
}

/// Returns the exit status. `wrong` is what `parse_options` returned.
static int run(int argc, char** argv, const Options* options, const char* wrong, bool prints,
               int ranks) {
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

  if (wrong == NULL && options->spell_file != NULL && ranks != 2) wrong = "--spells";
  if (wrong != NULL || !has_enough_ranks(options, ranks)) {
    if (prints && wrong != NULL)
      fprintf(stderr, "benchmark: %s is unknown or has a bad value\n", wrong);
    if (prints) print_help(stderr);
    return 2;
  }
  if (options->spell_file != NULL) watch_spells(options->spell_file);
  for (int index = 0; index < options->case_count; ++index)
    run_case(&options->cases[index], options, prints);
  return EXIT_SUCCESS;
}

int main(int argc, char** argv) {
  Options options = {.milliseconds = 60};
  const char* wrong = parse_options(argv + 1, &options);
  if (options.is_multiple) {
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    require(level == MPI_THREAD_MULTIPLE, "the library lacks MPI_THREAD_MULTIPLE");
  } else {
    MPI_Init(&argc, &argv);
  }
  int rank;
  int ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int status = run(argc, argv, &options, wrong, rank == 0, ranks);
  MPI_Finalize();
  return status;
}
