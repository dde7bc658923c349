#pragma once

#include <memory>

#include "cli/run/plan.hpp"
#include "cli/sim/options.hpp"
#include "sim/network/model.hpp"

namespace tutti::cli {

/// A simulation with everything decided and checked, and nothing started.
struct SimPlan {
  Program program;
  std::optional<std::chrono::duration<double>> timeout;
  std::unique_ptr<machine::Machine> machine;
  sim::Model model;
  std::vector<machine::HostId> hosts;   ///< By rank.
  bool has_core_for_each_rank = false;  ///< As a shorthand's hosts do.
  // Both are null without --report and --trace.
  std::shared_ptr<report::Recording> recording;
  std::shared_ptr<const Reporter> reporter;

  int size() const { return static_cast<int>(hosts.size()); }
};

/// Throws a CommandError.
SimPlan make_sim_plan(const SimOptions& options);

}  // namespace tutti::cli
