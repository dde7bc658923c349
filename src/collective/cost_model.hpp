#pragma once

#include <array>
#include <cstdint>

#include "base/types.hpp"

namespace tutti::collective {

/// What messages cost among the hosts of a job. It is plain data, and equal on all ranks.
///
/// The unit of time is what a link takes for one byte, so a latency reads as the size of a message
/// whose bytes take as long. All are integers, as floating-point results depend on a rounding mode
/// that each rank can set.
struct CostModel {
  /// A pattern of messages that start together.
  struct Traffic {
    Count latency = 0;  ///< The mean, or in a table what the step adds to the slowest chain.
    Count longest_latency = 0;
    Count load_percent = 100;  ///< The time of a byte, as messages share the busiest link.
  };

  /// Protocols change with the size of a message, and with them its latency and its bandwidth.
  struct Band {
    Count above_bytes = 0;
    Count latency_percent = 100;
    Count volume_percent = 100;
  };

  /// Which messages inside a host have to share its bandwidth.
  enum class Sharing : std::uint8_t { none, of_rank, of_host };

  /// The steps of an algorithm, for distances of 1, 2, 4, ... hosts in the order of their ranks.
  using ByDistance = std::array<Traffic, 16>;

  ByDistance shift;   ///< Each host sends that far ahead, round the circle.
  ByDistance swap;    ///< Leaves of the ReductionTree of hosts send to each other.
  ByDistance rise;    ///< A level of that tree sends towards the first host.
  ByDistance fan;     ///< A level of a BinomialTree. The load is with all nearer children.
  Traffic pairing;    ///< The pairs of the ReductionTree.
  Traffic next;       ///< Each host sends to the next.
  Traffic any_shift;  ///< The mean over all distances.
  Traffic star;       ///< All hosts send to one. The load is for each sender.
  Traffic all_pairs;  ///< The load is for each message that a host sends.
  Traffic inside_host;
  Sharing sharing = Sharing::of_rank;

  std::array<Band, 16> bands;  ///< Ascending. The first is for all sizes below the second.
  int band_count = 1;
  Count envelope_bytes = 0;
  Count per_message = 0;         ///< What a rank spends on starting or on finishing one.
  Count per_message_inside = 0;  ///< The same, in an operation that stays on one host.
  Count reduce_percent = 0;      ///< The time of reducing a byte.
  /// How much of a pipeline's data crosses a link together, and so arrives no sooner than its end.
  Count burst_bytes = 0;
};

/// What a real job measures between its hosts, in the unit of a CostModel.
struct LinkCosts {
  Count message = 0;      ///< A short one, from the start of its send to the end of its receive.
  Count per_message = 0;  ///< Less than half of that.
  Count handshake = 0;    ///< What a message of more than a segment adds.
  Count reduce_percent = 0;

  friend bool operator==(const LinkCosts&, const LinkCosts&) = default;
};

/// For a communicator that has not measured: InfiniBand, with 1.5 µs at 12 GB/s, or Ethernet, with
/// 15 µs at 1.2 GB/s.
inline constexpr LinkCosts unmeasured_link{18 * kibibyte, kibibyte, 32 * kibibyte, 0};

/// A real job does not know its routes, so it takes its links for those of a switched network.
CostModel switched_cluster(const LinkCosts& link);

/// A Bootstrap that knows the costs of its network is one of these too.
class CostModelSource {
 public:
  virtual const CostModel& cost_model() const = 0;

 protected:
  ~CostModelSource() = default;
};

}  // namespace tutti::collective
