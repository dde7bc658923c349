#pragma once

#include "sim/preload/turns.hpp"

namespace tutti::sim {

/// One thread's run of polls in vain: tests, probes, and looks at a window.
///
/// A poll costs what a real one does, and the rank keeps its turn. A loop that computes nothing
/// between its polls is parked after a round of them: the scheduler wakes it for mail, lets it poll
/// on if that is cheap or nothing else is due, and otherwise skips a span that grows with each
/// round. The loop may yet end by itself, so the rank's clock takes in the skipped time only when
/// the rank can have learnt of something that happened meanwhile.
///
///     A loop that            gives the turn back        and its clock
///     computes               after each lead            counts every poll
///     only waits             after each round, parked   lags behind the skipped time
///     has learnt something   -                          catches up, and the loop is over
///     has ended by itself    -                          stays; its site gets more patience
class Polling {
 public:
  /// Follows a poll in vain. True if the rank is questioned.
  bool poll(Turns& turns, std::uint32_t armed_value, bool is_of_window);
  /// Follows a look into an empty inbox by a call that may succeed. No time is skipped for these.
  void look(Turns& turns);

  bool is_idle() const { return loop_.polls > 0 && !has_news_; }

  /// The name and the depth of the stack stand for the call's site.
  void enter_call(const char* name, const void* frame) {
    site_ = {name, frame};
    ++calls_;
    is_vain_ = false;
  }
  void leave_call(Turns& turns) {
    if (has_news_ && !is_vain_) finish(turns);
  }
  /// `changes_memory` is whether the program could see its effect without a call that succeeds.
  void note_mail(Turns& turns, bool changes_memory);
  /// Hears of measured computing. True if it is only a loop's own, and counts as part of a poll.
  bool absorb(Nanoseconds work, bool is_cold, double slowdown);
  /// Hears of computing that the program has declared.
  void note_charge(Nanoseconds work);
  /// Precedes a reading of the clock.
  void note_reading(Turns& turns);
  /// The rank sends or sleeps, so its clock can lag no longer. With `waits_on`, it goes on to wait
  /// for mail that has not come, so the skipped time has passed in any case.
  void finish(Turns& turns, bool waits_on = false);

 private:
  struct Site {
    const char* name = nullptr;
    const void* frame = nullptr;

    bool operator==(const Site&) const = default;
  };
  /// A loop that has ended by itself. It is not parked again before it has polled for longer.
  struct Lesson {
    Site site;
    Count patience = 0;
  };

  void begin(Turns& turns);
  bool watches_more_than_mail(Turns& turns) const;
  bool is_round_over(Turns& turns, Nanoseconds cost) const;
  bool keep_up(Turns& turns, std::uint32_t armed_value);
  bool park(Turns& turns, std::uint32_t armed_value);
  void start_round(Turns& turns);
  void settle(Turns& turns);
  void learn(bool ended_by_itself);

  struct Round {
    int polls = 0;
    int calls = 0;
    bool reads_clock = false;
    bool follows_mail = false;
    bool looks_at_window = false;
    Nanoseconds horizon = 0;  ///< If not zero, the round lasts until then.
  };
  struct Loop {
    Site site;
    Count polls = 0;
    Count patience = 0;
    Nanoseconds began = 0;
    Nanoseconds balance = 0;   ///< Of recent computing against that of a bare loop.
    Nanoseconds deferred = 0;  ///< The time of the first polls, which early mail makes needless.
    Nanoseconds idle_for = 0;
    Nanoseconds worked_until = 0;  ///< Zero if the scheduler has heard of it.
    Nanoseconds skipped = 0;
    int polls_in_turn = 0;
    std::uint8_t skips = 0;
    bool defers = true;
    bool is_in_shared_memory = false;
    bool has_worked = false;           ///< Since the last poll.
    bool has_worked_unparked = false;  ///< Since it was last parked.
    bool was_parked = false;
    bool woke_for_mail = false;
  };

  Site site_;
  Loop loop_;
  Round round_;
  std::array<Lesson, 2> lessons_{};  ///< The latest first.
  unsigned calls_ = 0;               ///< Since the last poll.
  int looks_ = 0;
  bool is_vain_ = false;   ///< The call under way has polled in vain since it last took mail.
  bool has_news_ = false;  ///< The loop has taken mail.
};

}  // namespace tutti::sim
