// What the cases of the benchmark share. It uses nothing but MPI, so it builds against any library.
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

enum { most_persistent = 12, most_threads = 8 };

/// One case at one size.
typedef struct Trial {
  int size;  ///< Bytes, or for the cases with a queue its length.
  int rank;
  int ranks;
  int partner;  ///< Ranks pair up, and an odd one out has MPI_PROC_NULL.
  int next;     ///< On a ring, like `previous`.
  int previous;
  unsigned char* out;
  unsigned char* in;
  /// Made by a case's `prepare`, and freed for it.
  MPI_Datatype type;
  MPI_Aint* offsets;
  MPI_Comm comms[most_threads];
  int comm_count;
  MPI_Request persistent[most_persistent];
  int persistent_count;
  MPI_Win window;
  bool is_window_locked;
  /// For a case whose steps cannot see their own results. They keep `total` for it.
  void (*check_at_end)(struct Trial* trial);
  double total;
} Trial;

static inline unsigned char* block_out(const Trial* trial, int block) {
  return trial->out + (size_t)block * trial->size;
}

static inline unsigned char* block_in(const Trial* trial, int block) {
  return trial->in + (size_t)block * trial->size;
}

typedef enum {
  no_size,        ///< The case is run once.
  few_sizes,      ///< 8 B to 4 MiB, in five steps.
  all_sizes,      ///< 0 B to 16 MiB.
  pattern_sizes,  ///< 256 B to 256 KiB, in four steps.
  short_sizes,    ///< 32 B and 1 KiB.
  queue_lengths,  ///< Numbers of messages.
  long_queues,    ///< 8,000 and 32,000 of them.
  thread_counts   ///< One thread and two.
} Sweep;

typedef struct {
  const char* name;
  const char* description;
  Sweep sweep;
  /// Does the operation once. `stamp` is the same on all ranks, and differs from call to call.
  void (*step)(Trial* trial, int stamp);
  void (*prepare)(Trial* trial);
  /// Sizes are rounded down to a multiple of this, and 0 is then left out.
  int unit;
  /// The buffers hold this many times the size, or with `per_rank` one block for each rank.
  int copies;
  /// A step's time is divided by this, or with `per_size` by the size.
  int operations;
} Case;
enum { per_rank = -1, per_size = -1 };

// Each list ends with a case that has no name.
extern const Case message_cases[];
extern const Case datatype_cases[];
extern const Case collective_cases[];
extern const Case pattern_cases[];
extern const Case one_sided_cases[];
extern const Case thread_cases[];

/// A time in which the cores of two ranks share a cache, or do not.
typedef enum { any_spell, near_spell, far_spell, spell_count } Spell;

/// From now on the two ranks tell spells apart, by passing a cache line of this file to and fro.
void watch_spells(const char* path);
/// Collective. `any_spell` unless they are watched.
Spell current_spell(void);

typedef struct {
  double seconds;  ///< What the batches take together.
  bool uses_alloc_mem;
} Method;

/// Microseconds for one operation in each kind of spell: the median over its batches of the slowest
/// rank's time, or 0 if it had none. Returns false if the buffers would be too large.
bool measure(const Case* chosen, int size, Method method, double microseconds[spell_count]);

/// KiB of private memory on the median rank of a job that has done nothing but one allreduce.
double idle_memory(void);

/// Milliseconds until one more process of `program`, with the argument "spawned", has answered.
double time_spawn(const char* program);
/// What that process does.
void answer_parent(void);

// Senders write what they send and receivers read what they get, as applications do. Otherwise a
// library would be timed on data that never leave one core's cache.
void write_bytes(unsigned char* data, size_t size, int stamp);
void check_bytes(const unsigned char* data, size_t size, int stamp);
void require(int condition, const char* complaint);
