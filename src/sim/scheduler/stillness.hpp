#pragma once

#include <optional>

#include "base/types.hpp"

namespace tutti::sim {

/// What /proc shows of a process's threads.
struct Stillness {
  Count switches = 0;  ///< Grows whenever one of them has run.
  bool all_asleep = true;
  bool all_on_futexes = true;  ///< With no time limit, so that only another thread can wake them.

  /// Nothing if the process cannot be seen.
  static std::optional<Stillness> of(int process);
};

}  // namespace tutti::sim
