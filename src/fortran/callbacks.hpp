#pragma once

#include "fortran/abi.hpp"

// The user's procedures, apart from those for attributes, as C functions.

namespace tutti::fortran {

template <class Function>
Function to_operation(Procedure* operation) {
  return reinterpret_cast<Function>(adapt_operation(operation));
}

template <class Function, class Owner>
Function to_handler(Procedure* handler) {
  return reinterpret_cast<Function>(adapt_handler(handler, Owner::integer_at));
}

/// The callbacks get the caller's own variable as their state, as programs expect of other MPIs.
int grequest_start(Procedure* query, Procedure* free, Procedure* cancel, MPI_Aint* extra_state,
                   MPI_Request* request);

/// A data representation's conversion, which has the Fortran form of the C type `Function`.
template <class Function>
struct Conversion {
  Procedure* procedure;
};

template <class Function>
int register_datarep(const char* name, Conversion<Function> read, Conversion<Function> write,
                     Procedure* extent, MPI_Aint extra_state);

}  // namespace tutti::fortran
