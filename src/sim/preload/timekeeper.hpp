#pragma once

#include <pthread.h>

#include "sim/preload/turns.hpp"

namespace tutti::sim {

/// Moves the rank's clock for what happens outside MPI.
///
/// One thread leads: the one that initialised MPI. Its computing and its sleeps take simulated
/// time. The others read the same clock, and their sleeps are real.
class Timekeeper {
 public:
  explicit constexpr Timekeeper(Turns& turns) : turns_(turns) {}

  /// The calling thread leads from now on.
  void open(SharedSegment segment, int rank);
  void take_lead();
  bool caller_leads() const { return pthread_equal(leader_, pthread_self()) != 0; }

  /// Bracket what is not the program's own computing. They nest.
  void stop_measuring();
  void resume_measuring();

  /// Without taking time.
  Nanoseconds now() const;
  /// Takes a little time, and more in a loop, so that a program that spins on the clock ends.
  Nanoseconds read();
  /// For the leader, lets the other ranks run until then. For another thread, follows a real wait
  /// that timed out: it will not read an earlier time again.
  void reach(Nanoseconds time);
  /// Computation, in the host's own time. It counts only if the caller leads.
  void charge(Nanoseconds work);
  /// All that was charged, measured or not.
  Nanoseconds charged() const { return charged_; }

  /// For a thread that enters MPI: what it does there must not happen before a time that it has
  /// seen.
  void catch_up_with_caller();

  /// How long a poll in vain may take. Zero if the rank is to keep its turn.
  Nanoseconds next_poll_span();
  void note_activity();

 private:
  Nanoseconds measure_burst() const;
  void add_computation(Nanoseconds work);

  Turns& turns_;
  RankSlot* slot_ = nullptr;
  bool measures_ = false;
  std::atomic<pthread_t> leader_{};
  // Since packets last moved.
  std::atomic<Count> vain_polls_ = 0;
  std::atomic<Count> idle_rounds_ = 0;
  std::atomic<Nanoseconds> work_while_polling_ = 0;
  std::atomic<Nanoseconds> work_since_poll_ = 0;  ///< Since one that gave the turn away.

  // The leader's.
  Nanoseconds burst_began_ = 0;  ///< Simulated.
  Nanoseconds burst_began_real_ = 0;
  Nanoseconds cpu_sample_ = 0;
  Nanoseconds cpu_sampled_at_ = 0;
  unsigned turns_seen_ = 0;
  bool is_cold_ = false;  ///< The burst follows a hand-over.
  Nanoseconds charged_ = 0;
  Nanoseconds unshared_work_ = 0;  ///< Has yet to compete for the host's cores.
};

}  // namespace tutti::sim
