#pragma once

#include <csignal>
#include <deque>
#include <unordered_map>

#include "host/sites/source_lines.hpp"
#include "launch/supervision/status_server.hpp"
#include "os/process.hpp"
#include "sim/driver/process_setup.hpp"
#include "sim/driver/slot_table.hpp"
#include "sim/scheduler/executor.hpp"

namespace tutti::sim {

/// Starts and reaps the processes of a simulation, as children of this one. It takes over the
/// process's signals and its timer, so there is only one, and all signals are blocked before.
class Processes final : public Executor {
 public:
  Processes(const SimPlan& plan, const SegmentFile& segment_file,
            const os::Inheritance& inheritance);
  Processes(const Processes&) = delete;
  Processes& operator=(const Processes&) = delete;
  /// Kills the ranks that are left, and sees out what they have left behind.
  ~Processes();
  void note_success() { has_failed_ = false; }

  void start(int rank) override;
  void resume(int rank) override { segment_.slot(rank).turn.raise(); }
  bool await_turn(int rank) override;
  void await_event() override;
  std::optional<host::Stillness> look_at_threads(int rank) const override;
  std::string spawn(int parent, std::string_view request) override;
  bool has_news() const override;
  News take_news(std::optional<int> running) override;
  void say(const std::string& message) override { complain(message); }
  void show(const std::string& picture) override { status_.answer(picture); }
  void describe_places(diagnosis::Testimony& testimony) override {
    lines_.describe_places(testimony);
  }

 private:
  bool reap(pid_t process, News& news);
  std::optional<int> rank_of(pid_t process);

  const SimPlan& plan_;
  SharedSegment segment_;
  os::Inheritance inheritance_;
  Preloading preloading_;
  SlotTable slot_table_;
  launch::StatusServer status_;
  host::SourceLines lines_;
  std::deque<std::shared_ptr<const launch::Program>> spawned_;  ///< By slot, after the first job.
  os::CpuSet own_cpu_;
  os::CpuSet spare_cpu_;
  std::unordered_map<pid_t, int> ranks_;  ///< Those that are known, and not reaped.
  int known_ranks_ = 0;
  bool has_failed_ = true;
  bool has_had_exits_ = false;  ///< Since the last tick.
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

}  // namespace tutti::sim
