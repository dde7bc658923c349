#include "sim/driver/light_process.hpp"

#include <sys/mman.h>
#include <sys/wait.h>

#include "os/descendants.hpp"
#include "sim/driver/process_setup.hpp"
#include "sim/driver/slot_table.hpp"
#include "sim/scheduler/executor.hpp"

namespace tutti::sim {
namespace {

/// A run that has failed or timed out is ended from outside if a rank keeps the turn so long.
constexpr int last_turn_ticks = 5;
constexpr int stall_ticks = 10 * Executor::ticks_per_second;

Result failure(int status, std::string message) {
  return {{.status = status, .failure = std::move(message)}};
}

/// The file of light_link.hpp.
class LinkFile {
 public:
  explicit LinkFile(const LightRequest& request)
      : file_(os::checked_descriptor(memfd_create("tutti-light", MFD_CLOEXEC),
                                     "make the light ranks' memory")) {
    if (!os::write_all(file_.get(), std::string(sizeof(LightLink), '\0') + packed(request))) {
      os::fail_to("fill the light ranks' memory");
    }
    start_ = mmap(nullptr, sizeof(LightLink), PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
    if (start_ == MAP_FAILED) os::fail_to("map the light ranks' memory");
  }
  LinkFile(const LinkFile&) = delete;
  LinkFile& operator=(const LinkFile&) = delete;
  ~LinkFile() { munmap(start_, sizeof(LightLink)); }

  LightLink& link() const { return *static_cast<LightLink*>(start_); }
  std::string path() const { return os::path_of(file_); }
  Result result() const {
    return unpack_result(std::string_view(os::read_file(path())).substr(sizeof(LightLink)));
  }

 private:
  os::Descriptor file_;
  void* start_;
};

/// For a process that has ended without a result.
Result explain_end(const LightLink& link, const std::string& program, int wait_status) {
  const int status = std::max(os::exit_status_of(wait_status), 1);
  const int rank = link.running - 1;
  if (!link.has_started) {
    return failure(status, fmt::format("{} {} before its ranks could start; --light needs a "
                                       "program that is linked dynamically, and is not setuid",
                                       program, os::describe_exit(wait_status)));
  }
  if (link.failed_status != 0) return failure(link.failed_status, link.failure.data());
  if (link.overflowed_stack > 0) {
    return failure(status,
                   fmt::format("rank {} has overflowed its stack of {} KiB; see `ulimit -s`", rank,
                               link.overflowed_stack / kibibyte));
  }
  if (WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL) {
    return failure(status, "the light ranks were killed by SIGKILL, perhaps for lack of memory");
  }
  if (rank >= 0 && WIFEXITED(wait_status)) {
    return failure(status, fmt::format("rank {} {} in a way that ends all light ranks, as `err` "
                                       "does; call `exit`, or run it without --light",
                                       rank, os::describe_exit(wait_status)));
  }
  if (rank >= 0) {
    return failure(status, fmt::format("rank {} {}", rank, os::describe_exit(wait_status)));
  }
  return failure(status, fmt::format("the scheduler {}; light ranks can overwrite its memory, so "
                                     "try without --light",
                                     os::describe_exit(wait_status)));
}

/// Gives the process its ticks, and ends the run where that cannot.
class Watch {
 public:
  Watch(const SimPlan& plan, LightLink& link) : plan_(plan), link_(link) {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGCHLD);
    for (const int signal : ending_signals) {
      if (!is_spared_by_nohup(signal)) sigaddset(&signals_, signal);
    }
  }

  /// Waits for a tick or a signal. Returns the result if the process is to be killed.
  std::optional<Result> step() {
    constexpr timespec tick{0, 1'000'000'000 / Executor::ticks_per_second};
    const int signal = sigtimedwait(&signals_, nullptr, &tick);
    if (signal < 0) return on_tick();
    if (signal == SIGCHLD) return std::nullopt;
    return failure(status_for_signal(signal),
                   fmt::format("ending the simulation on {}", os::describe_signal(signal)));
  }

 private:
  std::optional<Result> on_tick() {
    if (plan_.timeout && os::Clock::now() - began_ >= *plan_.timeout) link_.has_timed_out = true;
    ++link_.ticks;
    const int rank = link_.running - 1;
    const bool is_same_turn = std::exchange(turns_, link_.turns.load()) == link_.turns && rank >= 0;
    ticks_in_turn_ = is_same_turn ? ticks_in_turn_ + 1 : 0;
    if (ticks_in_turn_ == stall_ticks && !std::exchange(has_noted_stall_, true)) {
      complain(fmt::format(
          "note: rank {} has not waited in MPI for {} s. Light ranks run one at a time, so none "
          "can wait for another through a pipe, a lock or shared memory",
          rank, stall_ticks / Executor::ticks_per_second));
    }
    if (ticks_in_turn_ < last_turn_ticks) return std::nullopt;
    if (link_.failed_status != 0) return failure(link_.failed_status, link_.failure.data());
    if (!link_.has_timed_out) return std::nullopt;
    return failure(status_timed_out,
                   fmt::format("{}, while rank {} was running", describe_timeout(plan_), rank));
  }

  const SimPlan& plan_;
  LightLink& link_;
  sigset_t signals_{};
  os::Time began_ = os::Clock::now();
  Count turns_ = 0;
  int ticks_in_turn_ = 0;
  bool has_noted_stall_ = false;
};

}  // namespace

Result run_as_fibers(const SimPlan& plan, const SimOptions& options, Noise noise,
                     const SegmentFile& segment_file, const os::Inheritance& inheritance) {
  const SlotTable slots(plan, segment_file.segment());
  const launch::Program& program = plan.program;
  const LinkFile file({options, noise, plan.recording != nullptr, getppid(),
                       program.command.front(), os::installation_prefix(), describe_timeout(plan)});
  const Preloading preloading(plan, segment_file, "libtutti-light.so");
  os::Environment environment = preloading.environment();
  environment.set(light_variable, file.path());
  os::adopt_orphans();
  // On one core, as libraries would otherwise start threads for the others.
  Header& header = segment_file.segment().header();
  const os::CpuSet cpu = choose_cpus(header).first;
  const pid_t process = os::start_process({program.path,
                                           program.command,
                                           environment.assignments(),
                                           program.folder,
                                           {-1, -1, -1},
                                           &cpu,
                                           &inheritance,
                                           [&] { file.link().process = getpid(); }},
                                          "the light ranks");

  Watch watch(plan, file.link());
  std::optional<Result> result;
  int wait_status = 0;
  while (!result && waitpid(process, &wait_status, WNOHANG) == 0) result = watch.step();
  os::kill_descendants();
  if (result) return std::move(*result);
  if (file.link().result_bytes > 0) return file.result();
  return explain_end(file.link(), program.command.front(), wait_status);
}

}  // namespace tutti::sim
