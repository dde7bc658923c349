#pragma once

#include <fmt/core.h>

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tutti::cli {

using Arguments = std::span<const std::string>;

/// The statuses that shells and timeout(1) use for the same events.
inline constexpr int status_usage = 2;
inline constexpr int status_timed_out = 124;
inline constexpr int status_not_executable = 126;
inline constexpr int status_not_found = 127;
constexpr int status_for_signal(int signal) { return 128 + signal; }

/// Ends a command with one line on standard error.
class CommandError : public std::runtime_error {
 public:
  CommandError(int status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  int status() const { return status_; }

 private:
  int status_;
};

/// The exit status for a command that ends with `error`.
int status_of(const std::exception& error);

/// Throws the CommandError for bad usage.
template <class... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> format, const Values&... values) {
  throw CommandError(status_usage, fmt::vformat(format, fmt::make_format_args(values...)));
}

/// The error for a program that could not be started because of `error_number`.
CommandError cannot_run(std::string_view program, int error_number);

/// Throws the error for a fork, meant to start `what`, that failed with errno.
[[noreturn]] void fail_to_fork(std::string_view what);

/// Writes to standard output, or throws.
void print(std::string_view text);
/// "tutti: MESSAGE" and a newline.
std::string diagnostic(std::string_view message);
/// Writes a diagnostic to standard error.
void complain(std::string_view message);

/// Keeps pipes and sockets from landing on a standard stream that the caller closed.
void fill_standard_streams();

/// In quotes, unless a shell would read it as it is.
std::string shell_word(std::string_view word);

/// Pointers to `words` and a null pointer, as exec takes them.
std::vector<char*> exec_array(Arguments words);

}  // namespace tutti::cli
