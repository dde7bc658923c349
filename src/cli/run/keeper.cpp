#include "cli/run/keeper.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <map>
#include <set>

#include "cli/hosts/uplink.hpp"
#include "cli/run/descendants.hpp"
#include "cli/watch/overseer.hpp"

namespace tutti::cli {
namespace {

/// How long processes get to end by themselves: rank 0 may be about to print why all are giving
/// up, or a finished rank's `tee` may still be writing.
constexpr std::chrono::milliseconds linger{200};

/// The first failure, which alone is reported: later ones are mostly its consequences.
class Verdict {
 public:
  Verdict(const host::Descriptor& reports, Uplink* uplink) : reports_(reports), uplink_(uplink) {}

  void record(int status, std::string_view message, bool ends_job = true) {
    // The other hosts must also hear of the first failure that ends the job.
    if (uplink_ != nullptr && (!status_ || (ends_job && !ending_))) {
      uplink_->send(Kind::failure, status, message, ends_job);
    }
    ending_ |= ends_job;
    if (status_) return;
    status_ = status;
    message_ = message;
    if (uplink_ == nullptr) host::write_all(reports_.get(), diagnostic(message));
  }
  int status() const { return status_.value_or(0); }
  const std::string& message() const { return message_; }

 private:
  const host::Descriptor& reports_;
  Uplink* uplink_;
  std::optional<int> status_;
  std::string message_;
  bool ending_ = false;
};

class Keeper {
 public:
  Keeper(const Plan& plan, const host::Descriptor& notices, Uplink* uplink, Verdict& verdict)
      : plan_(plan),
        notices_(notices),
        uplink_(uplink),
        verdict_(verdict),
        roster_(
            plan, uplink, [this](const Failure& failure) { handle(failure); },
            [this](diagnosis::Testimony testimony) { pass_up(std::move(testimony)); }) {
    if (uplink != nullptr) return;
    overseer_.emplace(JobTitle{getppid(), plan.programs.front().command.front(), plan.job_size},
                      plan.timeout,
                      [this](const diagnosis::Question& question) { roster_.ask(question); });
  }

  void start_ranks(const Inheritance& inheritance, std::vector<RankStreams> streams) {
    const Spawner spawner(plan_, inheritance, roster_.socket_name());
    if (plan_.recording) plan_.recording->note_start();
    for (std::size_t index = 0; index < plan_.ranks.size(); ++index) {
      const RankPlan& rank = plan_.ranks[index];
      roster_.set_output(rank.rank, streams[index].output);
      ranks_.emplace(spawner.spawn(rank, std::exchange(streams[index], {})), rank.rank);
    }
  }

  /// True when all of the job has ended; false when what is left of it is to be killed.
  bool supervise() {
    for (serve_uplink(); Clock::now() < kill_at_; serve_uplink()) {
      std::array watched{
          pollfd{notices_.get(), POLLIN, 0}, pollfd{children_.get(), POLLIN, 0},
          pollfd{roster_.descriptor(), POLLIN, 0},
          pollfd{uplink_ != nullptr ? uplink_->descriptor() : overseer_->descriptor().get(), POLLIN,
                 0}};
      wait_for(watched,
               std::min({terminate_at_, kill_at_, roster_.deadline(),
                         uplink_ != nullptr ? uplink_->deadline() : overseer_->deadline()}));
      if (watched[0].revents != 0) read_notice();
      const bool has_children = watched[1].revents == 0 || reap();
      roster_.serve();
      if (!has_children) return true;
      if (ranks_.empty() && !roster_.has_offspring()) wind_down();
      check_deadlines();
    }
    signal_everything(SIGKILL);
    return false;
  }

 private:
  void handle(const Failure& failure) {
    verdict_.record(failure.status, failure.message, failure.ends_job);
    if (failure.ends_job) wind_down();
  }

  void pass_up(diagnosis::Testimony testimony) {
    if (overseer_) return overseer_->hear(std::move(testimony));
    uplink_->send(Kind::testimony, testimony);
  }

  void stand_down() {
    if (overseer_) overseer_->stand_down();
    if (plan_.recording) plan_.recording->note_ending();
  }

  void wind_down() {
    stand_down();
    if (kill_at_ == never) terminate_at_ = std::min(terminate_at_, Clock::now() + linger);
  }

  /// With no signal, only starts the countdown to SIGKILL.
  void terminate(std::optional<int> signal) {
    if (kill_at_ != never) return;
    if (signal) signal_everything(*signal);
    stand_down();
    terminate_at_ = never;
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
      if (uplink_ != nullptr) return uplink_->close();  // Its agent reports the host as lost.
      verdict_.record(status_for_signal(SIGKILL), launcher_killed);
      return;
    }
    if (notice.ends_job())
      verdict_.record(status_for_signal(notice.signal), describe_ending(notice));
    pass_on(notice);
  }

