// The C library's clocks, in simulated time.

#include "sim/preload/clocks.hpp"

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>

#include <cstdlib>

#include "sim/preload/real.hpp"
#include "sim/preload/this_rank.hpp"

namespace tutti::sim {
namespace {

/// By clockid_t. The CPU clocks follow too, as a real rank spins while it waits.
constexpr std::array followed{
    CLOCK_REALTIME,      CLOCK_MONOTONIC,       CLOCK_PROCESS_CPUTIME_ID, CLOCK_THREAD_CPUTIME_ID,
    CLOCK_MONOTONIC_RAW, CLOCK_REALTIME_COARSE, CLOCK_MONOTONIC_COARSE,   CLOCK_BOOTTIME};

constinit std::array<Nanoseconds, followed.size()> offsets{};
constinit std::atomic<bool> has_offsets = false;
constinit std::array<std::atomic<bool>, followed.size()> was_read{};

bool is_followed(clockid_t clock) { return clock >= 0 && clock < std::ssize(followed); }

Nanoseconds read(clockid_t clock) {
  if (this_rank.is_attached()) return this_rank.read_clock() + offsets[clock];
  was_read[clock].store(true, std::memory_order_relaxed);
  return real_time(clock) + offsets[clock];
}

timeval to_timeval(Nanoseconds time) { return {time / second, time % second / 1000}; }

}  // namespace

void enter_simulated_time(Nanoseconds date, Nanoseconds now) {
  // Light ranks share the offsets, and the first sets them.
  if (has_offsets) return;
  for (const clockid_t clock : followed) {
    const bool is_calendar = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;
    offsets[clock] = was_read[clock] ? real_time(clock) - now : is_calendar ? date : 0;
  }
  has_offsets = true;
}

void leave_simulated_time(Nanoseconds now) {
  for (const clockid_t clock : followed) offsets[clock] += now - real_time(clock);
}

std::optional<Nanoseconds> offset_of(clockid_t clock) {
  if (!has_offsets || !is_followed(clock)) return std::nullopt;
  return offsets[clock];
}

clockid_t likely_clock_of(const timespec& time) {
  const auto distance = [&](clockid_t clock) {
    const Nanoseconds base =
        this_rank.is_attached() ? this_rank.timekeeper().now() : real_time(clock);
    return std::abs(from_timespec(time) - base - offsets[clock]);
  };
  return distance(CLOCK_MONOTONIC) < distance(CLOCK_REALTIME) ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

}  // namespace tutti::sim

namespace sim = tutti::sim;

// The C library's headers name the parameters with reserved words.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

TUTTI_EXPORT int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (!sim::is_followed(clock)) return TUTTI_REAL(clock_gettime)(clock, time);
  *time = sim::to_timespec(sim::read(clock));
  return 0;
}

// Under another name, as the C library's header promises the compiler that `time` is not null.
TUTTI_EXPORT int get_time_of_day(timeval* time, void* zone) noexcept asm("gettimeofday");
TUTTI_EXPORT int get_time_of_day(timeval* time, void* zone) noexcept {
  timeval ignored{};
  if (zone != nullptr) TUTTI_REAL(gettimeofday)(&ignored, zone);
  if (time != nullptr) *time = sim::to_timeval(sim::read(CLOCK_REALTIME));
  return 0;
}

TUTTI_EXPORT time_t time(time_t* copy) noexcept {
  const time_t seconds = sim::read(CLOCK_REALTIME) / sim::second;
  if (copy != nullptr) *copy = seconds;
  return seconds;
}

TUTTI_EXPORT int timespec_get(timespec* time, int base) noexcept {
  if (base != TIME_UTC) return TUTTI_REAL(timespec_get)(time, base);
  *time = sim::to_timespec(sim::read(CLOCK_REALTIME));
  return base;
}

TUTTI_EXPORT clock_t clock() noexcept {
  return sim::read(CLOCK_PROCESS_CPUTIME_ID) / (sim::second / CLOCKS_PER_SEC);
}

TUTTI_EXPORT clock_t times(tms* used) noexcept {
  const clock_t real_ticks = TUTTI_REAL(times)(used);
  if (!sim::this_rank.is_attached()) return real_ticks;
  const sim::Nanoseconds tick = sim::second / sysconf(_SC_CLK_TCK);
  if (used != nullptr) {
    used->tms_utime = sim::read(CLOCK_PROCESS_CPUTIME_ID) / tick;
    used->tms_stime = 0;
  }
  return sim::read(CLOCK_MONOTONIC) / tick;
}

// Fortran's cpu_time reads this.
TUTTI_EXPORT int getrusage(int who, rusage* used) noexcept {
  const int result = TUTTI_REAL(getrusage)(who, used);
  if (result == 0 && who != RUSAGE_CHILDREN && sim::this_rank.is_attached()) {
    used->ru_utime = sim::to_timeval(sim::read(CLOCK_PROCESS_CPUTIME_ID));
    used->ru_stime = {};
  }
  return result;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
