#pragma once

#include <bit>
#include <cstdint>

#include "base/types.hpp"

// A large simulation waits for memory most of the time. This lets it wait for many lines at once.
// Any address will do, as a prefetch never faults.

namespace tutti::sim {

inline void prefetch(const void* start, std::size_t bytes) {
  const auto first = std::bit_cast<std::uintptr_t>(start);
  for (auto line = first - first % cache_line; line < first + bytes; line += cache_line) {
    __builtin_prefetch(std::bit_cast<const void*>(line));
  }
}

}  // namespace tutti::sim
