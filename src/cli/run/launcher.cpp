#include "cli/run/launcher.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/run/descendants.hpp"
#include "cli/run/descriptor_limit.hpp"
#include "cli/run/keeper.hpp"
#include "cli/run/roster.hpp"

namespace tutti::cli {
namespace {

// Any other signal that kills the launcher has the effect of SIGKILL: the keeper ends the job.
constexpr std::array relayed_signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

/// The whole system has 4,096 terminals by default.
constexpr int max_terminals = 256;

/// After a signal, for gathering and writing --report and --trace.
constexpr std::chrono::seconds time_for_report{20};

// Shared with the signal handlers.
volatile std::sig_atomic_t notice_descriptor = -1;
volatile std::sig_atomic_t seconds_to_give_up = termination_grace.count() + 1;
volatile std::sig_atomic_t ending_signal = 0;
volatile std::sig_atomic_t interrupted_by_keyboard = 0;

void give_up_on_output(int /*signal*/) { _exit(status_for_signal(ending_signal)); }

void notify(int signal, bool from_terminal) {
  const SignalNotice notice{static_cast<std::uint8_t>(signal), from_terminal};
  [[maybe_unused]] const ssize_t written = write(notice_descriptor, &notice, sizeof notice);
}

/// Stops this process as the signal would have, between telling the keeper of both turns.
void suspend(int signal, siginfo_t* details, void* /*context*/) {
  const int saved_errno = errno;
  notify(signal, details->si_code == SI_KERNEL);
  const struct sigaction by_default {};
  struct sigaction own {};
  sigaction(signal, &by_default, &own);
  (void)std::raise(signal);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  sigaction(signal, &own, nullptr);
  notify(SIGCONT, false);
  errno = saved_errno;
}

void relay(int signal, siginfo_t* details, void* /*context*/) {
  const int saved_errno = errno;
  // The kernel's SIGHUP may go to the leader of the session alone.
  const bool from_terminal = details->si_code == SI_KERNEL && signal != SIGHUP;
  notify(signal, from_terminal);
  if (signal != SIGUSR1 && signal != SIGUSR2 && ending_signal == 0) {
    ending_signal = signal;
    interrupted_by_keyboard = from_terminal && signal == SIGINT ? 1 : 0;
    // A reader that has stalled must not keep the launcher alive after its job.
    (void)std::signal(SIGALRM, give_up_on_output);
    alarm(seconds_to_give_up);
  }
  errno = saved_errno;
}

void relay_signals_to(const host::Descriptor& notices, Suspension suspension) {
  notice_descriptor = notices.get();
  fcntl(notices.get(), F_SETFL, O_NONBLOCK);
  struct sigaction action {};
  action.sa_sigaction = relay;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigfillset(&action.sa_mask);
  for (const int signal : relayed_signals) {
    struct sigaction before {};
    sigaction(signal, nullptr, &before);
    const bool under_nohup = signal == SIGHUP && before.sa_handler == SIG_IGN;
    if (!under_nohup) sigaction(signal, &action, nullptr);
  }
  action.sa_sigaction = suspend;
  if (suspension == Suspension::relayed && std::signal(SIGTSTP, SIG_IGN) != SIG_IGN) {
    sigaction(SIGTSTP, &action, nullptr);
  }
  (void)std::signal(SIGPIPE, SIG_IGN);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

int wait_for_keeper(pid_t keeper) {
  int wait_status = 0;
  if (waitpid(keeper, &wait_status, 0) < 0) host::fail_to("wait for the job");
  if (WIFEXITED(wait_status)) return WEXITSTATUS(wait_status);
  kill_descendants();
  const int signal = WTERMSIG(wait_status);
  complain(fmt::format("the job's keeper process was killed by {}", describe_signal(signal)));
  return status_for_signal(signal);
}

}  // namespace

Inheritance prepare_to_fork() {
  fill_standard_streams();
  adopt_orphans();
  // If the caller ignored it, the kernel would discard exit statuses.
  (void)std::signal(SIGCHLD, SIG_DFL);
  Inheritance inheritance;
  inheritance.descriptor_limit = raise_descriptor_limit();
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &inheritance.signal_mask);
  return inheritance;
}

std::vector<Writer> writers_of(const Plan& plan) {
  std::vector<Writer> writers;
  for (const RankPlan& rank : plan.ranks) {
    writers.push_back({.tag = plan.tag_output ? fmt::format("[{}] ", rank.rank) : "",
                       .may_prompt = rank.rank == 0,
                       .may_have_terminal = writers.size() < max_terminals});
  }
  return writers;
}

KeeperProcess fork_keeper(std::unique_ptr<Output>& output, const KeeperWork& work) {
  host::Pipe notices = host::make_pipe();
  host::Pipe reports = host::make_pipe();
  KeeperLinks links{std::move(notices.reader), std::move(reports.writer),
                    output->take_rank_streams()};

  const pid_t keeper = fork();
  if (keeper < 0) fail_to_fork("the job");
  if (keeper == 0) {
    output.reset();
    notices = {};
    reports = {};
    _exit(work(links));
  }
  return {keeper, std::move(notices.writer), std::move(reports.reader)};
}

int launch_with(std::unique_ptr<Output> output, Suspension suspension, bool writes_report,
                const KeeperWork& work) {
  if (writes_report) seconds_to_give_up = seconds_to_give_up + time_for_report.count();
  const KeeperProcess keeper = fork_keeper(output, work);
  relay_signals_to(keeper.notices, suspension);
  output->forward(keeper.reports);
  const int status = wait_for_keeper(keeper.process);

  // A shell stops its script on Ctrl-C only if the command died of the signal.
  if (interrupted_by_keyboard != 0) {
    (void)std::signal(SIGINT, SIG_DFL);
    (void)std::raise(SIGINT);
  }
  return status == 0 && output->failed() ? 1 : status;
}

int launch(const Plan& plan) {
  const Inheritance inheritance = prepare_to_fork();
  return launch_with(
      std::make_unique<Output>(writers_of(plan)), Suspension::unnoticed, plan.reporter != nullptr,
      [&](KeeperLinks& links) { return keep_job(plan, inheritance, links, nullptr); });
}

}  // namespace tutti::cli
