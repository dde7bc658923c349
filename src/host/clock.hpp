#pragma once

#include <ctime>

#include "platform/clock.hpp"

namespace tutti::host {

/// Needs no job, so it also serves before MPI_Init.
class MonotonicClock final : public platform::Clock {
 public:
  platform::Nanoseconds now() override { return ask(clock_gettime); }
  platform::Nanoseconds resolution() override { return ask(clock_getres); }

 private:
  static platform::Nanoseconds ask(int (*function)(clockid_t, timespec*)) {
    timespec time{};
    function(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
  }
};

}  // namespace tutti::host
