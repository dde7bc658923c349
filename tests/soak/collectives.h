// One collective call in any of its three forms, with its buffers.
#pragma once

#include "buffers.h"

/// A buffer of one block for each peer, with the arguments that describe them.
typedef struct {
  Buffer buffer;
  int slots[most_ranks];
  int counts[most_ranks];
  int displacements[most_ranks];
  MPI_Datatype types[most_ranks];
} Blocks;

typedef struct {
  const Party* party;
  enum { blocking_call, nonblocking_call, persistent_call } form;
  uint64_t key;
  int root_id;
  int root;       ///< The argument, which on an intercommunicator may be MPI_ROOT or MPI_PROC_NULL.
  bool is_root;   ///< This rank is the root.
  bool is_leaf;   ///< This rank sends to the root or receives from it.
  bool in_place;  ///< Wanted, by all ranks alike. Never on an intercommunicator.
  Blocks out;
  Blocks in;
  MPI_Op user_operation;
  MPI_Request* request;
} Call;

/// Makes the call in its form, as in COLLECTIVE(call, Bcast, Ibcast, buffer, count, type, root).
#define COLLECTIVE(call, name, nonblocking_name, ...)                              \
  (dawdle(),                                                                       \
   (call)->form == blocking_call ? MPI_##name(__VA_ARGS__, (call)->party->comm)    \
   : (call)->form == nonblocking_call                                              \
       ? MPI_##nonblocking_name(__VA_ARGS__, (call)->party->comm, (call)->request) \
       : MPI_##name##_init(__VA_ARGS__, (call)->party->comm, MPI_INFO_NULL, (call)->request))

// movements.c

void call_bcast(Call* call);
void call_gather(Call* call);
void call_scatter(Call* call);
void call_allgather(Call* call);
void call_alltoall(Call* call);
/// On a ring made by MPI_Cart_create.
void call_neighbors(Call* call);

// reductions.c

void call_reduce(Call* call);
void call_allreduce(Call* call);
void call_reduce_scatter(Call* call);
/// Needs an intracommunicator.
void call_scan(Call* call);