  void pass_on(SignalNotice notice) {
    const bool delivered = notice.from_terminal && plan_.shares_terminal;
    if (notice.ends_job()) {
      terminate(delivered ? std::nullopt : std::optional<int>(notice.signal));
    } else if (notice.signal == SIGUSR1 || notice.signal == SIGUSR2) {
      // To the MPI program itself, as a wrapper script would die of it.
      for (const auto& [process, rank] : ranks_) {
        kill(roster_.member(rank).value_or(process), notice.signal);
      }
    } else if (!delivered) {
      // The kernel may discard SIGTSTP where there is no shell to resume the process.
      signal_everything(notice.signal == SIGTSTP ? SIGSTOP : notice.signal);
    }
  }

  void serve_uplink() {
    if (uplink_ == nullptr) return;
    while (const std::optional<Message> message = uplink_->take()) obey(*message);
    if (!uplink_->open()) kill_at_ = at_once;
  }

  void obey(const Message& message) {
    if (message.kind == Kind::card_table) {
      const auto [round, table] = fields_of<int, std::string>(message);
      roster_.hand_out_cards(round, table);
    } else if (message.kind == Kind::signal) {
      const auto [signal, from_terminal] = fields_of<std::uint8_t, bool>(message);
      pass_on({signal, from_terminal});
    } else if (message.kind == Kind::question) {
      roster_.ask(std::get<0>(fields_of<diagnosis::Question>(message)));
    } else if (message.kind == Kind::wind_down) {
      wind_down();
    } else if (message.kind == Kind::hurry) {
      const std::chrono::milliseconds grace(std::get<0>(fields_of<long>(message)));
      terminate(SIGTERM);
      kill_at_ = std::min(kill_at_, Clock::now() + grace);
    }
  }

  /// False if no child is left.
  bool reap() {
    take_signal(children_);
    while (true) {
      int wait_status = 0;
      const pid_t process = waitpid(-1, &wait_status, WNOHANG);
      if (process <= 0) return process == 0;
      if (const auto rank = ranks_.extract(process)) {
        roster_.process_ended(rank.mapped(), wait_status);
      }
    }
  }

  void check_deadlines() {
    const std::optional<Failure> failure = overseer_ ? overseer_->serve() : std::nullopt;
    if (failure) verdict_.record(failure->status, failure->message);
    if (failure || Clock::now() >= terminate_at_) terminate(SIGTERM);
  }

  const Plan& plan_;
  const host::Descriptor& notices_;
  Uplink* uplink_;
  Verdict& verdict_;
  Roster roster_;
  std::optional<Overseer> overseer_;  ///< Unless there is an uplink.
  host::Descriptor children_ = watch_signals({SIGCHLD});
  std::map<pid_t, int> ranks_;  ///< Those still running.
  Time terminate_at_ = never;
  Time kill_at_ = never;
};

/// Passes on what the ranks recorded, or writes the files from it. Returns the job's status.
int hand_in_record(const Plan& plan, Verdict& verdict, const KeeperLinks& links, Uplink* uplink) {
  try {
    std::vector<int> ranks;
    for (const RankPlan& rank : plan.ranks) ranks.push_back(rank.rank);
    std::vector<report::HostRecord> records;
    records.push_back(take_record(*plan.recording, ranks));
    records.front().cores = plan.usable_cores;
    if (uplink == nullptr) {
      return plan.reporter->write({verdict.status(), verdict.message()}, std::move(records),
                                  links.reports.get());
    }
    uplink->send(Kind::record, records.front());
  } catch (const std::exception& error) {
    verdict.record(status_of(error), error.what(), false);
  }
  return verdict.status();
}

}  // namespace

std::string describe_ending(SignalNotice notice) {
  return fmt::format("ending the job on {}", describe_signal(notice.signal));
}

int keep_job(const Plan& plan, const Inheritance& inheritance, KeeperLinks& links,
             Uplink* uplink) noexcept {
  // A name of its own keeps it from a `killall mpiexec`.
  prctl(PR_SET_NAME, "job-keeper", 0UL, 0UL, 0UL);
  adopt_orphans();
  Verdict verdict(links.reports, uplink);
  bool all_ended = false;
  try {
    Keeper keeper(plan, links.notices, uplink, verdict);
    keeper.start_ranks(inheritance, std::move(links.streams));
    // The ranks stay in the launcher's process group, so the terminal treats them as any command.
    // The keeper leaves it, to outlive a SIGKILL to the group.
    setpgid(0, 0);
    all_ended = keeper.supervise();
  } catch (const std::exception& error) {
    verdict.record(status_of(error), error.what());
  }
  if (!all_ended) kill_descendants();
  const int status =
      plan.recording ? hand_in_record(plan, verdict, links, uplink) : verdict.status();
  if (uplink != nullptr) uplink->send(Kind::kept);
  return status;
}

}  // namespace tutti::cli
