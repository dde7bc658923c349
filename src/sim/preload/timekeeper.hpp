#pragma once

#include <pthread.h>

#include "sim/preload/polling.hpp"
#include "sim/preload/thread_times.hpp"
#include "sim/preload/turns.hpp"

namespace tutti::sim {

/// Moves the rank's clock for what happens outside MPI.
///
/// One thread leads: the one that initialised MPI. Its computing and its sleeps move the clock. The
/// others' computing does when they call MPI, when the leader waits for them, and when they are
/// short of cores. Their sleeps are real.
class Timekeeper {
 public:
  explicit constexpr Timekeeper(Turns& turns) : turns_(turns) {}

  /// The calling thread leads from now on.
  void open(SharedSegment segment);
  void take_lead();
  bool caller_leads() const { return pthread_equal(leader_, pthread_self()) != 0; }

  /// Bracket what is not the program's own computing. They nest.
  void stop_measuring();
  void resume_measuring();
  /// Bracket what is the program's computing, though it is inside an MPI call.
  void enter_callback();
  void leave_callback();

  /// Without taking time.
  Nanoseconds now() const;
  /// Takes a little time, and more in a long loop, so that a program that spins on the clock ends.
  Nanoseconds read();
  /// For the leader, lets the other ranks run until then. For another thread, follows a real wait
  /// that timed out: it will not read an earlier time again.
  void reach(Nanoseconds time);
  /// Follows a real wait, while measuring is stopped. The other threads have worked meanwhile.
  void note_wait();
  /// Computation of the calling thread, in the host's own time.
  void charge(Nanoseconds work);
  /// All that the calling thread was charged, measured or not. For the leader, with the time that
  /// the other threads' work has added.
  Nanoseconds charged() const;

  /// For a thread that enters MPI: what it does there must not happen before a time that it has
  /// seen.
  void catch_up_with_caller();
  /// The calling thread does something other than read the clock and poll.
  void note_activity();
  /// The calling thread's.
  static Polling& polling();

  // For what starts threads and waits for them. They work in a process that is no rank, too.

  /// The calling thread is about to wait for others. Returns the time that it has reached.
  Nanoseconds pause_thread();
  /// The same after a wait in which it may have run tasks. A little time there is not work.
  Nanoseconds pause_after_wait();
  /// It goes on from `time`, which may be earlier if another thread is to be charged for its work.
  void resume_thread(Nanoseconds time);
  static ThreadTimes& threads();
  static ThreadTime& own_time();

 private:
  bool moves_clock() const;
  bool may_wait() const;
  Nanoseconds take_burst();
  void start_burst();
  void add_computation(Nanoseconds work);
  void compete_for_cores(Nanoseconds span, Nanoseconds work);
  Nanoseconds time_for_reading() const;

  Turns& turns_;
  RankSlot* slot_ = nullptr;
  bool measures_ = false;
  std::atomic<pthread_t> leader_{};

  // The leader's.
  Nanoseconds burst_began_ = 0;  ///< Simulated.
  Nanoseconds charged_ = 0;
  /// Has yet to compete for the host's cores: how long it takes alone, and its amount.
  Nanoseconds unshared_span_ = 0;
  Nanoseconds unshared_work_ = 0;
};

}  // namespace tutti::sim
