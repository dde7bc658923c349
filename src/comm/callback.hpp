#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "base/error.hpp"

// What attribute callbacks and error handlers have in common.

namespace tutti::comm {

/// The user's function, whose real type only its ABI knows.
using UserFunction = void (*)();

/// The user's handle for the object that a callback is about. The caller supplies it, because a
/// predefined object's handle is not in a HandleTable, and in some ABIs is an address.
using HandleValue = std::uintptr_t;

/// The kind of object that a keyval or an error handler was made for.
enum class OwnerKind : std::uint8_t { communicator, datatype, window, file, session };

/// As in "communicators".
constexpr const char* plural_of(OwnerKind kind) {
  switch (kind) {
    case OwnerKind::communicator: return "communicators";
    case OwnerKind::datatype: return "datatypes";
    case OwnerKind::window: return "windows";
    case OwnerKind::file: return "files";
    case OwnerKind::session: return "sessions";
  }
  return "other objects";
}

/// A callback returned an error. The call that caused it returns `code()`, in place of the class.
class CallbackError : public Error {
 public:
  CallbackError(int code, std::string message)
      : Error(ErrorClass::other, std::move(message)), code_(code) {}

  int code() const { return code_; }

 private:
  int code_;
};

}  // namespace tutti::comm
