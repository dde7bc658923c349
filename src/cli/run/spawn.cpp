#include "cli/run/spawn.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "host/bootstrap/wire.hpp"

namespace tutti::cli {
namespace {

/// All that a child needs, made beforehand: it shares the parent's memory until exec.
struct Launch {
  const Program& program;
  const Inheritance& inheritance;
  const CpuSet& allowed;
  std::array<int, 3> streams;
  std::vector<char*> arguments;
  std::vector<char*> environment;
  pid_t parent = getpid();
  const char* volatile failed_step = nullptr;
  volatile int error_number = 0;
};

/// Returns only if it fails, with the step that did; an empty one for exec itself.
const char* become_rank(const Launch& launch) {
  prctl(PR_SET_PDEATHSIG, static_cast<unsigned long>(SIGKILL), 0UL, 0UL, 0UL);
  if (getppid() != launch.parent) _exit(1);
  for (int stream = 0; stream < 3; ++stream) {
    if (dup2(launch.streams[stream], stream) < 0) return "redirect a rank's streams";
  }
  const std::string& folder = launch.program.folder;
  if (!folder.empty() && chdir(folder.c_str()) != 0) return "enter the working directory";
  // A sandbox may forbid this, and the job is right without it.
  launch.allowed.confine_this_thread();
  setrlimit(RLIMIT_NOFILE, &launch.inheritance.descriptor_limit);
  sigprocmask(SIG_SETMASK, &launch.inheritance.signal_mask, nullptr);
  // The path has a slash, so this searches nothing, but it does run a script that has no #! line.
  execvpe(launch.program.path.c_str(), launch.arguments.data(), launch.environment.data());
  return "";
}

/// posix_spawn can set neither the affinity nor the signal for the parent's death.
[[gnu::noinline]] pid_t start_child(Launch& launch) {
  const pid_t child = vfork();
  if (child != 0) return child;
  launch.failed_step = become_rank(launch);
  launch.error_number = errno;
  _exit(status_not_found);
}

}  // namespace

Spawner::Spawner(const Plan& plan, const Inheritance& inheritance, const std::string& socket_name)
    : plan_(plan),
      inheritance_(inheritance),
      no_input_(
          host::checked_descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null")) {
  for (const Program& program : plan.programs) {
    Environment environment = program.environment;
    environment.set(host::wire::job_variable, socket_name);
    environment.set(host::wire::size_variable, std::to_string(plan.job_size));
    environment.unset(host::wire::rank_variable);
    environments_.push_back(environment.assignments());
  }
}

pid_t Spawner::spawn(const RankPlan& rank_plan, const RankStreams& streams) const {
  const int rank = rank_plan.rank;
  const Program& program = plan_.programs[rank_plan.program];
  Launch launch{program,
                inheritance_,
                rank_plan.binding.allowed,
                {rank == 0 ? STDIN_FILENO : no_input_.get(), streams.output.get(),
                 (streams.error ? streams.error : streams.output).get()},
                exec_array(program.command),
                exec_array(environments_[rank_plan.program])};
  std::string rank_assignment = fmt::format("{}={}", host::wire::rank_variable, rank);
  launch.environment.insert(launch.environment.end() - 1, rank_assignment.data());

  const pid_t child = start_child(launch);
  if (child < 0) fail_to_fork(fmt::format("rank {}", rank));
  if (launch.failed_step == nullptr) return child;
  errno = launch.error_number;
  if (*launch.failed_step != '\0') host::fail_to(launch.failed_step);
  // The file itself was found when the job was planned.
  const char* culprit = launch.error_number == ENOENT ? "the interpreter of " : "";
  throw cannot_run(culprit + program.command.front(), launch.error_number);
}

}  // namespace tutti::cli
