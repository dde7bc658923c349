#include "cli/sim/processes.hpp"

#include <fcntl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "cli/installation.hpp"
#include "cli/run/descendants.hpp"
#include "cli/run/roster.hpp"
#include "cli/run/spawned.hpp"
#include "host/bootstrap/wire.hpp"

namespace tutti::cli {
namespace {

/// How long a finished rank's `tee` may still write.
constexpr int linger_milliseconds = 200;

// Shared with the signal handler.
sim::Futex* bell = nullptr;
std::atomic<bool> has_signals = false;
std::atomic<int> new_ticks = 0;
std::atomic<int> ending_signal = 0;
std::atomic<pid_t> last_exited = 0;

void note_signal(int signal, siginfo_t* details, void* /*context*/) {
  const int saved_errno = errno;
  if (signal == SIGCHLD) {
    last_exited = details->si_pid;
  } else if (signal == SIGALRM) {
    ++new_ticks;
  } else {
    ending_signal = signal;
  }
  has_signals = true;
  bell->raise();
  errno = saved_errno;
}

void handle_signals() {
  struct sigaction action {};
  action.sa_sigaction = note_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP;
  sigset_t handled;
  sigemptyset(&handled);
  const auto handle = [&](int signal) {
    sigaction(signal, &action, nullptr);
    sigaddset(&handled, signal);
  };
  for (const int signal : ending_signals) {
    if (!is_spared_by_nohup(signal)) handle(signal);
  }
  handle(SIGCHLD);
  handle(SIGALRM);
  sigprocmask(SIG_UNBLOCK, &handled, nullptr);
  constexpr timeval tick{0, 1'000'000 / sim::Cast::ticks_per_second};
  constexpr itimerval timer{tick, tick};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void prepend(Environment& environment, const std::string& name, const std::string& value) {
  const char* before = environment.find(name);
  environment.set(name, before == nullptr ? value : value + ":" + before);
}

/// All that a child needs, made beforehand: it shares the parent's memory until exec.
struct Launch {
  sim::Stage stage;
  int rank;
  const char* path;
  const std::string& folder;
  std::vector<char*> arguments;
  std::vector<char*> environment;
  const host::CpuSet& cpus;
  const sigset_t& signal_mask;
  volatile int error_number = 0;
};

[[gnu::noinline]] pid_t start_child(Launch& launch) {
  const pid_t child = vfork();
  if (child != 0) return child;
  launch.stage.seat(launch.rank).process = getpid();
  if (launch.rank == 0) {
    launch.stage.header().nursery = getpid();
  } else {
    close(STDIN_FILENO);
    open("/dev/null", O_RDONLY);
  }
  launch.cpus.confine_this_thread();
  sigprocmask(SIG_SETMASK, &launch.signal_mask, nullptr);
  if (launch.folder.empty() || chdir(launch.folder.c_str()) == 0) {
    execvpe(launch.path, launch.arguments.data(), launch.environment.data());
  }
  launch.error_number = errno;
  _exit(status_not_found);
}

}  // namespace

bool is_spared_by_nohup(int signal) {
  struct sigaction action {};
  return signal == SIGHUP && sigaction(signal, nullptr, &action) == 0 &&
         action.sa_handler == SIG_IGN;
}

Processes::Processes(const SimPlan& plan, const StageFile& stage_file, const sigset_t& signal_mask)
    : plan_(plan),
      stage_(stage_file.stage()),
      signal_mask_(signal_mask),
      environment_(make_environment(stage_file)),
      seating_(plan, stage_),
      status_({getppid(), plan.program.command.front(), plan.size(), true}),
      lines_(installation_prefix() + "/lib") {
  sim::Header& header = stage_.header();
  const host::FileIdentity output = host::identify(STDOUT_FILENO).value_or(host::FileIdentity{});
  header.output_device = output.device;
  header.output_inode = output.inode;
  header.cpu = std::max(sched_getcpu(), 0);
  const std::vector<int> cpus = host::CpuSet::of_this_thread().members();
  const auto next = std::ranges::upper_bound(cpus, header.cpu);
  header.spare_cpu = next != cpus.end() ? *next : cpus.empty() ? header.cpu : cpus.front();
  own_cpu_.add(header.cpu);
  spare_cpu_.add(header.spare_cpu);
  own_cpu_.confine_this_thread();
  // Whoever wakes the next process is about to sleep, and should not be preempted for it.
  const sched_param priority{};
  sched_setscheduler(0, SCHED_BATCH, &priority);
  adopt_orphans();
  bell = &header.bell;
  handle_signals();
}

Processes::~Processes() {
  // It may still be forking, and its ranks are this process's children only once it has ended.
  if (const pid_t nursery = stage_.header().nursery;
      nursery > 0 && waitpid(nursery, nullptr, WNOHANG) == 0) {
    kill(nursery, SIGKILL);
    waitpid(nursery, nullptr, 0);
  }
  ranks_.erase(stage_.header().nursery);
  rank_of(0);
  for (const auto& [process, rank] : ranks_) kill(process, SIGKILL);
  for (const auto& [process, rank] : ranks_) waitpid(process, nullptr, 0);
  for (int waited = 0; waited < linger_milliseconds;) {
    const pid_t reaped = waitpid(-1, nullptr, WNOHANG);
    if (reaped < 0) return;
    if (reaped > 0) continue;
    usleep(1000);
    ++waited;
  }
  kill_descendants();
}

Environment Processes::make_environment(const StageFile& stage_file) {
  Environment environment = plan_.program.environment;
  std::string library = installation_prefix() + "/lib/tutti/libtutti-simulation.so";
  preloaded_ =
      host::checked_descriptor(open(library.c_str(), O_RDONLY | O_CLOEXEC), "open " + library);
  // The loader would split the name at these.
  if (library.find_first_of(" :") != std::string::npos) {
    library = fmt::format("/proc/{}/fd/{}", getpid(), preloaded_.get());
  }
  prepend(environment, "LD_PRELOAD", library);
  // AddressSanitizer otherwise insists on being loaded first.
  prepend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
  environment.set(sim::stage_variable, stage_file.path());
  environment.unset(sim::seat_variable);
  environment.unset(host::wire::job_variable);
  return environment;
}

// Rank 0's process forks all the ranks if it can, on another core, while the first have their
// turns.
void Processes::start(int rank) {
  const bool is_spawned = rank >= plan_.size();
  if (stage_.header().nursery_is_open && !is_spawned) return;
  const Program& program = is_spawned ? *spawned_[rank - plan_.size()] : plan_.program;
  Environment environment = is_spawned ? program.environment : environment_;
  const sim::Company job = stage_.seat(rank).job;
  environment.set(host::wire::rank_variable, std::to_string(rank - job.first_seat));
  environment.set(host::wire::size_variable, std::to_string(job.size));
  if (is_spawned) environment.set(sim::seat_variable, std::to_string(rank));
  const std::vector<std::string> assignments = environment.assignments();
  Launch launch{stage_,
                rank,
                program.path.c_str(),
                program.folder,
                exec_array(program.command),
                exec_array(assignments),
                rank == 0 ? spare_cpu_ : own_cpu_,
                signal_mask_};
  const pid_t child = start_child(launch);
  if (child < 0) fail_to_fork(fmt::format("rank {}", rank));
  if (is_spawned) ranks_.emplace(child, rank);
  if (launch.error_number == 0) return;
  const char* culprit = launch.error_number == ENOENT ? "the interpreter of " : "";
  throw cannot_run(culprit + program.command.front(), launch.error_number);
}

std::string Processes::spawn(int parent, std::string_view request) {
  try {
    const std::optional<host::SpawnRequest> wanted = host::SpawnRequest::unpack(request);
    if (!wanted) refuse("the request is damaged");
    std::vector<std::shared_ptr<const Program>> programs;
    for (const platform::SpawnedProgram& program : wanted->programs) {
      programs.push_back(
          std::make_shared<Program>(make_program({}, options_for(*wanted, program), environment_)));
    }
    seating_.add(*wanted, parent);
    for (std::size_t index = 0; index < programs.size(); ++index) {
      spawned_.insert(spawned_.end(), wanted->programs[index].ranks, programs[index]);
    }
    return {};
  } catch (const std::exception& error) {
    return error.what();
  }
}

bool Processes::has_news() const { return has_signals.load(std::memory_order_relaxed); }

sim::Cast::News Processes::take_news(std::optional<int> running) {
  has_signals = false;
  News news{.ticks = new_ticks.exchange(0)};
  // Asking for any child takes time in proportion to their number, so that is done at ticks, for
  // signals that were merged. The nursery leaves all its dead ranks at once.
  const pid_t exited = last_exited.exchange(0);
  if (exited > 0) reap(exited, news);
  if (running) reap(stage_.seat(*running).process, news);
  has_had_exits_ |= exited > 0;
  if ((news.ticks > 0 && std::exchange(has_had_exits_, false)) ||
      exited == stage_.header().nursery) {
    while (reap(-1, news)) {
    }
  }
  news.wants_picture = news.ticks > 0 && status_.admit_visitors();
  if (const int signal = ending_signal; signal != 0) {
    news.stop = {status_for_signal(signal),
                 fmt::format("ending the simulation on {}", describe_signal(signal))};
  } else if (plan_.timeout && std::chrono::steady_clock::now() - began_ >= *plan_.timeout) {
    news.timeout = {status_timed_out,
                    fmt::format("the simulation timed out after {} s", plan_.timeout->count())};
  }
  return news;
}

std::string Processes::describe_signal(int signal) const { return cli::describe_signal(signal); }

bool Processes::reap(pid_t process, News& news) {
  int wait_status = 0;
  process = process == 0 ? 0 : waitpid(process, &wait_status, WNOHANG);
  if (process <= 0) return false;
  sim::Header& header = stage_.header();
  if (header.nursery_is_open && process == header.nursery) {
    if (wait_status == 0) return true;
    news.stop = {
        1, fmt::format("cannot start all ranks: {}",
                       header.fork_error != 0
                           ? fmt::format("{}; see `ulimit -u`", std::strerror(header.fork_error))
                           : "the process that forks them was killed")};
  } else if (const std::optional<int> rank = rank_of(process)) {
    ranks_.erase(process);
    news.exits.push_back({*rank, wait_status});
    // A script has left its program behind, which must not go on using the stage.
    const pid_t member = stage_.seat(*rank).member;
    if (member > 0 && member != process && !rank_of(member) &&
        waitpid(member, nullptr, WNOHANG) == 0) {
      kill(member, SIGKILL);
    }
  }
  return true;
}

std::optional<int> Processes::rank_of(pid_t process) {
  const sim::Header& header = stage_.header();
  for (; known_ranks_ < plan_.size(); ++known_ranks_) {
    const pid_t born = stage_.seat(known_ranks_).process;
    if (born == 0 || (header.nursery_is_open && born == header.nursery)) break;
    ranks_.emplace(born, known_ranks_);
  }
  const auto found = ranks_.find(process);
  return found == ranks_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace tutti::cli
