#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "base/types.hpp"

namespace tutti::host {

/// Ranges of addresses, merged where they touch and handed out by best fit.
class FreeRanges {
 public:
  struct Range {
    Count start = 0;
    Count bytes = 0;
  };

  /// Returns the range that it has become part of.
  Range add(Range range);
  /// `range` is one that `add` has just returned.
  void remove(Range range);
  /// The start of so many bytes, which are no longer free.
  std::optional<Count> take(Count bytes, Count alignment);
  /// There must be one.
  Range take_any();

  Count total_bytes() const { return total_bytes_; }

 private:
  void insert(Range range);

  std::map<Count, Count> bytes_by_start_;
  std::set<std::pair<Count, Count>> by_size_;  ///< Bytes and start.
  Count total_bytes_ = 0;
};

}  // namespace tutti::host
