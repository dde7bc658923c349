#pragma once

#include <csignal>
#include <deque>
#include <unordered_map>

#include "cli/sim/seating.hpp"
#include "cli/sim/stage_file.hpp"
#include "cli/watch/status_desk.hpp"
#include "host/bootstrap/cpus.hpp"
#include "host/sites/source_lines.hpp"
#include "sim/scheduler/cast.hpp"

namespace tutti::cli {

/// The signals that end a simulation.
inline constexpr std::array ending_signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
bool is_spared_by_nohup(int signal);

/// Starts and reaps the processes of a simulation, as children of this one. It takes over the
/// process's signals and its timer, so there is only one, and all signals are blocked before.
class Processes final : public sim::Cast {
 public:
  /// The ranks get `signal_mask`.
  Processes(const SimPlan& plan, const StageFile& stage_file, const sigset_t& signal_mask);
  Processes(const Processes&) = delete;
  Processes& operator=(const Processes&) = delete;
  /// Kills all that is left.
  ~Processes();

  void start(int rank) override;
  std::string spawn(int parent, std::string_view request) override;
  bool has_news() const override;
  News take_news(std::optional<int> running) override;
  void say(const std::string& message) override { complain(message); }
  void show(const std::string& picture) override { status_.answer(picture); }
  void describe_places(diagnosis::Testimony& testimony) override {
    lines_.describe_places(testimony);
  }
  std::string describe_signal(int signal) const override;

 private:
  Environment make_environment(const StageFile& stage_file);
  bool reap(pid_t process, News& news);
  std::optional<int> rank_of(pid_t process);

  const SimPlan& plan_;
  sim::Stage stage_;
  sigset_t signal_mask_;
  host::Descriptor preloaded_;
  Environment environment_;
  Seating seating_;
  StatusDesk status_;
  host::SourceLines lines_;
  std::deque<std::shared_ptr<const Program>> spawned_;  ///< By seat, after the first job.
  host::CpuSet own_cpu_;
  host::CpuSet spare_cpu_;
  std::unordered_map<pid_t, int> ranks_;  ///< Those that are known, and not reaped.
  int known_ranks_ = 0;
  bool has_had_exits_ = false;  ///< Since the last tick.
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

}  // namespace tutti::cli
