#pragma once

#include <dlfcn.h>

#include <atomic>
#include <ctime>

#include "sim/segment.hpp"

/// Marks a function that replaces the C library's, or that another library looks up.
#define TUTTI_EXPORT extern "C" [[gnu::visibility("default")]]

/// The C library's own `name`.
#define TUTTI_REAL(name)                                                                   \
  ([] {                                                                                    \
    static constinit std::atomic<void*> found;                                             \
    return reinterpret_cast<decltype(&::name)>(tutti::sim::next_definition(found, #name)); \
  }())

namespace tutti::sim {

// Found on first use, as other libraries' constructors may get here before this one's has run.
inline void* next_definition(std::atomic<void*>& found, const char* name) {
  if (found.load(std::memory_order_relaxed) == nullptr) found.store(dlsym(RTLD_NEXT, name));
  return found.load(std::memory_order_relaxed);
}

inline constexpr Nanoseconds second = 1'000'000'000;

inline bool is_valid(const timespec& time) {
  return time.tv_sec >= 0 && time.tv_nsec >= 0 && time.tv_nsec < second;
}
inline Nanoseconds from_timespec(const timespec& time) {
  return time.tv_sec >= longest_time / second ? longest_time : time.tv_sec * second + time.tv_nsec;
}
inline timespec to_timespec(Nanoseconds time) { return {time / second, time % second}; }

inline Nanoseconds real_time(clockid_t clock) {
  timespec time{};
  TUTTI_REAL(clock_gettime)(clock, &time);
  return time.tv_sec * second + time.tv_nsec;
}

/// The CPU time of all threads but the caller.
inline Nanoseconds other_threads_time() {
  return real_time(CLOCK_PROCESS_CPUTIME_ID) - real_time(CLOCK_THREAD_CPUTIME_ID);
}

}  // namespace tutti::sim
