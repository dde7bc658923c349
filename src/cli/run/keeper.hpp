#pragma once

#include <chrono>
#include <cstdint>

#include "cli/run/spawn.hpp"

namespace tutti::cli {

class Uplink;

/// How long processes get between being asked to end and being killed.
inline constexpr std::chrono::seconds termination_grace{2};

/// Tells the keeper of a signal that the launcher got.
struct SignalNotice {
  std::uint8_t signal = 0;
  bool from_terminal = false;  ///< If so, the ranks on its host got it too.

  bool ends_job() const {
    return signal != SIGUSR1 && signal != SIGUSR2 && signal != SIGTSTP && signal != SIGCONT;
  }
};

/// Only a report can still say this.
inline constexpr std::string_view launcher_killed = "the launcher was killed";
std::string describe_ending(SignalNotice notice);

/// What the keeper takes over from the launcher.
struct KeeperLinks {
  host::Descriptor notices;  ///< Brings SignalNotices, and closes when the launcher dies.
  host::Descriptor reports;  ///< Takes the line that describes the job's failure.
  std::vector<RankStreams> streams;
};

/// The work of the keeper process: starts the ranks, watches them, and returns the job's exit
/// status once nothing of it is left. All signals must be blocked. With an `uplink` the job has
/// other hosts, and failures are reported through it.
int keep_job(const Plan& plan, const Inheritance& inheritance, KeeperLinks& links,
             Uplink* uplink) noexcept;

}  // namespace tutti::cli
