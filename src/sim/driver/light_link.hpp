#pragma once

#include <array>
#include <atomic>
#include <string>

#include "sim/driver/machine_options.hpp"
#include "sim/scheduler/outcome.hpp"

// What the process of the light ranks and its parent tell each other. They share a file that starts
// with a LightLink. Behind it stands a packed LightRequest, and in the end a packed Result.

namespace tutti::sim {

/// Holds the path of that file.
inline constexpr const char* light_variable = "TUTTI_LIGHT_RANKS";

/// It starts as zeros.
struct LightLink {
  std::atomic<int> process;  ///< The one that is to run the ranks, and none of its children.
  std::atomic<bool> has_started;
  std::atomic<int> ticks;
  std::atomic<bool> has_timed_out;

  // For the parent, which has to explain a crash, or a turn that does not end.
  std::atomic<int> running;  ///< One more than the rank that has the turn, or zero.
  std::atomic<Count> turns;
  std::atomic<Count> overflowed_stack;  ///< Its size.
  std::atomic<int> failed_status;       ///< Of the first rank to fail.
  std::array<char, 2048> failure;

  std::atomic<Count> result_bytes;
};

struct LightRequest {
  MachineOptions machine;
  Noise noise;
  bool wants_links = false;
  int launcher = 0;
  std::string program;
  std::string prefix;   ///< Of the installation.
  std::string timeout;  ///< What to say if there is one.

  static auto fields(auto& self) {
    return std::tie(self.machine, self.noise.seed, self.noise.jitter, self.wants_links,
                    self.launcher, self.program, self.prefix, self.timeout);
  }
};

/// An outcome, and the busiest links for a report.
struct Result {
  static constexpr std::size_t most_links = 100;

  Outcome outcome;
  std::vector<LinkLoad> links;
};

inline std::string pack_result(const Result& result) {
  Packer packer;
  packer.put(result.outcome);
  packer.put(result.outcome.topologies);
  for (const std::vector<LinkLoad>* links : {&result.outcome.busiest_links, &result.links}) {
    packer.put(links->size());
    for (const LinkLoad& link : *links) {
      packer.put(link.name);
      packer.put(link.bytes);
      packer.put(link.busy_seconds);
    }
  }
  return packer.take_bytes();
}

inline Result unpack_result(std::string_view bytes) {
  Result result;
  Unpacker unpacker(bytes);
  unpacker.get(result.outcome);
  unpacker.get(result.outcome.topologies);
  for (std::vector<LinkLoad>* links : {&result.outcome.busiest_links, &result.links}) {
    std::size_t count = 0;
    unpacker.get(count);
    links->resize(count);
    for (LinkLoad& link : *links) {
      unpacker.get(link.name);
      unpacker.get(link.bytes);
      unpacker.get(link.busy_seconds);
    }
  }
  return result;
}

}  // namespace tutti::sim
