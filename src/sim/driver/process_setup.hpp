#pragma once

#include <array>
#include <csignal>

#include "os/cpus.hpp"
#include "os/environment.hpp"
#include "sim/driver/segment_file.hpp"

namespace tutti::sim {

/// The signals that end a simulation.
inline constexpr std::array ending_signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
bool is_spared_by_nohup(int signal);

/// Empty if the plan has no time limit.
std::string describe_timeout(const SimPlan& plan);

/// Sets the header's `cpu` and `spare_cpu`, and returns them.
std::pair<os::CpuSet, os::CpuSet> choose_cpus(Header& header);

/// The environment in which a program loads one of the simulator's libraries before all else.
class Preloading {
 public:
  /// `library` is a file in lib/tutti.
  Preloading(const SimPlan& plan, const SegmentFile& segment_file, std::string_view library);

  const os::Environment& environment() const { return environment_; }

 private:
  os::Descriptor library_;
  os::Environment environment_;
};

}  // namespace tutti::sim
