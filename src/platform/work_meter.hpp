#pragma once

#include "platform/clock.hpp"

namespace tutti::platform {

/// What a simulated rank has computed so far, and on what.
struct WorkReading {
  Nanoseconds computed = 0;  ///< On its clock.
  /// Whether that includes waiting for a core of its host. Then `charged` is the time without.
  bool waits_for_cores = false;
  Nanoseconds charged = 0;
  double speed = 0;            ///< Of a core of its host, in flop/s.
  double reference_speed = 0;  ///< What a real core counts as.
};

/// The simulator exports one. It returns false in a process that is no simulated rank.
using ReadWork = bool(WorkReading* reading);
inline constexpr const char* read_work_symbol = "tutti_simulation_work_1";

}  // namespace tutti::platform
