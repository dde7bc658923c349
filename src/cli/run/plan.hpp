#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/environment.hpp"
#include "cli/reporting.hpp"
#include "cli/run/binding.hpp"
#include "cli/run/layout.hpp"
#include "cli/run/options.hpp"

namespace tutti::cli {

struct Program {
  std::string path;  ///< Of the executable: absolute, or relative to `folder`.
  std::vector<std::string> command;
  std::string folder;  ///< Absolute, or empty for the launcher's own.
  Environment environment;
};

struct RankPlan {
  int rank = 0;
  int program = 0;  ///< An index into `Plan::programs`.
  Binding binding;
};

/// A host's part of a job, with everything decided and checked, and nothing started.
struct Plan {
  std::vector<Program> programs;  ///< Those with no rank on this host are empty.
  std::vector<RankPlan> ranks;    ///< Of this host, in ascending order.
  int job_size = 0;
  std::uint64_t identity = 0;  ///< The first round's JobId.
  std::string seats;           ///< The wire::Seat of every rank of the job, or nothing.
  int usable_cores = 1;
  std::optional<std::chrono::duration<double>> timeout;
  bool tag_output = false;
  bool shares_terminal = true;  ///< Whether the signals of the launcher's terminal reach the ranks.
  std::shared_ptr<report::Recording> recording;  ///< Null without --report and --trace.
  std::shared_ptr<const Reporter> reporter;      ///< Also null if the job has other hosts.

  // Only if the job is not all on the launcher's host.
  std::vector<int> host_by_rank;
  std::string host_name;  ///< As the user listed it.
  std::string host_address;
  int universe_size = 0;
};

/// These throw a CommandError for a bad value or a missing program, so that it is reported once
/// and not by every rank. This one is for a job on the launcher's host alone.
Plan make_plan(const RunOptions& options, const Layout& layout);
/// The ranks' variables are set on top of `base`.
Plan plan_host(const RunOptions& options, const Layout& layout, int host, const Environment& base);
/// Also warns of misspelt ones.
void check_settings(const RunOptions& options);

/// The wire::Seat of each of the host's ranks, or nothing if one has none.
std::string pack_seats(const Plan& plan);
/// Placement has no use for seats that are all the same.
bool seats_differ(std::string_view seats);

Environment environment_for(const RunOptions& job, const ProgramOptions& options, Environment base);

// Parts of that, which a simulation needs too.
Program make_program(const RunOptions& job, const ProgramOptions& options,
                     const Environment& base = Environment::inherited());
std::optional<std::chrono::duration<double>> choose_timeout(const RunOptions& options);

}  // namespace tutti::cli
