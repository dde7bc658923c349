#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace tutti::runtime {

/// An ErrorClass as a number, or a class or code that the user added. Tutti's own codes are its
/// classes, except for those of `ErrorCodes::describe`.
using ErrorCode = int;

constexpr ErrorCode code_of(ErrorClass error_class) { return static_cast<ErrorCode>(error_class); }

/// The predefined error classes, and the classes, codes and strings that the user has added. Every
/// function fails with ErrorClass::arg if it is given a code of the wrong sort.
class ErrorCodes {
 public:
  /// The user's codes follow it.
  static constexpr ErrorCode last_predefined = 0x3fff;
  /// A described code is its class plus a multiple of this.
  static constexpr ErrorCode class_range = 128;

  bool exists(ErrorCode code) const;
  ErrorCode class_of(ErrorCode code) const;
  /// For MPI_Error_string. Empty for an added code that has no string.
  std::string_view text_of(ErrorCode code) const;
  /// For a message: "MPI_ERR_RANK", or the number of any other code.
  static std::string name_of(ErrorCode code);
  /// MPI_LASTUSEDCODE: the largest class.
  ErrorCode last_class() const;

  /// A code of that class whose string also holds `message`. Its number is used again, at the
  /// earliest, 126 calls later.
  ErrorCode describe(ErrorClass error_class, std::string_view message);

  ErrorCode add_class();
  ErrorCode add_code(ErrorCode error_class);
  void set_text(ErrorCode code, std::string_view text);

  /// A class must have lost its codes, and either must have lost its string.
  void remove_class(ErrorCode error_class);
  void remove_code(ErrorCode code);
  void remove_text(ErrorCode code);

 private:
  struct Added {
    ErrorCode error_class;
    std::optional<std::string> text;
  };

  static ErrorCode code_at(std::size_t index);
  const Added* find(ErrorCode code) const;
  Added& added(ErrorCode code);
  void check_exists(ErrorCode code) const;
  void remove(ErrorCode code);

  std::map<ErrorCode, std::string> described_;
  int last_description_ = 0;
  std::vector<std::optional<Added>> added_;  ///< From `last_predefined + 1` on.
};

}  // namespace tutti::runtime
