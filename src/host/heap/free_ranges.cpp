#include "host/heap/free_ranges.hpp"

namespace tutti::host {

FreeRanges::Range FreeRanges::add(Range range) {
  if (const auto next = bytes_by_start_.find(range.start + range.bytes);
      next != bytes_by_start_.end()) {
    range.bytes += next->second;
    remove({next->first, next->second});
  }
  if (const auto next = bytes_by_start_.lower_bound(range.start); next != bytes_by_start_.begin()) {
    const auto [start, bytes] = *std::prev(next);
    if (start + bytes == range.start) {
      remove({start, bytes});
      range = {start, bytes + range.bytes};
    }
  }
  insert(range);
  return range;
}

std::optional<Count> FreeRanges::take(Count bytes, Count alignment) {
  // The best fit may be misaligned. Then the next try has room for any misalignment.
  for (const Count least : {bytes, bytes + alignment}) {
    const auto found = by_size_.lower_bound({least, 0});
    if (found == by_size_.end()) break;
    const Range range{found->second, found->first};
    const Count start = round_up(range.start, alignment);
    const Count rest = range.start + range.bytes - start - bytes;
    if (rest < 0) continue;
    remove(range);
    if (start > range.start) insert({range.start, start - range.start});
    if (rest > 0) insert({start + bytes, rest});
    return start;
  }
  return std::nullopt;
}

FreeRanges::Range FreeRanges::take_any() {
  const Range range{bytes_by_start_.begin()->first, bytes_by_start_.begin()->second};
  remove(range);
  return range;
}

void FreeRanges::insert(Range range) {
  bytes_by_start_.emplace(range.start, range.bytes);
  by_size_.emplace(range.bytes, range.start);
  total_bytes_ += range.bytes;
}

void FreeRanges::remove(Range range) {
  bytes_by_start_.erase(range.start);
  by_size_.erase({range.bytes, range.start});
  total_bytes_ -= range.bytes;
}

}  // namespace tutti::host
