#include "host/offspring.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/error.hpp"
#include "host/bootstrap/foreign/membership.hpp"
#include "host/bootstrap/module.hpp"
#include "host/bootstrap/system.hpp"

namespace tutti::host {
namespace {

class LaunchedJob final : public platform::Offspring {
 public:
  explicit LaunchedJob(Descriptor launcher) : launcher_(std::move(launcher)) {}

  std::optional<std::string> failure() override {
    std::array<char, 1024> block{};
    ssize_t bytes = 0;
    while ((bytes = recv(launcher_.get(), block.data(), block.size(), MSG_DONTWAIT)) > 0) {
      words_.append(block.data(), static_cast<std::size_t>(bytes));
    }
    if (bytes < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
    return words_.empty() ? "the launcher of the new job was killed" : words_;
  }

  void adopt() override {
    send(launcher_.get(), "", 1, MSG_NOSIGNAL);
    foreign::outlast(std::move(launcher_));
  }

 private:
  Descriptor launcher_;
  std::string words_;
};

void run_launcher(const Descriptor& socket) {
  std::string path = library_folder() + "/../bin/tutti";
  std::string command = SpawnRequest::command;
  const std::array<char*, 3> arguments{path.data(), command.data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket.get(), SpawnRequest::descriptor);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t child = 0;
  const int error = posix_spawn(&child, path.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail(ErrorClass::spawn, "cannot run {}: {}", path, std::strerror(error));
  // It forks and exits at once.
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
}

}  // namespace

std::unique_ptr<platform::Offspring> start_offspring(const SpawnRequest& request) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail_to("make a socket for the new job");
  }
  Descriptor own(ends[0]);
  run_launcher(Descriptor(ends[1]));
  const std::string bytes = request.pack();
  // If the launcher has gone, the first look at the job says so.
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(send(own.get(), rest.data(), rest.size(), MSG_NOSIGNAL));
    rest.remove_prefix(sent > 0 ? static_cast<std::size_t>(sent) : rest.size());
  }
  return std::make_unique<LaunchedJob>(std::move(own));
}

}  // namespace tutti::host
