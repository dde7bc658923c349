#pragma once

#include "os/process.hpp"
#include "sim/driver/light_link.hpp"
#include "sim/driver/segment_file.hpp"

namespace tutti::sim {

/// Starts the program as the one process that holds the scheduler and all ranks, and sees it out.
/// All signals are blocked before.
Result run_as_fibers(const SimPlan& plan, const SimOptions& options, Noise noise,
                     const SegmentFile& segment_file, const os::Inheritance& inheritance);

}  // namespace tutti::sim
