#pragma once

#include "base/types.hpp"

namespace tutti::shm {

/// Past this much of a payload, the processor has seen the stream and fetches ahead by itself.
inline constexpr Count most_prefetched = 2 * kibibyte;

/// Handing a cache line to another core takes two trips: the writer fetches it, and then the reader
/// does. This starts the first trip early, so that it overlaps the work before the write.
inline void prefetch_for_writing(const void* start, Count bytes = cache_line) {
  for (Count at = 0; at < bytes; at += cache_line) {
#ifdef __x86_64__
    // The builtin gives a plain prefetch unless the whole build requires this instruction, which
    // older processors merely ignore.
    asm volatile("prefetchw (%0)" : : "r"(displaced(start, at)));
#else
    __builtin_prefetch(displaced(start, at), 1);
#endif
  }
}

/// Lets the misses on a payload overlap. Before the payload is complete this is no gain, as it
/// takes lines away from the writer that is filling them.
inline void prefetch_for_reading(const void* start, Count bytes) {
  for (Count at = 0; at < bytes; at += cache_line) __builtin_prefetch(displaced(start, at));
}

}  // namespace tutti::shm
