#pragma once

#include <pthread.h>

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

  /// Of the turns so far.
  unsigned count() const { return count_.load(std::memory_order_relaxed); }

  void hold();
  void release();
  /// Needs a hold. `work` is for Operation::compute.
  void hand_over(Operation operation, Work work = {});

  /// Returns at `until`, or earlier for mail or if the doorbell no longer holds `armed_value`. True
  /// if the rank is questioned instead.
  bool wait(Nanoseconds until, std::uint32_t armed_value, std::uint32_t missing_messages = 0);
  void wake_threads();
  /// Ends the last turn of a process that has one thread.
  void leave();

 private:
  struct Waiter {
    Nanoseconds until;
    std::uint32_t armed_value;
    std::uint32_t missing_messages;
    unsigned questions;  ///< Asked before it began.
    Waiter* next;
  };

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
  Nanoseconds turn_began_ = 0;
  unsigned questions_ = 0;
  int questioned_waiters_ = 0;   ///< At the start of this turn, if it is for a question.
  Nanoseconds answers_due_ = 0;  ///< In real time.
  std::atomic<unsigned> count_ = 0;
};

}  // namespace tutti::sim
