/* Aids for simulating a large job with `tutti sim`. They change no result of a real run, and they
 * need no library of their own, so the same binary serves both. */
#ifndef TUTTI_SIMULATION_H
#define TUTTI_SIMULATION_H

#include <dlfcn.h>
/* NOLINTBEGIN(modernize-deprecated-headers, readability-identifier-naming): this is C too. */
#include <stdlib.h>
#include <string.h>

/* The link to the simulator. Programs use the functions below it. */
struct tutti_simulator {
  void* (*allocate)(size_t bytes);
  void (*release)(void* block);
  void (*charge_flops)(double flops);
  void (*charge_seconds)(double seconds);
  double (*seconds_charged)(void);
};

static inline const struct tutti_simulator* tutti_find_simulator(void) {
  static const struct tutti_simulator* found;
  static int searched;
  if (!__atomic_load_n(&searched, __ATOMIC_ACQUIRE)) {
    const struct tutti_simulator* (*ask)(void);
    /* Null is RTLD_DEFAULT, which only _GNU_SOURCE declares. */
    void* symbol = dlsym(NULL, "tutti_simulation_aids_1");
    memcpy(&ask, &symbol, sizeof ask);
    __atomic_store_n(&found, symbol ? ask() : NULL, __ATOMIC_RELAXED);
    __atomic_store_n(&searched, 1, __ATOMIC_RELEASE);
  }
  return __atomic_load_n(&found, __ATOMIC_RELAXED);
}

static inline int tutti_is_simulated(void) { return tutti_find_simulator() != NULL; }

/* Like malloc. In a simulation all such blocks of all ranks lie on the same few pages, so they take
 * next to no memory and hold garbage. Use it for data that steers no branch and no index. */
static inline void* tutti_folded_malloc(size_t bytes) {
  return tutti_is_simulated() ? tutti_find_simulator()->allocate(bytes) : malloc(bytes);
}

static inline void tutti_folded_free(void* block) {
  if (tutti_is_simulated()) {
    tutti_find_simulator()->release(block);
  } else {
    free(block);
  }
}

/* In a simulation, computes for as long as one core of the rank's host takes for so many
 * operations. It counts under `--compute off` too. */
static inline void tutti_charge_flops(double flops) {
  if (tutti_is_simulated()) tutti_find_simulator()->charge_flops(flops);
}

/* Calls MPI_Pcontrol, if the program has it. */
static inline void tutti_set_region(int level) {
  static void* found;
  int (*control)(int, ...);
  void* symbol = __atomic_load_n(&found, __ATOMIC_RELAXED);
  if (!symbol) {
    symbol = dlsym(NULL, "MPI_Pcontrol");
    __atomic_store_n(&found, symbol, __ATOMIC_RELAXED);
  }
  memcpy(&control, &symbol, sizeof control);
  if (symbol) control(level);
}

/* Bracket the part of the program that is to be timed, in a real run or a simulated one, as
 * MPI_Pcontrol(1) and MPI_Pcontrol(0) do. It may be entered many times. */
static inline void tutti_region_begin(void) { tutti_set_region(1); }
static inline void tutti_region_end(void) { tutti_set_region(0); }

/* What one TUTTI_SAMPLE has seen. It starts as zeros. */
struct tutti_sample {
  int runs;
  double seconds;
};

/* Negative if the body is to be skipped, and otherwise the value for tutti_sample_end. */
static inline double tutti_sample_begin(const struct tutti_sample* sample, int runs) {
  const struct tutti_simulator* simulator = tutti_find_simulator();
  if (!simulator) return 0;
  if (sample->runs < runs || sample->runs == 0) return simulator->seconds_charged();
  simulator->charge_seconds(sample->seconds / sample->runs);
  return -1;
}

static inline double tutti_sample_end(struct tutti_sample* sample, double began) {
  if (tutti_is_simulated()) {
    sample->seconds += tutti_find_simulator()->seconds_charged() - began;
    ++sample->runs;
  }
  return -1;
}

/* In a simulation, a rank runs the statement that follows only the first `runs` times that it gets
 * here, and after that is charged their mean. The statement must not call MPI. It is the body of a
 * loop of its own, so `break` and `continue` leave only the statement.
 *
 *     for (int step = 0; step < steps; step++) {
 *       TUTTI_SAMPLE(3) { relax(grid); }
 *       exchange_halos(grid);
 *     }
 */
#define TUTTI_SAMPLE(runs)                                                            \
  for (struct tutti_sample* tutti_site = __extension__({                              \
         static struct tutti_sample tutti_state;                                      \
         &tutti_state;                                                                \
       });                                                                            \
       tutti_site; tutti_site = NULL)                                                 \
    for (double tutti_began = tutti_sample_begin(tutti_site, runs); tutti_began >= 0; \
         tutti_began = tutti_sample_end(tutti_site, tutti_began))

/* NOLINTEND(modernize-deprecated-headers, readability-identifier-naming) */
#endif
