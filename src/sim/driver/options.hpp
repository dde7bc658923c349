#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "launch/layout/options.hpp"

namespace tutti::sim {

/// The command line of `tutti sim`.
struct SimOptions {
  launch::RunOptions run;  ///< The one program, the settings and the timeout.
  std::optional<int> ranks;
  std::string platform;
  std::optional<std::string> bandwidth, latency, speed;
  std::optional<std::string> network;  ///< The name of a preset.
  std::optional<std::string> file_bandwidth;
  std::optional<int> cores;
  std::optional<std::string> hostfile;
  std::optional<int> per_node;
  std::optional<std::string> model;
  std::optional<std::string> host_speed;
  bool measures_computation = true;
  bool has_compute_flag = false;  ///< Otherwise the platform may turn the measuring off.
  bool has_proxies = true;
  bool is_light = false;  ///< The ranks are fibers of one process.
  std::optional<std::uint64_t> seed;
  std::optional<double> jitter;
  std::optional<int> explore;
  std::optional<std::string> summary;
  /// All flags but --explore, --seed and --compute, for the command that replays a run.
  std::vector<std::string> lasting_flags;
};

}  // namespace tutti::sim
