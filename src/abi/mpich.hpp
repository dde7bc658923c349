#pragma once

#include "abi/numbered_handles.hpp"
#include "abi/translated_errors.hpp"

namespace tutti::abi {

/// The ABI of MPICH's family, as the traits of front::Entry.
struct Mpich : Constants, NumberedHandles, TranslatedErrors {
  static constexpr const char* name = "ABI of MPICH";
  static constexpr std::pair abi_version{-1, -1};

  static bool is_dup_function(comm::UserFunction function) {
    return function == reinterpret_cast<comm::UserFunction>(MPI_DUP_FN);
  }

  // The private part of a status: the size's low word, and its high one above a bit for cancelled

  static Count bytes(const Status& status) {
    return Count{status.MPI_internal[1] >> 1} << 32 | static_cast<unsigned>(status.MPI_internal[0]);
  }
  static void set_bytes(Status& status, Count size) {
    status.MPI_internal[0] = static_cast<int>(size);
    status.MPI_internal[1] = static_cast<int>(size >> 32 << 1) | (status.MPI_internal[1] & 1);
  }
  static bool cancelled(const Status& status) { return (status.MPI_internal[1] & 1) != 0; }
  static void set_cancelled(Status& status, bool value) {
    status.MPI_internal[1] = (status.MPI_internal[1] & ~1) | (value ? 1 : 0);
  }
};

}  // namespace tutti::abi
