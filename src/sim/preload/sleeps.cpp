// The C library's sleeps, and its waits for descriptors, in simulated time.

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <threads.h>

#include "sim/preload/deadline.hpp"

namespace tutti::sim {
namespace {

/// False if the sleep has to be a real one.
bool simulate_sleep(const timespec* span) {
  if (span == nullptr || !is_valid(*span) || !sleeps_are_simulated()) return false;
  const Unmeasured unmeasured;
  this_rank.timekeeper().reach(this_rank.timekeeper().now() + from_timespec(*span));
  return true;
}

/// Runs `wait`, which returns zero if `span` passes. With nothing to watch it is a sleep.
template <class Wait>
int wait_for(bool watches_nothing, const timespec* span, Wait wait) {
  if (watches_nothing && simulate_sleep(span)) return 0;
  const Deadline deadline(span);
  const int result = wait();
  return deadline.ended(result, result == 0);
}

/// Negative ones stay invalid.
timespec from_milliseconds(int span) { return {span / 1000, span % 1000 * 1'000'000L}; }

}  // namespace
}  // namespace tutti::sim

namespace sim = tutti::sim;

// The C library's headers name the parameters with reserved words.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

TUTTI_EXPORT int nanosleep(const timespec* span, timespec* rest) {
  return sim::wait_for(true, span, [&] { return TUTTI_REAL(nanosleep)(span, rest); });
}

TUTTI_EXPORT int thrd_sleep(const timespec* span, timespec* rest) {
  return sim::wait_for(true, span, [&] { return TUTTI_REAL(thrd_sleep)(span, rest); });
}

TUTTI_EXPORT int usleep(useconds_t microseconds) {
  const timespec span = sim::to_timespec(microseconds * sim::Nanoseconds{1000});
  return nanosleep(&span, nullptr);
}

TUTTI_EXPORT unsigned sleep(unsigned seconds) {
  const timespec span{seconds, 0};
  return static_cast<unsigned>(
      sim::wait_for(true, &span, [&] { return static_cast<int>(TUTTI_REAL(sleep)(seconds)); }));
}

TUTTI_EXPORT int clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* rest) {
  const auto real_sleep = TUTTI_REAL(clock_nanosleep);
  const std::optional<sim::Nanoseconds> offset = sim::offset_of(clock);
  if (!offset || time == nullptr || !sim::is_valid(*time)) {
    return real_sleep(clock, flags, time, rest);
  }
  if ((flags & TIMER_ABSTIME) == 0) {
    return sim::wait_for(true, time, [&] { return real_sleep(clock, flags, time, rest); });
  }
  if (sim::sleeps_are_simulated()) {
    const sim::Unmeasured unmeasured;
    sim::this_rank.timekeeper().reach(sim::from_timespec(*time) - *offset);
    return 0;
  }
  const sim::Deadline deadline(clock, time);
  const int error = real_sleep(clock, flags, deadline.real(), rest);
  return deadline.ended(error, error == 0);
}

TUTTI_EXPORT int select(int count, fd_set* read, fd_set* write, fd_set* other, timeval* limit) {
  const auto wait = [&] { return TUTTI_REAL(select)(count, read, write, other, limit); };
  if (limit == nullptr) return wait();
  const timespec span{limit->tv_sec + limit->tv_usec / 1'000'000,
                      limit->tv_usec % 1'000'000 * 1000};
  const int result = sim::wait_for(count == 0, &span, wait);
  if (result == 0) *limit = {};
  return result;
}

TUTTI_EXPORT int pselect(int count, fd_set* read, fd_set* write, fd_set* other,
                         const timespec* span, const sigset_t* mask) {
  return sim::wait_for(count == 0, span,
                       [&] { return TUTTI_REAL(pselect)(count, read, write, other, span, mask); });
}

TUTTI_EXPORT int poll(pollfd* watched, nfds_t count, int milliseconds) {
  const timespec span = sim::from_milliseconds(milliseconds);
  return sim::wait_for(count == 0, &span,
                       [&] { return TUTTI_REAL(poll)(watched, count, milliseconds); });
}

TUTTI_EXPORT int ppoll(pollfd* watched, nfds_t count, const timespec* span, const sigset_t* mask) {
  return sim::wait_for(count == 0, span,
                       [&] { return TUTTI_REAL(ppoll)(watched, count, span, mask); });
}

TUTTI_EXPORT int epoll_pwait(int set, epoll_event* events, int room, int milliseconds,
                             const sigset_t* mask) {
  const timespec span = sim::from_milliseconds(milliseconds);
  return sim::wait_for(
      false, &span, [&] { return TUTTI_REAL(epoll_pwait)(set, events, room, milliseconds, mask); });
}

TUTTI_EXPORT int epoll_wait(int set, epoll_event* events, int room, int milliseconds) {
  return epoll_pwait(set, events, room, milliseconds, nullptr);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
