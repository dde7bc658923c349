#pragma once

#include <sys/resource.h>

#include <csignal>
#include <string>
#include <vector>

#include "cli/run/output.hpp"
#include "cli/run/plan.hpp"

namespace tutti::cli {

/// What the launcher changes for itself, and ranks get as it was.
struct Inheritance {
  sigset_t signal_mask{};
  rlimit descriptor_limit{};
};

/// Starts the processes of a job as children of this one, which they do not outlive.
class Spawner {
 public:
  Spawner(const Plan& plan, const Inheritance& inheritance, const std::string& socket_name);

  /// Returns once the program has been executed, or throws a CommandError.
  pid_t spawn(const RankPlan& rank_plan, const RankStreams& streams) const;

 private:
  const Plan& plan_;
  const Inheritance& inheritance_;
  std::vector<std::vector<std::string>> environments_;  ///< By program; all but the rank.
  host::Descriptor no_input_;
};

}  // namespace tutti::cli
