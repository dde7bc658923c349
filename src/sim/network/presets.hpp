#pragma once

#include "sim/network/model.hpp"

namespace tutti::sim {

/// A real network, as MPI sees it. docs/platforms.md has the sources of the figures.
struct Preset {
  std::string_view name;
  double bandwidth;       ///< Of long messages, in bytes/s.
  double latency;         ///< Of a short message through one switch, from call to call.
  double switch_latency;  ///< What each further switch adds.
  double overhead;        ///< The processor's time for a message, at either end.

  /// In any case. Throws an Error for another name.
  static const Preset& named(std::string_view name);

  machine::Link link() const { return {bandwidth, switch_latency}; }
  /// With the factors of the model `factors` if it is given, and else with its own.
  Model model(const std::optional<std::string>& factors = {}) const;
};

}  // namespace tutti::sim
