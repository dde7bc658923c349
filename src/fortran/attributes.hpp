#pragma once

#include "fortran/abi.hpp"
#include "fortran/handles.hpp"

namespace tutti::fortran {

/// The attributes of one kind of owner. `Integer` is `int` in the calls of MPI-1.
///
/// As the standard has it, C sees a value from Fortran as a pointer to that integer, and Fortran
/// sees a pointer from C as its address.
template <class Owner, class Integer = MPI_Aint>
struct Attributes {
  static int create_keyval(Procedure* copy, Procedure* erase, int* keyval, Integer extra_state);
  static int set(typename Owner::C owner, int keyval, Integer value);
  static int get(typename Owner::C owner, int keyval, Integer* value, int* flag);
};

}  // namespace tutti::fortran
