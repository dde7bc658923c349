#pragma once

#include "cli/calibrate/screening.hpp"
#include "sim/overheads.hpp"

namespace tutti::calibration {

/// What was measured. At least one path is there.
struct Measurements {
  std::string host_name;
  int cores = 1;
  std::optional<Path> memory, network;
  /// The processor's costs are the network's, whatever that does to the times inside a host.
  bool favours_network = false;
};

/// How far the model's times are from the measured ones, as shares of those.
struct Residual {
  double median = 0;
  double worst = 0;  ///< Below zero if the model is too fast.
  Count worst_bytes = 0;
};

struct FittedLink {
  double latency = 0;
  double bandwidth = 0;
  /// From 1 to 2: how much longer the bytes of a message take while another goes the other way.
  double slowdown = 1;
  Residual ping_pong, exchange;
};

/// The factors for messages longer than `above`, up to the next band's.
struct Band {
  Count above = 0;
  double latency_factor = 1;
  double bandwidth_factor = 1;
};

/// A message takes its overheads, and the latency and the bytes of its link, each scaled by its
/// band's factor. The overheads and the bands are common to all links.
struct Fit {
  sim::Overheads overheads{};
  std::vector<Band> bands;
  std::optional<FittedLink> memory, network;
};

Fit fit(const Measurements& measurements);

}  // namespace tutti::calibration
