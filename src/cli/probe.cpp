#include "cli/probe.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "cli/installation.hpp"
#include "cli/user_files.hpp"
#include "host/bootstrap/system.hpp"

namespace tutti::cli {

std::string run_probe(std::string_view name, Arguments flags) {
  const std::string prefix = installation_prefix();
  std::vector<std::string> command{prefix + "/bin/tutti", "run", "-n", "2"};
  command.insert(command.end(), flags.begin(), flags.end());
  command.push_back(fmt::format("{}/lib/tutti/{}", prefix, name));
  const host::Descriptor output =
      host::checked_descriptor(memfd_create("tutti-probe", MFD_CLOEXEC), "keep the measurements");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  (void)std::signal(SIGCHLD, SIG_DFL);
  pid_t child = 0;
  const int error = posix_spawn(&child, command.front().c_str(), &actions, nullptr,
                                exec_array(command).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw cannot_run(command.front(), error);
  if (int wait_status = 0; waitpid(child, &wait_status, 0) < 0 || wait_status != 0) {
    throw CommandError(1, "the measurements failed, so nothing is written");
  }
  return read_input_file(fmt::format("/proc/self/fd/{}", output.get()));
}

}  // namespace tutti::cli
