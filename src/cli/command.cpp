#include "cli/command.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "host/bootstrap/system.hpp"

namespace tutti::cli {

int status_of(const std::exception& error) {
  const auto* command_error = dynamic_cast<const CommandError*>(&error);
  return command_error != nullptr ? command_error->status() : 1;
}

CommandError cannot_run(std::string_view program, int error_number) {
  return {error_number == ENOENT ? status_not_found : status_not_executable,
          fmt::format("cannot run {}: {}", program, std::strerror(error_number))};
}

void fail_to_fork(std::string_view what) {
  const int error = errno;
  const char* advice = error == EAGAIN ? "; there are too many processes, see `ulimit -u`" : "";
  throw CommandError(1, fmt::format("cannot start {}: {}{}", what, std::strerror(error), advice));
}

void print(std::string_view text) {
  if (!host::write_all(STDOUT_FILENO, text)) host::fail_to("write to standard output");
}

std::string diagnostic(std::string_view message) { return fmt::format("tutti: {}\n", message); }

void complain(std::string_view message) { host::write_all(STDERR_FILENO, diagnostic(message)); }

void fill_standard_streams() {
  for (int stream = 0; stream < 3; ++stream) {
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0) {
      host::fail_to("open /dev/null");
    }
  }
}

std::string shell_word(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::strchr("_@%+=:,./-", letter) != nullptr;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::vector<char*> exec_array(Arguments words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace tutti::cli
