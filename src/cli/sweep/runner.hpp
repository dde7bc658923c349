#pragma once

#include <functional>

#include "cli/sweep/store.hpp"

namespace tutti::sweep {

/// Does the runs that have no result, and shows the progress on standard error. Calls
/// `on_progress` after each. Returns the signal that stopped it, or 0.
int run_missing(Grid& grid, Store& store, const std::function<void()>& on_progress);

}  // namespace tutti::sweep
