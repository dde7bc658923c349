#pragma once

#include <cstddef>
#include <cstdint>

// Bounds on what a user may describe, so that no input takes unbounded time or memory to read.
// docs/platforms.md lists them.

namespace tutti::machine {

inline constexpr int most_hosts = 1 << 24;
/// Of cores and speeds of a host, and slots in a hostfile's line.
inline constexpr int most_of_a_part = 1 << 20;
inline constexpr std::size_t most_name_bytes = 255;
inline constexpr int most_nested_zones = 32;
/// Of a torus's axes and a fat tree's levels. With any more, some would have to be of size 1.
inline constexpr std::size_t most_dimensions = 24;
/// Keeps the LinkIds of all the clusters that a file can hold within 63 bits.
inline constexpr std::int64_t most_fat_tree_cables = std::int64_t{1} << 32;
/// Of the ranges in all `radical` lists together.
inline constexpr std::size_t most_radical_ranges = 1 << 16;
/// Unlike a cluster's hosts, those of a <cabinet> are stored one by one.
inline constexpr int most_cabinet_hosts = 1 << 17;
/// Of a bandwidth in bytes/s, and of a speed in flop/s.
inline constexpr double least_rate = 0.1, most_rate = 1e25;
/// An hour.
inline constexpr double most_latency = 3600;

}  // namespace tutti::machine
