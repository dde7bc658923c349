#pragma once

#include <cstring>

#include "abi/numbered_handles.hpp"
#include "runtime/error_codes.hpp"

namespace tutti::abi {

/// The MPI-5.0 standard ABI, as the traits of front::Entry.
struct Standard : Constants, NumberedHandles {
  static constexpr const char* name = "standard ABI";
  static constexpr std::pair abi_version{MPI_ABI_VERSION, MPI_ABI_SUBVERSION};

  // The core has borrowed this ABI's error codes.
  static_assert(MPI_ERR_ABI == runtime::code_of(ErrorClass::abi) &&
                MPI_ERR_LASTCODE == runtime::ErrorCodes::last_predefined);
  static int to_error(runtime::ErrorCode code) { return code; }
  static runtime::ErrorCode from_error(int code) { return code; }

  /// Whether it is MPI_COMM_DUP_FN or its like for another kind of owner.
  static bool is_dup_function(comm::UserFunction function) {
    return function == reinterpret_cast<comm::UserFunction>(MPI_COMM_DUP_FN);
  }

  // The private part of a status: the size in two words, and then whether it was cancelled

  static Count bytes(const Status& status) {
    Count size = 0;
    std::memcpy(&size, status.MPI_internal, sizeof size);
    return size;
  }
  static void set_bytes(Status& status, Count size) {
    std::memcpy(status.MPI_internal, &size, sizeof size);
  }
  static bool cancelled(const Status& status) { return status.MPI_internal[2] != 0; }
  static void set_cancelled(Status& status, bool value) { status.MPI_internal[2] = value ? 1 : 0; }
};

}  // namespace tutti::abi
