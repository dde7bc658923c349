#pragma once

#include <ctime>
#include <optional>

#include "sim/segment.hpp"

namespace tutti::sim {

// A process that has read a clock before it enters or leaves simulated time sees no jump.

void enter_simulated_time(Nanoseconds date, Nanoseconds now);
void leave_simulated_time(Nanoseconds now);

/// What the program would read from `clock`, less the rank's simulated time if it is attached, or
/// less the real reading if it is not. Nothing if the clock is left as it is.
std::optional<Nanoseconds> offset_of(clockid_t clock);

/// Of the calendar clock and the monotonic one, that whose reading is nearer to `time`.
clockid_t likely_clock_of(const timespec& time);

}  // namespace tutti::sim
