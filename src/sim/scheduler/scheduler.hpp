#pragma once

#include <deque>
#include <unordered_map>

#include "diagnosis/inquest.hpp"
#include "sim/scheduler/executor.hpp"
#include "sim/scheduler/outcome.hpp"
#include "sim/scheduler/proxies.hpp"
#include "sim/scheduler/router.hpp"

namespace tutti::sim {

/// Gives the ranks their turns, in the order of simulated time.
///
/// A rank keeps the turn until it waits, so its clock may run ahead of the scheduler's. What it has
/// sent meanwhile leaves at the time of sending, and it is not woken before its own time.
///
/// A rank that only polls is parked. Time passes it by only on the way to an event that is due.
class Scheduler final : Router::Listener {
 public:
  /// `settings` are the ranks'.
  Scheduler(SharedSegment segment, Network& network, Executor& executor, Settings settings);

  /// Returns when all ranks have ended, or the rest are to be killed.
  Outcome run();

 private:
  enum class Phase : std::uint8_t {
    unborn,
    ready,
    running,
    waiting,    ///< For a time or for mail, and a wake request wakes it too.
    pausing,    ///< For its own time.
    computing,  ///< On shared cores.
    ended,
  };

  struct RankState {
    Phase phase = Phase::unborn;
    bool for_mail = false;
    bool is_parked = false;      ///< It waits in place of polling.
    bool has_testified = false;  ///< Since its last turn.
    std::uint32_t missing_messages = 0;
    std::uint32_t version = 0;  ///< Tells current alarms from void ones.
    Nanoseconds alarm = never;
    Work work{};          ///< That is yet to start on shared cores, or under way there.
    Count last_turn = 0;  ///< By `turns_`, and by `ticks_`.
    Count last_tick = 0;
  };

  struct Alarm {
    int rank;
    std::uint32_t version;
  };

  void on_mail(int rank, bool streamed) override;
  void on_computed(int rank) override;

  void step();
  void run_turn(int rank, bool questioned = false, Nanoseconds horizon = 0);
  bool await_turn_back(int rank);
  bool serve_at_once(int rank);
  void spawn_for(int rank);
  void schedule_next(int rank);
  void make_ready(int rank, bool first = false);
  void wake_at(int rank, Nanoseconds time, bool first = false);
  Nanoseconds next_alarm();
  void advance_to(Nanoseconds time);
  Nanoseconds next_of(EventQueue<Alarm>& queue);
  void serve_wake_requests();

  void park(int rank);
  void count_polling(int rank);
  void show_stores(int rank, Nanoseconds time);
  bool serve_parked(Nanoseconds next_event);
  void poll_on(Nanoseconds next_event);
  bool seems_to_poll_for_ever();
  void watch_for_endless_polling();

  void read_news(std::optional<int> running);
  void on_exit(int rank, int wait_status);
  void fail_at(Nanoseconds time, const launch::Failure& failure);
  void note_failure(const launch::Failure& failure);
  void wind_down();
  void watch_for_stall(int rank);
  void watch_for_spin(int rank);
  void check_output();
  void await_output();
  void stand_still();
  bool wake_those_with_mail();
  bool may_a_thread_wake();
  void sum_up();
  void sum_up_region();

  bool is_asleep_until_mail(int rank);
  void forget_testimony(int rank);
  diagnosis::Testimony question(int rank, const diagnosis::Question& question);
  diagnosis::Testimony question_for_user(int rank, bool may_run);
  void look_for_partial_deadlock();
  void survey(bool may_run);
  void report_deadlock();
  void end_in_deadlock(diagnosis::Testimonies stuck);

  SharedSegment segment_;
  Network& network_;
  Executor& executor_;
  Router router_;
  Proxies proxies_;
  std::deque<RankState> ranks_;  ///< By slot. A reference to one outlasts a spawn.
  std::deque<int> ready_;
  EventQueue<Alarm> alarms_;
  Nanoseconds now_ = 0;
  int running_ranks_;
  Outcome outcome_;

  EventQueue<Alarm> parked_;     ///< By the time up to which they have polled.
  EventQueue<Alarm> skip_ends_;  ///< The same ranks, by when they are to look again.
  std::unordered_map<int, std::vector<Alarm>> parked_on_memory_;  ///< By host.
  Count spent_polls_ = 0;  ///< Run though there was an event to skip to, and not yet made up for.
  Count messages_seen_ = 0;
  Count vain_polls_ = 0;           ///< Since anything else happened.
  Nanoseconds polling_since_ = 0;  ///< That time.
  Nanoseconds latest_alarm_ = 0;

  Count ticks_ = 0;
  Count quiet_since_ = 0;  ///< The tick of the last turn, or of the last look at it.
  bool is_over_ = false;
  /// After a failure, the others go on up to its time, so that what they print before it is seen.
  Nanoseconds end_time_ = never;
  Count end_ticks_ = never;
  Nanoseconds failure_time_ = 0;  ///< While the supervisor is told of something.
  launch::Supervisor supervisor_{
      {.report = [this](const launch::Failure& failure) { note_failure(failure); },
       .end_job = [this](const launch::Failure&) { wind_down(); }}};
  bool was_asleep_ = false;
  bool has_noted_stall_ = false;
  bool has_noted_spin_ = false;
  bool has_noted_polling_ = false;
  std::optional<Count>
      still_switches_;  ///< At the last look at threads that might ask for the turn.

  diagnosis::Inquest inquest_{segment_.header().ranks};
  std::uint64_t questions_ = 0;
  Count turns_ = 0;
  Count inquest_tick_ = 0;
  int next_to_question_ = 0;
  Count survey_tick_ = never;  ///< When a picture was asked for.
  std::optional<launch::Failure> timeout_;
};

}  // namespace tutti::sim
