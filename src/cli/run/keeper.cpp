#include "cli/run/keeper.hpp"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <map>
#include <set>

#include "cli/run/descendants.hpp"
#include "cli/run/roster.hpp"

namespace tutti::cli {
namespace {

/// How long processes get to end by themselves: rank 0 may be about to print why all are giving
/// up, or a finished rank's `tee` may still be writing.
constexpr std::chrono::milliseconds linger{200};

host::Descriptor watch_children() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  return host::checked_descriptor(signalfd(-1, &signals, SFD_CLOEXEC), "watch the ranks");
}

/// The first failure, which alone is reported: later ones are mostly its consequences.
class Verdict {
 public:
  explicit Verdict(const host::Descriptor& reports) : reports_(reports) {}

  void record(int status, std::string_view message) {
    if (status_) return;
    status_ = status;
    host::write_all(reports_.get(), diagnostic(message));
  }
  int status() const { return status_.value_or(0); }

 private:
  const host::Descriptor& reports_;
  std::optional<int> status_;
};

class Keeper {
 public:
  Keeper(const Plan& plan, const host::Descriptor& notices, Verdict& verdict)
      : plan_(plan),
        notices_(notices),
        verdict_(verdict),
        roster_(plan, [this](const Failure& failure) { handle(failure); }) {
    if (plan.timeout)
      timeout_at_ = Clock::now() + std::chrono::ceil<Clock::duration>(*plan.timeout);
  }

  void start_ranks(const Inheritance& inheritance, std::vector<RankStreams> streams) {
    const Spawner spawner(plan_, inheritance, roster_.socket_name());
    for (int rank = 0; rank < plan_.size(); ++rank) {
      roster_.set_output(rank, streams[rank].output);
      ranks_.emplace(spawner.spawn(rank, std::exchange(streams[rank], {})), rank);
    }
  }

  /// True when all of the job has ended; false when what is left of it is to be killed.
  bool supervise() {
    while (Clock::now() < kill_at_) {
      std::array watched{pollfd{notices_.get(), POLLIN, 0}, pollfd{children_.get(), POLLIN, 0},
                         pollfd{roster_.descriptor(), POLLIN, 0}};
      wait_for(watched, std::min({timeout_at_, terminate_at_, kill_at_, roster_.deadline()}));
      if (watched[0].revents != 0) read_notice();
      if (watched[1].revents != 0 && !reap()) return true;
      roster_.serve();
      check_deadlines();
    }
    signal_everything(SIGKILL);
    return false;
  }

 private:
  void handle(const Failure& failure) {
    verdict_.record(failure.status, failure.message);
    if (failure.ends_job) wind_down();
  }

  void wind_down() {
    timeout_at_ = never;
    if (kill_at_ == never) terminate_at_ = std::min(terminate_at_, Clock::now() + linger);
  }

  /// With no signal, only starts the countdown to SIGKILL.
  void terminate(std::optional<int> signal) {
    if (kill_at_ != never) return;
    if (signal) signal_everything(*signal);
    timeout_at_ = terminate_at_ = never;
    kill_at_ = Clock::now() + termination_grace;
  }

  void signal_everything(int signal) const {
    const std::vector<pid_t> descendants = find_descendants();
    std::set<pid_t> processes(descendants.begin(), descendants.end());
    for (const auto& [process, rank] : ranks_) processes.insert(process);
    for (const pid_t process : processes) kill(process, signal);
  }

  void read_notice() {
    SignalNotice notice;
    if (read(notices_.get(), &notice, sizeof notice) != sizeof notice) {
      kill_at_ = at_once;
    } else if (notice.signal == SIGUSR1 || notice.signal == SIGUSR2) {
      // To the MPI program itself, as a wrapper script would die of it.
      for (const auto& [process, rank] : ranks_) {
        kill(roster_.member(rank).value_or(process), notice.signal);
      }
    } else {
      verdict_.record(status_for_signal(notice.signal),
                      fmt::format("ending the job on {}", describe_signal(notice.signal)));
      terminate(notice.from_terminal ? std::nullopt : std::optional<int>(notice.signal));
    }
  }

  /// False if no child is left.
  bool reap() {
    signalfd_siginfo ignored;
    if (read(children_.get(), &ignored, sizeof ignored) < 0) host::fail_to("watch the ranks");
    while (true) {
      int wait_status = 0;
      const pid_t process = waitpid(-1, &wait_status, WNOHANG);
      if (process <= 0) return process == 0;
      if (const auto rank = ranks_.extract(process)) {
        roster_.process_ended(rank.mapped(), wait_status);
      }
      if (ranks_.empty()) wind_down();
    }
  }

  void check_deadlines() {
    const Time now = Clock::now();
    if (now >= timeout_at_) {
      verdict_.record(status_timed_out,
                      fmt::format("the job timed out after {} s", plan_.timeout->count()));
    }
    if (now >= std::min(timeout_at_, terminate_at_)) terminate(SIGTERM);
  }

  const Plan& plan_;
  const host::Descriptor& notices_;
  Verdict& verdict_;
  Roster roster_;
  host::Descriptor children_ = watch_children();
  std::map<pid_t, int> ranks_;  ///< Those still running.
  Time timeout_at_ = never;
  Time terminate_at_ = never;
  Time kill_at_ = never;
};

}  // namespace

int keep_job(const Plan& plan, const Inheritance& inheritance, KeeperLinks& links) noexcept {
  // A name of its own keeps it from a `killall mpiexec`.
  prctl(PR_SET_NAME, "job-keeper", 0UL, 0UL, 0UL);
  adopt_orphans();
  Verdict verdict(links.reports);
  try {
    Keeper keeper(plan, links.notices, verdict);
    keeper.start_ranks(inheritance, std::move(links.streams));
    // The ranks stay in the launcher's process group, so the terminal treats them as any command.
    // The keeper leaves it, to outlive a SIGKILL to the group.
    setpgid(0, 0);
    if (keeper.supervise()) return verdict.status();
  } catch (const CommandError& error) {
    verdict.record(error.status(), error.what());
  } catch (const std::exception& error) {
    verdict.record(1, error.what());
  }
  kill_descendants();
  return verdict.status();
}

}  // namespace tutti::cli
