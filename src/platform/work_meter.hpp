#pragma once

#include "platform/clock.hpp"

namespace tutti::platform {

/// What a simulated rank has computed so far, and on what.
struct WorkReading {
  Nanoseconds charged = 0;     ///< In the time of one core of its host.
  Nanoseconds computed = 0;    ///< What that took on its clock, with the cores that it got.
  double speed = 0;            ///< Of such a core, in flop/s.
  double reference_speed = 0;  ///< What a real core counts as.
};

/// The simulator exports one. It returns false in a process that is no simulated rank.
using ReadWork = bool(WorkReading* reading);
inline constexpr const char* read_work_symbol = "tutti_simulation_work_1";

}  // namespace tutti::platform
