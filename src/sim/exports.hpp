#pragma once

// What the MPI library looks up in the simulator's preloaded library, besides its RankContext.

namespace tutti::sim {

/// Whether the address is in a block of tutti_folded_malloc.
using IsFolded = bool(const void* address);
inline constexpr const char* is_folded_symbol = "tutti_simulation_is_folded";

/// Only among light ranks. From now on each has a value of its own in that pointer, at first null.
using KeepForEachRank = void(void* pointer);
inline constexpr const char* keep_for_each_rank_symbol = "tutti_simulation_keep_for_each_rank";

}  // namespace tutti::sim
