#include "cli/sim/run.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <numeric>

#include "cli/run/descendants.hpp"
#include "cli/run/roster.hpp"
#include "cli/sim/processes.hpp"
#include "cli/sim/report.hpp"
#include "sim/scheduler/scheduler.hpp"

namespace tutti::cli {
namespace {

constexpr std::chrono::milliseconds progress_interval{250};
constexpr std::size_t links_on_page = 100;

double seconds_since(Time start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Returns the run's status.
int write_report(const SimRun& run, const sim::Outcome& outcome, const sim::Network& network,
                 const std::optional<report::ReorderingGain>& gain) {
  report::Recording& recording = *run.plan.recording;
  if (outcome.status == 0 && !run.is_last) {
    recording.discard();
    return 0;
  }
  Reporter::Ending ending{outcome.status, outcome.failure + outcome.picture};
  ending.reordering = gain;
  for (const sim::LinkLoad& link : network.busiest_links(links_on_page)) {
    ending.links.push_back({link.name, link.bytes, link.busy_seconds});
  }
  std::vector<int> ranks(run.plan.hosts.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  recording.note_simulated_end(outcome.time);
  std::vector<report::HostRecord> records;
  records.push_back(take_record(recording, ranks));
  return run.plan.reporter->write(std::move(ending), std::move(records), STDERR_FILENO);
}

int schedule(const SimRun& run, const StageFile& stage_file, const sigset_t& signal_mask,
             bool shows_result) {
  const Time start = Clock::now();
  stage_file.stage().header().logs_topologies =
      shows_result || run.summary || run.options.run.report.page;
  sim::Noise noise{.seed = run.seed};
  noise.jitter = run.options.jitter.value_or(noise.jitter);
  sim::Network network(*run.plan.machine, run.plan.model, noise);
  sim::Outcome outcome;
  {
    Processes processes(run.plan, stage_file, signal_mask);
    outcome = sim::Scheduler(stage_file.stage(), network, processes,
                             settings_in(run.plan.program.environment))
                  .run();
  }
  const double real_seconds = seconds_since(start);
  host::write_all(STDERR_FILENO, describe_failure(outcome));
  // Of many seeds, only the one that ends the search is shown.
  const std::optional<report::ReorderingGain> gain =
      run.is_last || outcome.status != 0
          ? find_reordering_gain(outcome.topologies, stage_file.stage().names())
          : std::nullopt;
  if (shows_result && outcome.status == 0) {
    host::write_all(STDERR_FILENO, describe_result(outcome, run.plan, real_seconds, gain));
  }
  const int status =
      run.plan.recording ? write_report(run, outcome, network, gain) : outcome.status;
  if (run.summary) {
    run.summary->replace_with(
        summary_json(outcome, run.plan, run.options, run.seed, real_seconds, gain));
  }
  return status;
}

[[noreturn]] void become_scheduler(const SimRun& run, const StageFile& stage_file, Display& display,
                                   const sigset_t& signal_mask, pid_t parent) {
  // A name of its own keeps it from a `killall tutti`.
  prctl(PR_SET_NAME, "sim-scheduler", 0UL, 0UL, 0UL);
  prctl(PR_SET_PDEATHSIG, static_cast<unsigned long>(SIGTERM), 0UL, 0UL, 0UL);
  if (getppid() != parent) _exit(1);
  const bool shows_result = display.is_shown() && run.capture < 0;
  display.route_streams();
  if (run.capture >= 0) {
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(run.capture, STDOUT_FILENO);
    dup2(run.capture, STDERR_FILENO);
  }
  try {
    _exit(schedule(run, stage_file, signal_mask, shows_result));
  } catch (const CommandError& error) {
    complain(error.what());
    _exit(error.status());
  } catch (const std::exception& error) {
    complain(error.what());
    _exit(1);
  }
}

std::string progress_of(const SimRun& run, const sim::Header& header, Time start) {
  return fmt::format("{}: at {} after {:.0f} s, {} ranks running, {} messages", run.label,
                     format_seconds(sim::to_seconds(header.now)), seconds_since(start),
                     header.running_ranks.load(), header.messages.load());
}

/// Passes signals on and keeps the display up, until the scheduler has ended.
SimResult watch(pid_t scheduler, const SimRun& run, sim::Stage stage, Display& display) {
  sigset_t watched;
  sigemptyset(&watched);
  sigaddset(&watched, SIGCHLD);
  for (const int signal : ending_signals) {
    if (!is_spared_by_nohup(signal)) sigaddset(&watched, signal);
  }
  const host::Descriptor signals = host::checked_descriptor(
      signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK), "watch the simulation");
  const Time start = Clock::now();
  Time due = display.is_shown() ? start + progress_interval : never;
  SimResult result;
  int wait_status = 0;
  while (waitpid(scheduler, &wait_status, WNOHANG) == 0) {
    std::array descriptors{pollfd{signals.get(), POLLIN, 0},
                           pollfd{display.descriptor(), POLLIN, 0}};
    wait_for(descriptors, due);
    display.forward();
    if (signalfd_siginfo news;
        read(signals.get(), &news, sizeof news) > 0 && news.ssi_signo != SIGCHLD) {
      kill(scheduler, static_cast<int>(news.ssi_signo));
      result.signal = static_cast<int>(news.ssi_signo);
    }
    if (Clock::now() < due) continue;
    display.show(progress_of(run, stage.header(), start));
    due = Clock::now() + progress_interval;
  }
  display.forward();
  result.status =
      WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : status_for_signal(WTERMSIG(wait_status));
  if (WIFSIGNALED(wait_status)) {
    kill_descendants();
    complain(fmt::format("the scheduler was killed by {}", describe_signal(WTERMSIG(wait_status))));
  }
  return result;
}

}  // namespace

SimResult run_simulation(const SimRun& run, Display& display) {
  const StageFile stage_file(run.plan, run.options);
  adopt_orphans();
  // If the caller ignored it, the kernel would discard exit statuses.
  (void)std::signal(SIGCHLD, SIG_DFL);
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigdelset(&all, SIGTSTP);
  sigprocmask(SIG_SETMASK, &all, &before);
  const pid_t parent = getpid();
  const pid_t scheduler = fork();
  if (scheduler < 0) fail_to_fork("the simulation");
  if (scheduler == 0) become_scheduler(run, stage_file, display, before, parent);
  const SimResult result = watch(scheduler, run, stage_file.stage(), display);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return result;
}

}  // namespace tutti::cli
