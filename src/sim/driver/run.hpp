#pragma once

#include "os/user_files.hpp"
#include "sim/driver/display.hpp"
#include "sim/driver/plan.hpp"

namespace tutti::sim {

/// One run of a simulation.
struct SimRun {
  const SimOptions& options;
  const SimPlan& plan;
  std::uint64_t seed = 0;
  const std::optional<os::OutputFile>& summary;
  int capture = -1;         ///< The file that takes all output. Such a run has no input.
  std::string label;        ///< Leads the progress line.
  bool is_last = true;      ///< Otherwise another follows if this one passes.
  Count most_messages = 0;  ///< As in Header.
};

struct SimResult {
  int status = 0;
  int signal = 0;  ///< That this process got meanwhile, if any.
  Count messages = 0;
};

/// Runs the scheduler in a child, so that whichever of the two is killed, the other ends the ranks.
SimResult run_simulation(const SimRun& run, Display& display);

}  // namespace tutti::sim
