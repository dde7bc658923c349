#pragma once

#include <bit>
#include <cstdint>

#include "platform/process_memory.hpp"

namespace tutti::host {

/// The part of a heap's file that is mapped in one piece. Its size is a power of two and divides
/// its offset, so a key can name both the segment and a byte in it. A key names a place in the
/// file, whatever block is there, so a peer's mapping never goes stale.
struct HeapSegment {
  Count offset = 0;
  Count bytes = 0;

  static HeapSegment of(platform::MemoryKey key) {
    const Count bytes = Count{1} << (static_cast<std::uint64_t>(key) & ((1U << size_bits) - 1));
    return {file_offset_of(key) & -bytes, bytes};
  }
  static Count file_offset_of(platform::MemoryKey key) {
    return static_cast<Count>(static_cast<std::uint64_t>(key) >> size_bits);
  }
  platform::MemoryKey key_at(Count inside) const {
    return platform::MemoryKey{
        static_cast<std::uint64_t>(offset + inside) << size_bits |
        static_cast<std::uint64_t>(std::countr_zero(static_cast<std::uint64_t>(bytes)))};
  }

  friend bool operator==(const HeapSegment&, const HeapSegment&) = default;

  static constexpr int size_bits = 6;
};

}  // namespace tutti::host
