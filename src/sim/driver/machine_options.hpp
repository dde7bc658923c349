#pragma once

#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include "sim/network/model.hpp"

namespace tutti::sim {

/// What the user says of the machine. The process of light ranks builds it again from this.
struct MachineOptions {
  std::string platform;
  std::optional<std::string> platform_text;  ///< Unless it is a shorthand.
  std::optional<std::string> network;        ///< The name of a preset.
  std::optional<std::string> bandwidth, latency, speed, file_bandwidth;
  std::optional<int> cores;
  std::optional<std::string> model;
  std::optional<std::string> host_speed;

  static auto fields(auto& self) {
    return std::tie(self.platform, self.platform_text, self.network, self.bandwidth, self.latency,
                    self.speed, self.file_bandwidth, self.cores, self.model, self.host_speed);
  }
};

// These throw an Error or a CommandError.

/// Sets `platform_text`. It is read once, as it may come from a pipe.
void read_platform_file(MachineOptions& options);
std::unique_ptr<machine::Machine> make_machine(const MachineOptions& options);
Model make_model(const MachineOptions& options, const machine::Machine& machine);

}  // namespace tutti::sim
