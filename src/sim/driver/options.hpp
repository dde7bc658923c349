#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "launch/layout/options.hpp"
#include "sim/driver/machine_options.hpp"

namespace tutti::sim {

/// The command line of `tutti sim`.
struct SimOptions : MachineOptions {
  launch::RunOptions run;  ///< The one program, the settings and the timeout.
  std::optional<int> ranks;
  std::optional<std::string> hostfile;
  std::optional<int> per_node;
  bool measures_computation = true;
  bool has_compute_flag = false;  ///< Otherwise the platform may turn the measuring off.
  bool has_proxies = true;
  bool is_light = false;  ///< The ranks are fibers of one process.
  std::optional<std::uint64_t> seed;
  std::optional<double> jitter;
  std::optional<int> explore;
  std::optional<std::string> summary;
  std::optional<std::string> replayed;  ///< The record that the program plays.
  /// All flags but --explore, --seed and --compute, for the command that replays a run.
  std::vector<std::string> lasting_flags;
};

}  // namespace tutti::sim
