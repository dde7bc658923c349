#pragma once

#include "cli/run/plan.hpp"

namespace tutti::cli {

/// Runs the job to its end, and returns its exit status.
///
/// The work is split over two processes. This one forwards output, and may block on a slow reader.
/// Its child, the keeper, starts and watches the ranks, and never blocks. Each ends the job if the
/// other is killed, which one process could not do for itself.
int launch(const Plan& plan);

}  // namespace tutti::cli
