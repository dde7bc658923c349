// Which of Tutti's libraries stands in for another. They all lie in one folder, under the names
// that programs ask for.
#pragma once

#include "bare.h"
#include "object.h"

/// With its last slash. Each module sets it before it calls anything here.
extern Text stand_in_folder;

/// Whether Tutti has a library of this file's name, up to its major version.
bool find_stand_in(const char* file, Text* stand_in);

/// Whether a stand-in is a link under a second name. If so, `alias` is the library that has to be
/// loaded after it, for the loader to know it by that name.
bool find_alias(const char* stand_in, Text* alias);

bool are_same_file(const char* path, const char* other);

typedef enum {
  unrelated,
  own,          ///< One of the stand-ins.
  replaceable,  ///< Another MPI's library that has one.
  unsupported,  ///< An MPI library that has none.
} Kind;

/// Sets `stand_in` for one that is `own` or `replaceable`.
Kind kind_of(const Object* object, const char* path, Text* stand_in);

/// Whether it has the C functions. A profiling tool defines MPI_Init too, but not its twin.
static inline bool is_mpi_library(const Object* object) { return defines(object, "PMPI_Init"); }

/// Ends the process unless the object may be a part of it. `abi` is the name of the MPI library
/// that the process has, or null.
void check_library(const Object* object, const char* path, const char** abi);

_Noreturn void stop(const char* library, const char* complaint);
