// Runs one description of a collective in every way that it can be called.
#pragma once

#include "harness.h"

typedef enum { blocking, nonblocking, persistent, form_count } Form;

/// Which of the dimensions below apply to a collective.
enum { rooted = 1, has_in_place = 2, has_inter = 4, dense_only = 8 };

typedef struct {
  MPI_Comm comm;
  bool inter;
  int rank;
  int size;
  int peers;  ///< The size of the group that data go to: the remote one, if there is one.
  int side;   ///< Tells the two groups of an intercommunicator apart.
  int peer_side;

  Form form;
  bool large;  ///< Calls the `_c` twin.
  bool in_place;
  bool spaced;  ///< Some buffers have a gap after each element.
  int count;

  int root;  ///< What this rank passes as the root.
  bool is_root;
  bool talks_to_root;  ///< False in the root's own group on an intercommunicator.

  int round;  ///< Counts from 1. A persistent request is started again, with other data.
  MPI_Request request;
} Variant;

typedef void Collective(Variant* variant);

/// On an intracommunicator and, with `has_inter`, an intercommunicator.
void for_each_variant(Collective* collective, int traits);
void for_each_variant_on(MPI_Comm comm, Collective* collective, int traits);

/// For `while (next_round(variant)) { fill; RUN(...); check; }`.
bool next_round(Variant* variant);

/// Identifies the data that one rank has for another in this round.
int seed_of(const Variant* variant, int sender_side, int sender, int receiver);

/// Calls the variant's form of a collective, on its communicator, and waits for it.
#define RUN(variant, name, nonblocking_name, ...)                                \
  ((variant)->large ? RUN_TWIN(variant, name, nonblocking_name, _c, __VA_ARGS__) \
                    : RUN_TWIN(variant, name, nonblocking_name, , __VA_ARGS__))

/// For collectives whose `_c` twin takes other arrays. `suffix` is `_c` or empty.
#define RUN_TWIN(variant, name, nonblocking_name, suffix, ...)                                   \
  finish(variant,                                                                                \
         (variant)->form == blocking ? MPI_##name##suffix(__VA_ARGS__, (variant)->comm)          \
         : (variant)->form == nonblocking                                                        \
             ? MPI_##nonblocking_name##suffix(__VA_ARGS__, (variant)->comm, &(variant)->request) \
         : (variant)->round == 1 ? MPI_##name##_init##suffix(__VA_ARGS__, (variant)->comm,       \
                                                             MPI_INFO_NULL, &(variant)->request) \
                                 : MPI_SUCCESS)
void finish(Variant* variant, int code);
