#pragma once

#include "sim/context.hpp"
#include "sim/preload/timekeeper.hpp"

namespace tutti::sim {

/// This process, as a rank of the simulation. It takes its slot when it has the MPI library, so a
/// wrapper script and its other commands keep real time.
class ThisRank final : public RankContext {
 public:
  /// Null, or the reason why the process cannot be the rank.
  const char* attach(SharedSegment segment, int rank);
  bool is_attached() const { return attached_.load(std::memory_order_acquire); }
  /// In the child of a fork.
  void detach();

  /// Counts what the program has computed since its last call.
  void finish();
  /// At the very end of a successful exit. False if the scheduler has to see the process end.
  bool leave_early();

  /// Grows with each MPI call and each turn.
  unsigned activity() const;

  Timekeeper& timekeeper() { return timekeeper_; }

  SharedSegment segment() const override { return segment_; }
  int rank() const override { return rank_; }
  Nanoseconds read_clock() override { return timekeeper_.read(); }
  void hold_turn() override;
  void release_turn() override { turns_.release(); }
  void hand_over(Operation operation) override { turns_.hand_over(operation); }
  void access_file(Work::Kind kind, Count bytes) override;
  void charge_overhead(Nanoseconds time) override;
  const char* call_name() const override;
  std::uint32_t arm(platform::Doorbell& doorbell) override;
  bool await_mail(std::uint32_t armed_value, std::uint32_t missing_messages) override;
  bool give_way(std::uint32_t armed_value) override;
  void note_empty_inbox() override;
  void note_traffic() override;
  void wake_threads() override { turns_.wake_threads(!Timekeeper::polling().is_idle()); }

  void enter(const char* call) override;
  void leave() override;
  void enter_callback() override;
  void leave_callback() override;
  void on_region(bool is_open) override;
  void on_start(bool other_threads, bool at_once) override;

 private:
  void require_attachment() const;
  void note_kind_of(const char* call);
  void count_data(Count bytes, bool is_received);

  SharedSegment segment_;
  int rank_ = 0;
  std::atomic<bool> attached_ = false;
  bool is_forked_child_ = false;
  bool has_windows_ = false;
  bool has_derived_types_ = false;
  Count outbox_seen_ = 0;  ///< Where the last frame that was sent ends, and that was read.
  Count inbox_seen_ = 0;
  unsigned boxes_seen_in_ = 0;  ///< That turn.
  // As in Omissions.
  Count file_bytes_ = 0;
  Count reduced_bytes_ = 0;
  Count packed_bytes_ = 0;
  Turns turns_;
  Timekeeper timekeeper_{turns_};
};

[[gnu::visibility("hidden")]] extern constinit ThisRank this_rank;

/// Leaves the time of a scope out of the program's computing.
class Unmeasured {
 public:
  Unmeasured() { this_rank.timekeeper().stop_measuring(); }
  Unmeasured(const Unmeasured&) = delete;
  Unmeasured& operator=(const Unmeasured&) = delete;
  ~Unmeasured() { this_rank.timekeeper().resume_measuring(); }
};

}  // namespace tutti::sim
