#pragma once

#include "fortran/arguments.hpp"

// The calls of api/fortran/functions.api that involve no callback.

namespace tutti::fortran {

inline int init() { return MPI_Init(nullptr, nullptr); }
inline int init_thread(int required, int* provided) {
  return MPI_Init_thread(nullptr, nullptr, required, provided);
}
inline int info_create_env(MPI_Info* info) { return MPI_Info_create_env(0, nullptr, info); }

// Fortran's lengths leave out the final zero. A string that is not found is left as it was.

int info_get(MPI_Info info, const char* key, int length, Characters value, int* flag);
int info_get_string(MPI_Info info, const char* key, int* length, Characters value, int* flag);
int session_get_nth_pset(MPI_Session session, MPI_Info info, int index, int* length,
                         Characters name);

// A blank string ends a list of arguments.

int comm_spawn(Characters command, Characters arguments, int processes, MPI_Info info, int root,
               MPI_Comm comm, MPI_Comm* children, int* codes);
int comm_spawn_multiple(int count, Characters commands, Characters arguments, int* processes,
                        int* infos, int root, MPI_Comm comm, MPI_Comm* children, int* codes);

/// The low bits of the address, so that the differences of nearby addresses are right.
int narrow_address(void* location, int* address);

/// Its effect is on the caller's compiler, which cannot know that it does nothing.
inline void f_sync_reg(void* /*buffer*/) {}

int copy_status(const int* from, int* to);

}  // namespace tutti::fortran
