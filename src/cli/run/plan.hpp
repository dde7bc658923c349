#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "cli/environment.hpp"
#include "cli/run/binding.hpp"
#include "cli/run/options.hpp"

namespace tutti::cli {

struct Program {
  std::string path;  ///< Of the executable: absolute, or relative to `folder`.
  std::vector<std::string> command;
  std::string folder;  ///< Absolute, or empty for the launcher's own.
  Environment environment;
};

struct RankPlan {
  int program = 0;  ///< An index into `Plan::programs`.
  Binding binding;
};

/// A job with everything decided and checked, and nothing started.
struct Plan {
  std::vector<Program> programs;
  std::vector<RankPlan> ranks;
  std::string seats;  ///< What follows the Welcome: the wire::Seat of every rank, or nothing.
  int usable_cores = 1;
  std::optional<std::chrono::duration<double>> timeout;
  bool tag_output = false;

  int size() const { return static_cast<int>(ranks.size()); }
};

/// Throws a CommandError for a bad value or a missing program, so that it is reported once and
/// not by every rank.
Plan make_plan(const RunOptions& options);

// Parts of that, which a simulation needs too.
Program make_program(const RunOptions& job, const ProgramOptions& options);
std::optional<std::chrono::duration<double>> choose_timeout(const RunOptions& options);

}  // namespace tutti::cli
