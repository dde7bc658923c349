#include "cli/sweep/runner.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "os/environment.hpp"
#include "os/event_loop.hpp"
#include "os/process.hpp"
#include "sim/driver/display.hpp"
#include "sim/driver/processes.hpp"
#include "sim/driver/report.hpp"

namespace tutti::sweep {
namespace {

/// Between two reports of a run that goes on.
constexpr std::chrono::seconds terminal_interval{1};
constexpr std::chrono::seconds log_interval{60};

/// A place for one run at a time.
struct Worker {
  os::CpuSet cpus;
  Run* run = nullptr;
  pid_t process = 0;
  os::Time since;
  Store::Start start;
};

double age_of(const Worker& worker) {
  return std::chrono::duration<double>(os::Clock::now() - worker.since).count();
}

/// A simulation stays on the core where it starts, so two must not start on the same.
std::vector<Worker> make_workers(std::size_t count) {
  const std::vector<int> cpus = os::CpuSet::of_this_thread().members();
  std::vector<Worker> workers(count);
  for (std::size_t index = 0; index < cpus.size(); ++index) {
    workers[index * count / cpus.size()].cpus.add(cpus[index]);
  }
  return workers;
}

class Runner {
 public:
  Runner(Grid& grid, Store& store, const std::function<void()>& on_progress)
      : grid_(grid),
        store_(store),
        on_progress_(on_progress),
        workers_(make_workers(static_cast<std::size_t>(grid.options.jobs))) {
    for (Run& run : grid.runs) {
      if (!run.result) sharers_[run.folder].push_back(&run);
      finished_ += run.result ? 1 : 0;
    }
  }

  int run() {
    std::vector watched{SIGCHLD};
    std::ranges::remove_copy_if(sim::ending_signals, std::back_inserter(watched),
                                sim::is_spared_by_nohup);
    const os::Descriptor signals = os::watch_signals(watched);
    sigset_t suspension;
    sigemptyset(&suspension);
    sigaddset(&suspension, SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &suspension, nullptr);
    const auto interval = display_.is_shown() ? terminal_interval : log_interval;
    for (os::Time due = os::Clock::now() + interval; start_runs();) {
      os::await_readable(signals, due);
      // Before the reaping, as Ctrl-C reaches the runs too, and they have not failed.
      while (const int signal = os::take_signal(signals)) {
        if (signal != SIGCHLD) stop(signal);
      }
      if (!reap() && os::Clock::now() < due) continue;
      if (os::Clock::now() >= due) show_running();
      due = os::Clock::now() + interval;
    }
    return signal_;
  }

 private:
  /// False if nothing is running, and so nothing is left.
  bool start_runs() {
    for (Worker& worker : workers_) {
      while (next_ < grid_.runs.size() && !sharers_.contains(grid_.runs[next_].folder)) ++next_;
      if (signal_ != 0 || next_ == grid_.runs.size()) break;
      if (worker.run == nullptr) start(worker, grid_.runs[next_++]);
    }
    return std::ranges::any_of(workers_, &Worker::run);
  }

  void start(Worker& worker, Run& run) {
    under_way_.insert(sharers_.extract(run.folder));
    worker.start = store_.begin(run);
    Words words = grid_.words_for(run, store_.path_of(run.folder));
    words.insert(words.begin(), os::own_executable());
    const int output = worker.start.output.get();
    worker.process = os::start_process({words[0],
                                        words,
                                        os::Environment::inherited().assignments(),
                                        {},
                                        {no_input_.get(), output, output},
                                        &worker.cpus,
                                        &inheritance_},
                                       "a simulation");
    worker.run = &run;
    worker.since = os::Clock::now();
  }

  /// A second signal does not wait for the runs to clean up.
  void stop(int signal) {
    for (const Worker& worker : workers_) {
      if (worker.run != nullptr) kill(worker.process, signal_ == 0 ? SIGTERM : SIGKILL);
    }
    signal_ = signal;
  }

  /// Whether a run has ended.
  bool reap() {
    bool has_ended = false;
    int wait_status = 0;
    for (pid_t process = 0; (process = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
      const auto worker = std::ranges::find(workers_, process, &Worker::process);
      if (worker == workers_.end()) continue;
      // A program may answer the signal by ending early with status 0.
      if (signal_ == 0) finish(*worker, wait_status);
      *worker = {worker->cpus};
      has_ended = true;
    }
    if (has_ended && signal_ == 0) on_progress_();
    return has_ended;
  }

  void finish(const Worker& worker, int wait_status) {
    const Run& run = *worker.run;
    const Result result = store_.finish(run, worker.start, wait_status);
    const auto sharers = under_way_.extract(run.folder);
    for (Run* sharer : sharers.mapped()) sharer->result = result;
    finished_ += sharers.mapped().size();
    const std::string outcome =
        result.status == 0
            ? fmt::format("{} (in {:.1f} s)", sim::format_seconds(result.seconds), age_of(worker))
            : fmt::format("FAILED: {}; see {}/output.txt", result.failure,
                          store_.path_of(run.folder));
    say(fmt::format("{} {}: {}", count(), describe(run), outcome));
  }

  void show_running() {
    const auto oldest = std::ranges::min_element(
        workers_, {}, [](const Worker& own) { return own.run != nullptr ? own.since : os::never; });
    if (oldest->run == nullptr) return;
    const std::string line = fmt::format("{} running for {:.0f} s: {}", count(), age_of(*oldest),
                                         describe(*oldest->run));
    display_.is_shown() ? display_.show(line) : say(line);
  }

  std::string count() const {
    const std::string all = std::to_string(grid_.runs.size());
    return fmt::format("[{:{}}/{}]", finished_, all.size(), all);
  }

  std::string describe(const Run& run) const {
    const Point& point = grid_.points[run.point];
    return grid_.describe(point) + (point.repeats > 1 ? fmt::format(", run {}", run.repeat) : "");
  }

  void say(const std::string& line) {
    display_.erase();
    os::write_all(STDERR_FILENO, line + '\n');
  }

  Grid& grid_;
  Store& store_;
  const std::function<void()>& on_progress_;
  os::Inheritance inheritance_ = os::prepare_to_fork();
  os::Descriptor no_input_{open("/dev/null", O_RDONLY | O_CLOEXEC)};
  sim::Display display_;
  std::vector<Worker> workers_;
  /// By folder. Two points have the same runs if, say, a family's size is another of the platforms.
  std::map<std::string, std::vector<Run*>> sharers_, under_way_;
  std::size_t next_ = 0;
  std::size_t finished_ = 0;
  int signal_ = 0;
};

}  // namespace

int run_missing(Grid& grid, Store& store, const std::function<void()>& on_progress) {
  return Runner(grid, store, on_progress).run();
}

}  // namespace tutti::sweep
