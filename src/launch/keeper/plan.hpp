#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "launch/layout/binding.hpp"
#include "launch/layout/layout.hpp"
#include "launch/layout/options.hpp"
#include "launch/layout/settings.hpp"
#include "launch/supervision/reporting.hpp"

namespace tutti::launch {

struct Program {
  std::string path;  ///< Of the executable: absolute, or relative to `folder`.
  std::vector<std::string> command;
  std::string folder;  ///< Absolute, or empty for the launcher's own.
  os::Environment environment;

  std::string file() const {
    return path.starts_with('/') || folder.empty() ? path : folder + '/' + path;
  }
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
  host::wire::JobMap map;
  int usable_cores = 1;
  Readers readers;
  std::chrono::seconds grace{};
  bool shares_terminal = true;  ///< Whether the signals of the launcher's terminal reach the ranks.
  std::shared_ptr<profile::Recording> recording;  ///< Null unless the job is recorded.

  // Only if the job is not all on the launcher's host.
  std::string host_name;  ///< As the user listed it.
  std::string host_address;
  int universe_size = 0;

  bool has_other_hosts() const { return !map.hosts.empty(); }
};

/// Throws a CommandError for a bad value or a missing program, so that it is reported once and not
/// by every rank. The ranks' variables are set on top of `base`.
Plan plan_host(const RunOptions& options, const Layout& layout, int host,
               const os::Environment& base);

/// What --report-bindings prints, without the rest of a plan.
void report_bindings(const RunOptions& options, const Layout& layout, int host);

/// Of each of the host's ranks, or none if one has none.
std::vector<host::wire::Locality> localities_of(const Plan& plan);
/// Placement has no use for localities that are all the same.
std::vector<host::wire::Locality> unless_equal(std::vector<host::wire::Locality> localities);

/// Throws if even the hard limit on open files is too low to launch this many ranks.
void check_descriptor_limit(long ranks, const RunOptions& options);

// Parts of a plan, which a simulation needs too.
Program make_program(const RunOptions& job, const ProgramOptions& options,
                     const os::Environment& base = os::Environment::inherited());
/// Sets the variables that tell a rank its place.
void set_place(os::Environment& environment, const host::wire::Place& place);
/// Also tells the programs of it. Null without --report and --trace.
std::shared_ptr<profile::Recording> make_recording(const RunOptions& options, int job_size,
                                                   std::span<Program> programs);

}  // namespace tutti::launch
