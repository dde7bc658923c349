#pragma once

#include <pthread.h>

#include "sim/segment.hpp"

namespace tutti::sim {

/// What a thread has computed, and how far that has brought it.
struct ThreadTime {
  /// The simulated time that it would have reached with a core of its own.
  Nanoseconds path = 0;
  Nanoseconds cpu_counted = 0;  ///< The reading of its CPU clock up to which `path` goes.
  int depth = 0;                ///< Not zero while what it does is not the program's computing.
  clockid_t cpu_clock = 0;
  bool is_listed = false;
  bool is_in_team = false;  ///< Then every wait for another thread is known.
  bool has_worked = false;  ///< Since the last settlement.
  ThreadTime* next = nullptr;
};

/// The threads of a rank that has several. They take turns on one real core, and this works out how
/// long they would take on the rank's own: the longest path, or all their work over the cores.
class ThreadTimes {
 public:
  struct Settlement {
    Nanoseconds time;  ///< That the leader has reached.
    Nanoseconds work;  ///< Of all threads, since the last one.
  };

  /// Whether the process has started a thread.
  bool is_used() const { return is_used_.load(std::memory_order_relaxed); }
  /// Whether work has been added since the last settlement.
  bool has_work() const { return work_.load(std::memory_order_relaxed) != 0; }

  /// For the calling thread. It must be removed before it ends.
  void add_thread(ThreadTime& own);
  void remove_thread(ThreadTime& own);
  /// The latest time at which a thread has ended.
  Nanoseconds last_end() const { return last_end_; }
  /// Leaves out what the threads have computed so far.
  void start_at(Nanoseconds time);
  /// In the child of a fork, which has one thread.
  void forget_threads(ThreadTime& own);

  void add_work(ThreadTime& own, Nanoseconds work);
  /// Counts what the others have computed, if `slowdown` is not zero. `began` is when the leader
  /// last left MPI. If it has `waited` since, in a way that is not known, then it may have woken
  /// the others at that time, and has waited for them all.
  Settlement settle(ThreadTime& leader, Nanoseconds began, bool waited, double slowdown,
                    double cores);

 private:
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  ThreadTime* first_ = nullptr;
  std::atomic<Nanoseconds> work_ = 0;
  std::atomic<Nanoseconds> last_end_ = 0;
  int ended_workers_ = 0;
  std::atomic<bool> is_used_ = false;
};

}  // namespace tutti::sim
