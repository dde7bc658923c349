#pragma once

#include <span>
#include <string_view>

#include "front/arguments.hpp"
#include "runtime/error_handling.hpp"

// Error handlers, classes and codes.

namespace tutti::front {

using comm::ErrorHandler;
using runtime::ErrorCode;

inline Ref<const ErrorHandler> comm_create_errhandler(Call& /*call*/, ErrorFunction user) {
  return make_ref<ErrorHandler>(comm::OwnerKind::communicator, user.function, user.trampoline);
}

inline void comm_set_errhandler(Call& /*call*/, Communicator& comm, const ErrorHandler& handler) {
  comm.set_error_handler(handler);
}

inline Ref<const ErrorHandler> comm_get_errhandler(Call& /*call*/, const Communicator& comm) {
  return &comm.error_handler();
}

inline void raise_users_error(Call& call, const comm::ErrorOwner& owner, ErrorCode code) {
  const runtime::ErrorCodes& codes = call.rank().error_codes();
  std::string message = fmt::format("errorcode is {}", code);
  if (codes.exists(code) && !codes.text_of(code).empty()) {
    message.append(", \"").append(codes.text_of(code)).append("\"");
  }
  runtime::raise_error(call.rank(), &owner, call.name(), code, message);
}

inline void comm_call_errhandler(Call& call, const Communicator& comm, ErrorCode code) {
  raise_users_error(call, comm, code);
}

/// The predefined handlers may be freed, since MPI_Comm_get_errhandler returns them.
inline void errhandler_free(Call& call, const ErrorHandler& handler) {
  if (handler.kind() == ErrorHandler::Kind::user) call.free(handler, "errhandler");
}

inline ErrorCode known_code(const Call& call, ErrorCode code) {
  if (call.rank().error_codes().exists(code)) return code;
  call.leniency().tolerate(Habit::unknown_error_code, ErrorClass::arg,
                           "errorcode is {}, which is not an error code", code);
  return runtime::code_of(ErrorClass::unknown);
}

inline ErrorCode error_class(Call& call, ErrorCode code) {
  return call.rank().error_codes().class_of(known_code(call, code));
}

inline int error_string(Call& call, ErrorCode code, std::span<char> text) {
  return copy_text(call.rank().error_codes().text_of(known_code(call, code)), text);
}

inline ErrorCode add_error_class(Call& call) { return call.rank().error_codes().add_class(); }

inline ErrorCode add_error_code(Call& call, ErrorCode parent) {
  return call.rank().error_codes().add_code(parent);
}

inline void add_error_string(Call& call, ErrorCode code, std::string_view text) {
  call.rank().error_codes().set_text(code, text);
}

inline void remove_error_class(Call& call, ErrorCode code) {
  call.rank().error_codes().remove_class(code);
}

inline void remove_error_code(Call& call, ErrorCode code) {
  call.rank().error_codes().remove_code(code);
}

inline void remove_error_string(Call& call, ErrorCode code) {
  call.rank().error_codes().remove_text(code);
}

}  // namespace tutti::front
