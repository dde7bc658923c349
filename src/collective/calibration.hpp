#pragma once

#include <array>
#include <limits>

#include "collective/cost_model.hpp"

// Measures what a message costs between the hosts of a real job.

namespace tutti::collective {

class Peers;
class Task;

/// The least of several times, in nanoseconds, as noise only ever adds to them.
struct Timings {
  enum Figure : std::uint8_t {
    short_send,       ///< What the sender spends on a short message.
    short_message,    ///< Half a round trip, like the next three.
    whole_segment,    ///< Of `segment_bytes`.
    beyond_segment,   ///< Just longer, which may take a handshake.
    long_message,     ///< Of four segments.
    segment_reduced,  ///< A sum of doubles.
    figure_count,
  };
  static constexpr Count unknown = std::numeric_limits<Count>::max();

  Timings() { least.fill(unknown); }

  std::array<Count, figure_count> least;
  Count measurements = 0;  ///< That they come from.
};

/// In coarse steps, so that runs on one network mostly make the same choices. Any times will do.
LinkCosts costs_from(const Timings& timings);

/// What the ranks of a communicator agree on.
struct Calibration {
  Timings timings;
  /// The most that any rank has started, or made, without the costs.
  Count nonblockings = 0;
  Count persistents = 0;
};

/// Takes each rank's own figures, and leaves the same on all. It measures once more unless a
/// rank has timings from so many `measurements`. `peers` are a whole group, on two hosts or more.
Task calibrate(Peers peers, Calibration* calibration, int measurements);

}  // namespace tutti::collective
