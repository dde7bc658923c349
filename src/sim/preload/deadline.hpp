#pragma once

#include <sys/wait.h>

#include <algorithm>
#include <cerrno>

#include "sim/preload/clocks.hpp"
#include "sim/preload/real.hpp"
#include "sim/preload/this_rank.hpp"

namespace tutti::sim {

inline bool has_running_child() {
  const int error = errno;
  siginfo_t child{};
  const bool has_children = waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
  errno = error;
  return has_children && child.si_pid == 0;
}

/// Whether the calling thread's sleeps take simulated time and no real time. A child process keeps
/// real time, and a parent that waits for it in a loop of sleeps must not time out too early.
inline bool sleeps_are_simulated() {
  return this_rank.is_attached() && this_rank.timekeeper().caller_leads() && !has_running_child();
}

/// The limit of a wait that something real may end first: another thread, or a descriptor. The wait
/// is real, and if it times out the clock moves on to the limit.
class Deadline {
 public:
  /// For a limit that is a span. None if it is null or wrong, which the C library is to judge.
  explicit Deadline(const timespec* span) {
    if (span == nullptr || !is_valid(*span) || !this_rank.is_attached()) return;
    span_ = from_timespec(*span);
    if (span_ > 0) begin();
    simulated_ = this_rank.timekeeper().now() + span_;
  }

  /// For a limit that is a reading of `clock`.
  Deadline(clockid_t clock, const timespec* time) : given_(time) {
    const std::optional<Nanoseconds> offset = offset_of(clock);
    if (time == nullptr || !is_valid(*time) || !offset) return;
    Nanoseconds real = from_timespec(*time) - *offset;
    if (this_rank.is_attached()) {
      begin();
      simulated_ = real;
      span_ = std::max<Nanoseconds>(simulated_ - this_rank.timekeeper().now(), 0);
      real = real_time(clock) + span_;
    }
    real_ = to_timespec(std::max<Nanoseconds>(real, 0));
    given_ = &real_;
  }

  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline() {
    if (began_) this_rank.timekeeper().resume_measuring();
  }

  /// The limit as a reading of the real clock.
  const timespec* real() const { return given_; }

  /// Passes on the result of the wait.
  template <class Result>
  Result ended(Result result, bool timed_out) const {
    const int error = errno;
    if (began_) this_rank.timekeeper().note_wait();
    if (timed_out && span_ > 0) this_rank.timekeeper().reach(simulated_);
    errno = error;
    return result;
  }
  /// For a function that returns an error number.
  int ended(int error) const { return ended(error, error == ETIMEDOUT); }

 private:
  void begin() {
    this_rank.timekeeper().stop_measuring();
    began_ = true;
  }

  const timespec* given_ = nullptr;
  timespec real_{};
  Nanoseconds span_ = 0;
  Nanoseconds simulated_ = 0;
  bool began_ = false;
};

}  // namespace tutti::sim
