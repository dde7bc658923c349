// A random legal MPI program. Every rank derives the same steps from a seed, and takes its part in
// them in that order, so no step depends on buffering. Every result is verified.
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

enum { most_ranks = 64 };

// Chance. Two draws never share an expression, so that a seed replays under every compiler.

typedef struct {
  uint64_t state;
} Random;

static inline uint64_t mix(uint64_t first, uint64_t second) {
  uint64_t bits = first + (second + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

static inline uint64_t draw(Random* random) { return random->state = mix(random->state, 0); }
static inline int below(Random* random, int limit) { return (int)(draw(random) % (unsigned)limit); }
static inline bool one_in(Random* random, int odds) { return below(random, odds) == 0; }

/// All ranks of a step's communicator draw the same numbers from `common`, and must do so in the
/// same order. `own` is for the choices that no other rank needs to know.
extern Random common;
extern Random own;

// The step under way.

/// A communicator. Each process in it has an id: its rank, after those of the first group if it is
/// in the second group of an intercommunicator.
typedef struct {
  MPI_Comm comm;
  int rank;
  int size;
  int peers;  ///< The size of the remote group, or else `size`.
  bool inter;
  bool second;
} Party;

static inline int own_id(const Party* party) {
  return party->rank + (party->second ? party->peers : 0);
}

static inline int peer_id(const Party* party, int peer) {
  return peer + (party->inter && !party->second ? party->size : 0);
}

static inline int id_count(const Party* party) {
  return party->size + (party->inter ? party->peers : 0);
}

/// The number by which the process with this id is addressed.
static inline int rank_of(const Party* party, int id) {
  const int first_size = party->second ? party->peers : party->size;
  return id < first_size ? id : id - first_size;
}

/// The rank so many places on in a ring; `distance` is at least minus the size.
static inline int ahead(const Party* party, int distance) {
  return (party->rank + distance + party->size) % party->size;
}

enum { tags_per_step = 64 };
/// The first of the tags that only this step uses.
extern int first_tag;

/// Ends the job with the step and the place unless the condition holds.
#define REQUIRE(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
_Noreturn void fail(const char* file, int line, const char* condition);

// waiting.c

/// In some steps one rank sleeps for long enough to make the others suspect a deadlock.
void plan_dawdling(int milliseconds, int chances_to_pass);
/// A chance to do so.
void dawdle(void);
/// Hands the planned sleep, or 0 ms, to a caller that will take it in its own way.
int take_dawdling(void);
void sleep_for(int milliseconds);
/// Follows a poll in vain. `polls` starts at 0.
void rest(int* polls);
/// By any of the wait and test calls.
void complete(int count, MPI_Request* requests, MPI_Status* statuses);

// The steps. Those that are marked need an intracommunicator.

void step_messages(const Party* party);
void step_funnel(const Party* party);       // intra
void step_shift(const Party* party);        // intra
void step_interleaved(const Party* party);  // intra
void step_persistent(const Party* party);   // intra
void step_partitioned(const Party* party);  // intra
void step_collectives(const Party* party);
void step_window(const Party* party);   // intra
void step_threads(const Party* party);  // intra
/// Leaves messages for MPI_Finalize to send.
void step_farewell(const Party* party);  // intra

// communicators.c: a pool whose first place holds MPI_COMM_WORLD.

void open_pool(void);
void close_pool(void);
/// Null for a rank that is not in the chosen communicator.
const Party* choose_party(void);
/// Frees one communicator of the pool, and makes another.
void step_communicator(const Party* world);
