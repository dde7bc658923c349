#pragma once

#include <mpi.h>

// What differs between the ABIs, beyond mpi.h. Each defines these in its file in abi/.

namespace tutti::fortran {

/// Any Fortran procedure.
using Procedure = void();

/// A variable whose address stands for one of C's special arguments. See sentinels.cpp.
struct Sentinel {
  constexpr Sentinel(void* variable) : address(variable), later_address(variable) {}
  bool operator==(const void* other) const { return other == address || other == later_address; }

  void* address;
  void* later_address;
};

struct Sentinels {
  Sentinel bottom;
  Sentinel in_place;
  Sentinel buffer_automatic;
  Sentinel unweighted;
  Sentinel weights_empty;
  Sentinel errcodes_ignore;
  Sentinel argv_null;
  Sentinel argvs_null;
  Sentinel status_ignore;
  Sentinel statuses_ignore;
};
extern Sentinels sentinels;

/// A predefined attribute key's value in Fortran, less its value in C.
extern const int predefined_key_shift;

/// Functions that C can call in place of a user's operation or error handler, whose handle
/// argument is an integer. `integer_at` gives that integer from the address of a C handle.
Procedure* adapt_operation(Procedure* operation);
Procedure* adapt_handler(Procedure* handler, int (*integer_at)(const void*));

}  // namespace tutti::fortran
