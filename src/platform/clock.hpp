#pragma once

#include <cstdint>

namespace tutti::platform {

using Nanoseconds = std::int64_t;

/// A monotonic clock with one origin for all ranks of a node.
class Clock {
 public:
  virtual ~Clock() = default;

  virtual Nanoseconds now() = 0;
  virtual Nanoseconds resolution() = 0;
};

}  // namespace tutti::platform
