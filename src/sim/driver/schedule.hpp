#pragma once

#include "os/process.hpp"
#include "sim/driver/run.hpp"
#include "sim/driver/segment_file.hpp"

namespace tutti::sim {

/// Runs the simulation in this process's children, writes its results, and returns its status.
int schedule(const SimRun& run, const SegmentFile& segment_file, const os::Inheritance& inheritance,
             bool shows_result);

}  // namespace tutti::sim
