#pragma once

#include <optional>
#include <span>

#include "base/types.hpp"

namespace tutti::host {

/// What /proc shows of a process's threads, other than Tutti's own.
struct Stillness {
  Count switches = 0;  ///< Grows whenever one of them has run.
  bool all_asleep = true;
  bool all_on_futexes = true;  ///< With no time limit, so that none wakes by itself.
  bool all_in_private = true;  ///< And no other process can reach those futexes.
  /// There are several, and a handler that may wake one, as with sem_post, when a signal comes.
  bool may_be_signalled = false;

  /// Nothing if the process cannot be seen.
  static std::optional<Stillness> of(int process, std::span<const int> left_out = {});
};

}  // namespace tutti::host
