#pragma once

#include <mpi.h>

#include "fortran/names.hpp"

// What other libraries' `mpi` modules have as procedures of their own. An ABI gives them its names.

extern "C" {

/// MPI_Sizeof for a type of so many bytes.
#define TUTTI_SIZE_OF(bytes)                                                              \
  [[gnu::used]] inline void size_is_##bytes(void* /*variable*/, int* size, int* ierror) { \
    *size = bytes;                                                                        \
    *ierror = MPI_SUCCESS;                                                                \
  }
TUTTI_SIZE_OF(1)
TUTTI_SIZE_OF(2)
TUTTI_SIZE_OF(4)
TUTTI_SIZE_OF(8)
TUTTI_SIZE_OF(16)
TUTTI_SIZE_OF(32)

[[gnu::used]] inline int handles_equal(const int* a, const int* b) { return *a == *b ? 1 : 0; }
[[gnu::used]] inline int handles_differ(const int* a, const int* b) { return *a != *b ? 1 : 0; }
}

/// Applies `names` to each kind of handle.
#define TUTTI_EACH_HANDLE(names) \
  names("comm");                 \
  names("datatype");             \
  names("errhandler");           \
  names("file");                 \
  names("group");                \
  names("info");                 \
  names("message");              \
  names("op");                   \
  names("request");              \
  names("session");              \
  names("win")
