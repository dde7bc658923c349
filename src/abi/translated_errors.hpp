#pragma once

#include <algorithm>

#include "abi/constants.hpp"
#include "handles.hpp"
#include "runtime/error_codes.hpp"

namespace tutti::abi {

/// For the ABIs that number the error classes in their own way. A callback may return any number,
/// so nearly all come back from the core as they went in.
class TranslatedErrors {
  using Codes = runtime::ErrorCodes;
  using Table = std::array<int, Codes::class_range>;

 public:
  static int to_error(runtime::ErrorCode code) {
    if (code < 0) return code;
    if (code >= Codes::last_predefined)
      return shifted(code, MPI_ERR_LASTCODE - Codes::last_predefined);
    const int error_class = classes[code % Codes::class_range];
    // A code with a description is its class if the ABI has no room for more.
    const int described = error_class + code / Codes::class_range * Codes::class_range;
    return described < MPI_ERR_LASTCODE ? described : error_class;
  }

  static runtime::ErrorCode from_error(int code) {
    if (code < 0) return code;
    if (code >= MPI_ERR_LASTCODE) return shifted(code, Codes::last_predefined - MPI_ERR_LASTCODE);
    if (code >= Codes::last_predefined) return runtime::code_of(ErrorClass::unknown);
    const auto place = std::ranges::find(classes, code % Codes::class_range) - classes.begin();
    return static_cast<int>(place) + code / Codes::class_range * Codes::class_range;
  }

 private:
  static int shifted(int code, int distance) {
    return static_cast<int>(static_cast<unsigned>(code) + static_cast<unsigned>(distance));
  }

  /// The ABI's classes in the core's order, and then the numbers that are left.
  static constexpr Table classes = [] {
    static_assert(error_classes.size() == runtime::code_of(ErrorClass::abi) + 1);
    Table table{};
    auto next = std::ranges::copy(error_classes, table.begin()).out;
    for (int number = 0; number < Codes::class_range; ++number) {
      if (std::ranges::count(error_classes, number) == 0) *next++ = number;
    }
    return table;
  }();
};

}  // namespace tutti::abi
