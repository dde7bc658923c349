#include "sim/driver/run.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include "os/descendants.hpp"
#include "sim/driver/file_relay.hpp"
#include "sim/driver/processes.hpp"
#include "sim/driver/report.hpp"
#include "sim/driver/schedule.hpp"

namespace tutti::sim {
namespace {

constexpr std::chrono::milliseconds progress_interval{250};

double seconds_since(os::Time start) {
  return std::chrono::duration<double>(os::Clock::now() - start).count();
}

int become_scheduler(const SimRun& run, const SegmentFile& segment_file, Display& display,
                     FileRelay& relay, const os::Inheritance& inheritance) {
  const bool shows_result = display.is_shown() && run.capture < 0;
  display.route_streams();
  relay.route_streams();
  if (run.capture >= 0) {
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(run.capture, STDOUT_FILENO);
    dup2(run.capture, STDERR_FILENO);
  }
  return schedule(run, segment_file, inheritance, shows_result);
}

std::string progress_of(const SimRun& run, const Header& header, os::Time start) {
  return fmt::format("{}: at {} after {:.0f} s, {} ranks running, {} messages", run.label,
                     format_seconds(to_seconds(header.now)), seconds_since(start),
                     header.running_ranks.load(), header.messages.load());
}

/// Passes signals on and keeps the display up, until the scheduler has ended.
SimResult watch(pid_t scheduler, const SimRun& run, SharedSegment segment, Display& display,
                FileRelay& relay) {
  std::vector watched{SIGCHLD};
  std::ranges::remove_copy_if(ending_signals, std::back_inserter(watched), is_spared_by_nohup);
  const os::Descriptor signals = os::watch_signals(watched);
  const os::Time start = os::Clock::now();
  os::Time due = display.is_shown() ? start + progress_interval : os::never;
  SimResult result;
  int wait_status = 0;
  for (os::EventLoop loop; waitpid(scheduler, &wait_status, WNOHANG) == 0;) {
    loop.on_readable(signals, [&] {
      if (const int signal = os::take_signal(signals); signal != SIGCHLD && signal != 0) {
        kill(scheduler, result.signal = signal);
      }
    });
    loop.on_readable(display.descriptor(), [&] { display.forward(); });
    relay.watch(loop);
    loop.wake_at(due);
    loop.turn();
    if (os::Clock::now() < due) continue;
    display.show(progress_of(run, segment.header(), start));
    due = os::Clock::now() + progress_interval;
  }
  display.forward();
  result.status = relay.finish(os::exit_status_of(wait_status));
  result.messages = segment.header().messages;
  if (WIFSIGNALED(wait_status)) {
    os::kill_descendants();
    complain("the scheduler " + os::describe_exit(wait_status));
  }
  return result;
}

}  // namespace

SimResult run_simulation(const SimRun& run, Display& display) {
  const SegmentFile segment_file(run.plan, run.options);
  Header& header = segment_file.segment().header();
  header.ends_endless_polling = run.options.explore.has_value();
  header.most_messages = run.most_messages;
  FileRelay relay(header.relay, run.capture < 0);
  const os::Inheritance inheritance = os::prepare_to_fork();
  sigset_t suspension;
  sigemptyset(&suspension);
  sigaddset(&suspension, SIGTSTP);
  sigprocmask(SIG_UNBLOCK, &suspension, nullptr);
  const pid_t scheduler = os::fork_child("sim-scheduler", SIGTERM, "the simulation", [&] {
    return become_scheduler(run, segment_file, display, relay, inheritance);
  });
  const SimResult result = watch(scheduler, run, segment_file.segment(), display, relay);
  if (result.status == 0 && run.capture < 0) {
    for (const std::string& sentence : list_left_out(header.omissions, header.now, run.plan)) {
      display.erase();
      complain("left out: " + sentence);
    }
  }
  // For the next run.
  sigprocmask(SIG_SETMASK, &inheritance.signal_mask, nullptr);
  setrlimit(RLIMIT_NOFILE, &inheritance.descriptor_limit);
  return result;
}

}  // namespace tutti::sim
