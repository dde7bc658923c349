#pragma once

#include <mpi.h>

// What differs between the ABIs, beyond mpi.h. Each defines these in its file in abi/.

namespace tutti::fortran {

/// Any Fortran procedure.
using Procedure = void();

/// The variables whose addresses stand for C's special arguments.
struct Sentinels {
  void* bottom;
  void* in_place;
  void* buffer_automatic;
  void* unweighted;
  void* weights_empty;
  void* errcodes_ignore;
  void* argv_null;
  void* argvs_null;
  void* status_ignore;
  void* statuses_ignore;
};
extern const Sentinels sentinels;

/// A predefined attribute key's value in Fortran, less its value in C.
extern const int predefined_key_shift;

/// Functions that C can call in place of a user's operation or error handler, whose handle
/// argument is an integer. `integer_at` gives that integer from the address of a C handle.
Procedure* adapt_operation(Procedure* operation);
Procedure* adapt_handler(Procedure* handler, int (*integer_at)(const void*));

}  // namespace tutti::fortran
