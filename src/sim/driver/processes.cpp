#include "sim/driver/processes.hpp"

#include <fcntl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "host/bootstrap/wire.hpp"
#include "launch/spawned.hpp"
#include "launch/supervision/leftovers.hpp"
#include "os/descendants.hpp"
#include "os/limits.hpp"
#include "os/system.hpp"

namespace tutti::sim {
namespace {

// Shared with the signal handler.
Futex* bell = nullptr;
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
  constexpr timeval tick{0, 1'000'000 / Executor::ticks_per_second};
  constexpr itimerval timer{tick, tick};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

}  // namespace

Processes::Processes(const SimPlan& plan, const SegmentFile& segment_file,
                     const os::Inheritance& inheritance)
    : plan_(plan),
      segment_(segment_file.segment()),
      inheritance_(inheritance),
      preloading_(plan, segment_file, "libtutti-simulation.so"),
      slot_table_(plan, segment_),
      status_({getppid(), plan.program.command.front(), plan.size(), true}),
      lines_(os::installation_prefix() + "/lib") {
  Header& header = segment_.header();
  std::tie(own_cpu_, spare_cpu_) = choose_cpus(header);
  own_cpu_.confine_this_thread();
  // Whoever wakes the next process is about to sleep, and should not be preempted for it.
  const sched_param priority{};
  sched_setscheduler(0, SCHED_BATCH, &priority);
  os::adopt_orphans();
  bell = &header.bell;
  handle_signals();
}

Processes::~Processes() {
  // It may still be forking, and its ranks are this process's children only once it has ended.
  if (const pid_t fork_server = segment_.header().fork_server;
      fork_server > 0 && waitpid(fork_server, nullptr, WNOHANG) == 0) {
    kill(fork_server, SIGKILL);
    waitpid(fork_server, nullptr, 0);
  }
  ranks_.erase(segment_.header().fork_server);
  rank_of(0);
  for (const auto& [process, rank] : ranks_) kill(process, SIGKILL);
  for (const auto& [process, rank] : ranks_) waitpid(process, nullptr, 0);
  const std::vector inputs{os::identify(STDIN_FILENO).value_or(os::FileIdentity{})};
  launch::Leftovers leftovers(inputs, complain);
  os::Time kill_others_at = has_failed_ ? os::Clock::now() + launch::linger : os::never;
  const os::Time last = has_failed_ ? os::Clock::now() + launch::termination_grace : os::never;
  for (pid_t reaped = 0; (reaped = waitpid(-1, nullptr, WNOHANG)) >= 0 && ending_signal == 0;) {
    if (reaped > 0) continue;
    if (os::Clock::now() >= kill_others_at) {
      for (const pid_t process : launch::sort_descendants(inputs).others) kill(process, SIGKILL);
      kill_others_at = os::never;
    }
    if (os::Clock::now() >= last || !leftovers.serve()) break;
    usleep(1000);
  }
  os::kill_descendants();
}

// Rank 0's process forks all the ranks if it can, on another core, while the first have their
// turns.
void Processes::start(int rank) {
  const bool is_spawned = rank >= plan_.size();
  if (segment_.header().fork_server_is_open && !is_spawned) return;
  const launch::Program& program = is_spawned ? *spawned_[rank - plan_.size()] : plan_.program;
  os::Environment environment = is_spawned ? program.environment : preloading_.environment();
  launch::set_place(environment, segment_.slot(rank).place(rank));
  if (is_spawned) environment.set(slot_variable, std::to_string(rank));
  const os::Descriptor no_input(rank == 0 ? -1 : open("/dev/null", O_RDONLY | O_CLOEXEC));
  const auto attach = [&] {
    segment_.slot(rank).process = getpid();
    if (rank == 0) segment_.header().fork_server = getpid();
  };
  const pid_t child = os::start_process({program.path,
                                         program.command,
                                         environment.assignments(),
                                         program.folder,
                                         {no_input.get(), -1, -1},
                                         rank == 0 ? &spare_cpu_ : &own_cpu_,
                                         &inheritance_,
                                         attach},
                                        fmt::format("rank {}", rank));
  if (is_spawned) ranks_.emplace(child, rank);
}

// A rank that gives the turn back, a wake request and a signal all ring the bell.
bool Processes::await_turn(int rank) {
  while (true) {
    const std::uint32_t seen = bell->value();
    if (segment_.slot(rank).turn.value() == 0) return true;
    if (has_news()) return false;
    bell->sleep_while(seen);
  }
}

void Processes::await_event() {
  const std::uint32_t seen = bell->value();
  if (segment_.header().first_wake_request == 0 && !has_news()) bell->sleep_while(seen);
}

std::optional<host::Stillness> Processes::look_at_threads(int rank) const {
  const RankSlot& slot = segment_.slot(rank);
  return host::Stillness::of(slot.mpi_process != 0 ? slot.mpi_process : slot.process);
}

std::string Processes::spawn(int parent, std::string_view request) {
  try {
    const auto wanted = unpacked<host::SpawnRequest>(request);
    std::vector<std::shared_ptr<const launch::Program>> programs;
    for (const platform::SpawnedProgram& program : wanted.programs) {
      programs.push_back(std::make_shared<launch::Program>(launch::make_program(
          {}, launch::options_for(wanted, program), preloading_.environment())));
    }
    slot_table_.add(wanted, parent);
    for (std::size_t index = 0; index < programs.size(); ++index) {
      spawned_.insert(spawned_.end(), wanted.programs[index].ranks, programs[index]);
    }
    return {};
  } catch (const std::exception& error) {
    return error.what();
  }
}

bool Processes::has_news() const { return has_signals.load(std::memory_order_relaxed); }

Executor::News Processes::take_news(std::optional<int> running) {
  has_signals = false;
  News news{.ticks = new_ticks.exchange(0)};
  // Asking for any child takes time in proportion to their number, so that is done at ticks, for
  // signals that were merged. The fork server leaves all its dead ranks at once.
  const pid_t exited = last_exited.exchange(0);
  if (exited > 0) reap(exited, news);
  if (running) reap(segment_.slot(*running).process, news);
  has_had_exits_ |= exited > 0;
  if ((news.ticks > 0 && std::exchange(has_had_exits_, false)) ||
      exited == segment_.header().fork_server) {
    while (reap(-1, news)) {
    }
  }
  news.wants_picture = news.ticks > 0 && status_.admit_clients();
  if (const int signal = ending_signal; signal != 0) {
    news.stop = {status_for_signal(signal),
                 fmt::format("ending the simulation on {}", os::describe_signal(signal))};
  } else if (plan_.timeout && std::chrono::steady_clock::now() - began_ >= *plan_.timeout) {
    news.timeout = {status_timed_out, describe_timeout(plan_)};
  }
  return news;
}

bool Processes::reap(pid_t process, News& news) {
  int wait_status = 0;
  process = process == 0 ? 0 : waitpid(process, &wait_status, WNOHANG);
  if (process <= 0) return false;
  Header& header = segment_.header();
  if (header.fork_server_is_open && process == header.fork_server) {
    if (wait_status == 0) return true;
    news.stop = {1, fmt::format("cannot start all ranks: {}",
                                header.fork_error != 0 ? std::strerror(header.fork_error) +
                                                             os::limit_behind(header.fork_error)
                                                       : "the process that forks them was killed")};
  } else if (const std::optional<int> rank = rank_of(process)) {
    ranks_.erase(process);
    news.exits.push_back({*rank, wait_status});
    // A script has left its program behind, which must not go on using the segment.
    const pid_t member = segment_.slot(*rank).mpi_process;
    if (member > 0 && member != process && !rank_of(member) &&
        waitpid(member, nullptr, WNOHANG) == 0) {
      kill(member, SIGKILL);
    }
  }
  return true;
}

std::optional<int> Processes::rank_of(pid_t process) {
  const Header& header = segment_.header();
  for (; known_ranks_ < plan_.size(); ++known_ranks_) {
    const pid_t born = segment_.slot(known_ranks_).process;
    if (born == 0 || (header.fork_server_is_open && born == header.fork_server)) break;
    ranks_.emplace(born, known_ranks_);
  }
  const auto found = ranks_.find(process);
  return found == ranks_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace tutti::sim
