#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <exception>
#include <string>
#include <utility>

namespace tutti {

/// The standard's error classes, in the order of the standard ABI. Each ABI maps them to its own.
// clang-format off
enum class ErrorClass : std::uint8_t {
  success, buffer, count, type, tag, comm, rank, request, root, group, op, topology, dims, arg,
  unknown, truncate, other, intern, pending, in_status, access, amode, assert, bad_file, base,
  conversion, disp, dup_datarep, file_exists, file_in_use, file, info_key, info_nokey, info_value,
  info, io, keyval, locktype, name, no_mem, not_same, no_space, no_such_file, port, quota,
  read_only, rma_attach, rma_conflict, rma_range, rma_shared, rma_sync, service, size, spawn,
  unsupported_datarep, unsupported_operation, win, rma_flavor, proc_aborted, value_too_large,
  session, errhandler, abi,
};
// clang-format on

/// A failure that the user is told about. The front end catches it, adds the rank and the call, and
/// hands it to the error handler, so the message says only what was wrong and what to do.
class Error : public std::exception {
 public:
  Error(ErrorClass error_class, std::string message)
      : error_class_(error_class), message_(std::move(message)) {}

  ErrorClass error_class() const { return error_class_; }
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  ErrorClass error_class_;
  std::string message_;
};

[[noreturn, gnu::cold]] void throw_error(ErrorClass error_class, fmt::string_view format,
                                         fmt::format_args arguments);

/// Throws an Error. Out of line and by value, so a check costs its caller one branch.
template <class... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorClass error_class,
                                                 fmt::format_string<Arguments...> format,
                                                 Arguments... arguments) {
  throw_error(error_class, format, fmt::make_format_args(arguments...));
}

}  // namespace tutti
