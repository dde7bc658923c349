// Waits whose limit is a reading of a clock. The program computes it from simulated time, and the
// kernel would take it for real time.

#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

#include <bit>
#include <cstdarg>

#include "sim/preload/deadline.hpp"

namespace sim = tutti::sim;

namespace {

/// On some machines the C library keeps an older, different function under the same name.
auto* real_condition_wait() {
  static constinit std::atomic<void*> found;
  if (found == nullptr) found = dlvsym(RTLD_NEXT, "pthread_cond_timedwait", "GLIBC_2.3.2");
  return reinterpret_cast<decltype(&pthread_cond_timedwait)>(
      sim::next_definition(found, "pthread_cond_timedwait"));
}

}  // namespace

// The C library's headers name the parameters with reserved words.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

// A condition variable does not tell which clock it was given.
TUTTI_EXPORT int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                        const timespec* time) {
  const sim::Deadline deadline(sim::likely_clock_of(*time), time);
  return deadline.ended(real_condition_wait()(condition, mutex, deadline.real()));
}

TUTTI_EXPORT int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                        clockid_t clock, const timespec* time) {
  const sim::Deadline deadline(clock, time);
  return deadline.ended(
      TUTTI_REAL(pthread_cond_clockwait)(condition, mutex, clock, deadline.real()));
}

/// Defines `timed`, which takes the calendar clock, and `clocked`, which takes any.
#define TUTTI_TIMED_LOCK(timed, clocked, Lock)                                           \
  TUTTI_EXPORT int clocked(Lock* lock, clockid_t clock, const timespec* time) noexcept { \
    const sim::Deadline deadline(clock, time);                                           \
    return deadline.ended(TUTTI_REAL(clocked)(lock, clock, deadline.real()));            \
  }                                                                                      \
  TUTTI_EXPORT int timed(Lock* lock, const timespec* time) noexcept {                    \
    return clocked(lock, CLOCK_REALTIME, time);                                          \
  }

TUTTI_TIMED_LOCK(pthread_mutex_timedlock, pthread_mutex_clocklock, pthread_mutex_t)
TUTTI_TIMED_LOCK(pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock, pthread_rwlock_t)
TUTTI_TIMED_LOCK(pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock, pthread_rwlock_t)

TUTTI_EXPORT int pthread_clockjoin_np(pthread_t thread, void** result, clockid_t clock,
                                      const timespec* time) {
  const sim::Deadline deadline(clock, time);
  return deadline.ended(TUTTI_REAL(pthread_clockjoin_np)(thread, result, clock, deadline.real()));
}

TUTTI_EXPORT int pthread_timedjoin_np(pthread_t thread, void** result, const timespec* time) {
  return pthread_clockjoin_np(thread, result, CLOCK_REALTIME, time);
}

TUTTI_EXPORT int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* time) {
  const sim::Deadline deadline(clock, time);
  const int result = TUTTI_REAL(sem_clockwait)(semaphore, clock, deadline.real());
  return deadline.ended(result, result != 0 && errno == ETIMEDOUT);
}

TUTTI_EXPORT int sem_timedwait(sem_t* semaphore, const timespec* time) {
  return sem_clockwait(semaphore, CLOCK_REALTIME, time);
}

TUTTI_EXPORT int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* time) {
  const sim::Deadline deadline(CLOCK_REALTIME, time);
  const int result = TUTTI_REAL(cnd_timedwait)(condition, mutex, deadline.real());
  return deadline.ended(result, result == thrd_timedout);
}

TUTTI_EXPORT int mtx_timedlock(mtx_t* mutex, const timespec* time) {
  const sim::Deadline deadline(CLOCK_REALTIME, time);
  const int result = TUTTI_REAL(mtx_timedlock)(mutex, deadline.real());
  return deadline.ended(result, result == thrd_timedout);
}

// The futures of C++ and the locks of Rust go to the kernel this way.
TUTTI_EXPORT long syscall(long number, ...) noexcept {
  std::array<long, 6> words{};
  std::va_list arguments;
  va_start(arguments, number);
  for (long& word : words) word = va_arg(arguments, long);
  va_end(arguments);
  const auto call = [&](long limit) {
    return TUTTI_REAL(syscall)(number, words[0], words[1], words[2], limit, words[4], words[5]);
  };
  const int operation = static_cast<int>(words[1]);
  if (number != SYS_futex || (operation & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET) {
    return call(words[3]);
  }
  const sim::Deadline deadline(
      (operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC,
      std::bit_cast<const timespec*>(words[3]));
  const long result = call(std::bit_cast<long>(deadline.real()));
  return deadline.ended(result, result != 0 && errno == ETIMEDOUT);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
