#pragma once

#include <cstddef>
#include <cstdint>

#include "base/assertion.hpp"
#include "base/types.hpp"
#include "shm/copier.hpp"
#include "shm/prefetch.hpp"

namespace tutti::shm {

/// A position in a ring. It only grows, and is reduced to an offset on use.
using Position = std::uint64_t;

/// Circular space for payloads. Each starts on a cache line and is never cut by the wrap.
class Arena {
 public:
  Arena() = default;
  /// `capacity` is a power of two.
  Arena(std::byte* start, Count capacity)
      : start_(start), capacity_(static_cast<Position>(capacity)) {}

  Count capacity() const { return static_cast<Count>(capacity_); }
  /// A quarter, so that the writer fills one payload while the reader empties another.
  Count max_payload() const { return static_cast<Count>(capacity_ / 4); }

  /// Where a payload goes that follows one that ended at `end`.
  Position place(Position end, Count bytes) const {
    TUTTI_ASSERT(bytes <= max_payload());
    const Position rest = capacity_ - offset_of(end);
    return static_cast<Position>(bytes) <= rest ? end : end + rest;
  }
  /// The same, but it wraps as soon as the payload would reach past the first `span` bytes.
  Position place_within(Count span, Position end, Count bytes) const {
    TUTTI_ASSERT(span >= 2 * bytes);
    const bool wraps = static_cast<Count>(offset_of(end)) + bytes > span;
    return wraps ? next_lap(end) : place(end, bytes);
  }
  Position next_lap(Position end) const { return end + (capacity_ - offset_of(end)); }
  static Position end_of(Position start, Count bytes) {
    return (start + static_cast<Position>(bytes) + cache_line - 1) & ~Position{cache_line - 1};
  }
  /// Whether all before `end` can be written once all before `freed` has been read.
  bool fits(Position end, Position freed) const { return end - freed <= capacity_; }

  /// Prepares for a payload after `end`, unless it is so large that it may bypass the cache.
  void warm(Position end, Count bytes) const {
    if (bytes < Copier::smallest_streamed) prefetch_for_writing(at(place(end, bytes)), bytes);
  }

  Position offset_of(Position position) const { return position & (capacity_ - 1); }
  std::byte* at(Position position) const { return start_ + offset_of(position); }

 private:
  std::byte* start_ = nullptr;
  Position capacity_ = 0;
};

}  // namespace tutti::shm
