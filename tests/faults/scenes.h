// Wrong programs, and legal ones that look like them.
//
//     faults_scenes SCENE [NAME=VALUE]...
//
// A scene is played on a communicator whose last process is the odd one. A value of the form A/B
// is B for that process, and A for the others. The tests find a call's line by the name of the
// function that holds it, so each call that a report names stands on one line.
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

/// By `comm=`: `world`; `split`, all ranks but 0 in reverse order; or `inter`, which has the odd
/// process in a group of its own. With `split`, rank 0 does what `bystander=` says.
extern MPI_Comm comm;
extern int rank;
extern int ranks;
extern bool is_odd;
/// In `comm`: the first process for the odd one, and the odd one for the others.
extern int other;

/// Room for any message of a scene.
extern int out[1 << 18];
extern int in[1 << 18];

const char* option(const char* name, const char* fallback);
bool option_is(const char* name, const char* value);
int number(const char* name, int fallback);
/// Ends the job with status 3 unless the condition holds.
void require(bool condition);
/// For longer than it takes to find a deadlock.
void be_slow(void);

void register_scene(const char* name, void (*play)(void));

/// A scene whose name starts with "threads" gets MPI_THREAD_MULTIPLE.
#define SCENE(name)                                                \
  static void play_##name(void);                                   \
  __attribute__((constructor)) static void register_##name(void) { \
    register_scene(#name, play_##name);                            \
  }                                                                \
  static void play_##name(void)

// forms.c. These take their calls from `send=`, `receive=` and `wait=`, and their arguments from
// `count=`, `type=` and `tag=`. The request of a blocking call is null.

MPI_Datatype chosen_type(void);
void free_chosen_type(void);
MPI_Request begin_send(const void* data, int to, MPI_Comm on);
MPI_Request begin_receive(void* data, int from, MPI_Comm on);
/// Also frees a persistent request.
void finish(MPI_Request request);
void finish_several(int count, MPI_Request* requests);

// collectives.c

/// By its name without "MPI_", with `root=` and `op=` too. "none" makes no call.
MPI_Request begin_collective(const char* name);
