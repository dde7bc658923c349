#pragma once

#include <cstdint>
#include <vector>

#include "io/region.hpp"

namespace tutti::io {

/// Which bytes of a stretch of a file some regions hold, a bit for each. Adding up their sizes
/// would take an overlap for a hole that is filled.
class Coverage {
 public:
  /// Starts again, with none of [start, end).
  void clear(Offset start, Offset end);
  void add(const Region& region);

  /// Calls `visit(offset, bytes)` for each run of bytes that are held, in order.
  template <class Visit>
  void for_each_run(Visit visit) const {
    for (Count first = find(0, true); first < bytes_;) {
      const Count end = find(first, false);
      visit(start_ + first, end - first);
      first = find(end, true);
    }
  }

 private:
  /// The first byte from `first` on that is held, or is not. `bytes_` if there is none.
  Count find(Count first, bool held) const;

  Offset start_ = 0;
  Count bytes_ = 0;
  std::vector<std::uint64_t> words_;
};

}  // namespace tutti::io
