#pragma once

#include <algorithm>

#include "collective/steps.hpp"
#include "collective/tuning.hpp"

namespace tutti::collective {

/// Of a direct alltoall: enough to keep a network busy, and few enough that no rank is flooded.
inline constexpr int exchanges_at_once = 32;

/// What a rank that reduces its own part receives from each other rank in one round.
inline Count bytes_per_round(int ranks) { return std::max(mebibyte / ranks, segment_bytes); }

/// The same in a direct scan, whose last rank holds a piece from every other.
inline Count bytes_per_scan_round(int ranks) { return std::max(16 * mebibyte / ranks, kibibyte); }

/// How many ranks get a part of a vector, if its elements are of 8 bytes.
inline int owners_of(Count bytes, int ranks) {
  return static_cast<int>(std::clamp<Count>(bytes / 8, 1, ranks));
}

/// The time that a flat algorithm takes, in the CostModel's unit: the sum over its steps of a
/// latency, and of the bytes that cross the busiest link. `bytes` is as in Problem.
Count estimate(const CostModel& costs, const Crowd& crowd, Family family, Algorithm algorithm,
               Count bytes);

}  // namespace tutti::collective
