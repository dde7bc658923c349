#pragma once

#include <algorithm>
#include <span>

#include "base/types.hpp"

namespace tutti::collective {

/// Consecutive elements or bytes.
struct Range {
  Count first = 0;
  Count count = 0;

  Count end() const { return first + count; }

  /// At most `limit` of them, from the `offset`th on.
  Range slice(Count offset, Count limit) const {
    const Count start = std::min(offset, count);
    return {first + start, std::min(limit, count - start)};
  }

  Range overlap(Range other) const {
    const Count start = std::max(first, other.first);
    return {start, std::max<Count>(std::min(end(), other.end()) - start, 0)};
  }
};

/// The bytes of a buffer from `offset` on, at most `limit` of them.
template <class Buffer>
Buffer slice_of(const Buffer& buffer, Count offset, Count limit) {
  const Range range = Range{0, buffer.bytes}.slice(offset, limit);
  return buffer.window(range.first, range.count);
}

/// Cuts a range into consecutive parts.
class Partition {
 public:
  /// Parts that differ by one at most.
  static Partition even(Count total, int parts) { return {{}, total / parts, total % parts, 1}; }
  /// `starts` has the start of each part and the end of the last, and outlives the result.
  static Partition listed(std::span<const Count> starts) { return {starts, 0, 0, 1}; }
  /// The same cuts, counted in units `factor` times smaller.
  Partition scaled(Count factor) const { return {starts_, size_, larger_parts_, scale_ * factor}; }

  Count start(int part) const {
    if (!starts_.empty()) return starts_[static_cast<std::size_t>(part)] * scale_;
    return (part * size_ + std::min<Count>(part, larger_parts_)) * scale_;
  }
  /// Parts [first, end) together.
  Range between(int first, int end) const { return {start(first), start(end) - start(first)}; }
  Range operator[](int part) const { return between(part, part + 1); }

 private:
  Partition(std::span<const Count> starts, Count size, Count larger_parts, Count scale)
      : starts_(starts), size_(size), larger_parts_(larger_parts), scale_(scale) {}

  std::span<const Count> starts_;
  Count size_;
  Count larger_parts_;
  Count scale_;
};

}  // namespace tutti::collective
