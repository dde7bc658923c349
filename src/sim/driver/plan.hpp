#pragma once

#include <memory>

#include "launch/keeper/plan.hpp"
#include "sim/driver/options.hpp"
#include "sim/network/model.hpp"

namespace tutti::sim {

/// A simulation with everything decided and checked, and nothing started.
struct SimPlan {
  launch::Program program;
  launch::Timeout timeout;
  std::unique_ptr<machine::Machine> machine;
  Model model;
  std::vector<machine::HostId> hosts;   ///< By rank.
  bool has_core_for_each_rank = false;  ///< As a shorthand's hosts do, without --cores.
  bool times_files = false;       ///< There is a shared file system, or a rank's host has a disk.
  bool lacks_some_disks = false;  ///< Yet other hosts have no storage.
  // Both are null without --report and --trace.
  std::shared_ptr<profile::Recording> recording;
  std::shared_ptr<const launch::Reporter> reporter;

  int size() const { return static_cast<int>(hosts.size()); }
};

/// Throws a CommandError.
SimPlan make_sim_plan(const SimOptions& options);

}  // namespace tutti::sim
