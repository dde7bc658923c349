#pragma once

#include <pthread.h>
#include <sys/single_threaded.h>

#include "platform/presence.hpp"
#include "sim/segment.hpp"

namespace tutti::sim {

/// Gives the rank's turn back to the scheduler when its threads wait, and gets it again.
///
/// Any thread that waits may give the turn away, even while others run on, since they may be
/// spinning for its result. One that then needs the turn asks for it.
class Turns {
 public:
  static constexpr std::uint32_t not_for_mail = 0;

  void open(SharedSegment segment, int rank);
  void set_doorbell(platform::Doorbell& doorbell) { doorbell_ = &doorbell; }
  /// From now on, threads that are running get a moment to call MPI before the turn goes.
  void expect_other_threads() { other_threads_ = true; }

  bool has_other_callers() const { return other_threads_ && __libc_single_threaded == 0; }
  RankSlot& slot() const { return segment_.slot(rank_); }

  // Of the latest turn.
  Nanoseconds began() const { return turn_began_.load(std::memory_order_relaxed); }
  Nanoseconds horizon() const { return horizon_.load(std::memory_order_relaxed); }
  bool began_with_mail() const { return began_with_mail_.load(std::memory_order_relaxed); }

  // For the scheduler's accounts, which can bear a lost count.
  void count_polls(int calls) const {
    std::atomic<Count>& polls = segment_.request_block().polls;
    polls.store(polls.load(std::memory_order_relaxed) + calls, std::memory_order_relaxed);
  }
  /// Says that so much time was skipped, perhaps wrongly.
  void doubt(Nanoseconds time);

  /// Of the turns so far.
  unsigned count() const { return count_.load(std::memory_order_relaxed); }

  void hold();
  void release();
  bool is_held();
  /// Needs a hold. `work` is for Operation::compute.
  void hand_over(Operation operation, Work work = {});

  /// Returns at `until`, or earlier for mail or if the doorbell no longer holds `armed_value`. True
  /// if the rank is questioned instead.
  bool wait(Nanoseconds until, std::uint32_t armed_value, std::uint32_t missing_messages = 0);
  /// The same for a thread that polls. With `parking`, it also returns with the next turn, whatever
  /// that is for, and may leave the rank's clock behind that turn.
  bool give_way(Nanoseconds until, std::uint32_t armed_value, const Parking* parking = nullptr);
  /// Threads that poll must not keep each other awake, so `pollers_too` is false for their rings.
  void wake_threads(bool pollers_too);
  /// Ends the last turn of a process that has one thread.
  void leave();

 private:
  struct Waiter {
    Nanoseconds until;
    std::uint32_t armed_value;
    std::uint32_t missing_messages;
    bool polls = false;
    const Parking* parking = nullptr;
    unsigned turns = 0;      ///< Before it began.
    unsigned questions = 0;  ///< The same.
    bool is_woken = false;
    Waiter* next = nullptr;
  };

  bool wait_as(Waiter waiter);
  bool is_over(const Waiter& waiter) const;
  bool may_give_turn_away() const;
  int count_waiters() const;
  bool wait_for_answers();
  Nanoseconds stand_back_for_others();
  void give_turn_away();
  void exchange(Operation operation);

  SharedSegment segment_;
  int rank_ = 0;
  std::atomic<platform::Doorbell*> doorbell_ = nullptr;
  std::atomic<bool> other_threads_ = false;

  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t changed_ = PTHREAD_COND_INITIALIZER;
  bool has_turn_ = false;
  bool is_standing_back_ = false;
  int holds_ = 0;  ///< With those that wait to hold.
  Waiter* waiters_ = nullptr;
  std::atomic<Nanoseconds> turn_began_ = 0;
  std::atomic<Nanoseconds> horizon_ = 0;
  std::atomic<bool> began_with_mail_ = false;
  Nanoseconds doubtful_time_ = 0;
  unsigned questions_ = 0;
  int questioned_waiters_ = 0;   ///< At the start of this turn, if it is for a question.
  Nanoseconds answers_due_ = 0;  ///< In real time.
  std::atomic<unsigned> count_ = 0;
};

}  // namespace tutti::sim
