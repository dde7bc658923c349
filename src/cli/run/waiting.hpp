#pragma once

#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <span>

#include "host/bootstrap/system.hpp"

namespace tutti::cli {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
inline constexpr Time never = Time::max();
inline constexpr Time at_once{};

/// Sleeps until a descriptor is ready, a signal is handled, or `deadline` passes.
inline void wait_for(std::span<pollfd> descriptors, Time deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  const auto milliseconds = static_cast<int>(std::clamp<long long>(left.count(), 0, INT_MAX));
  if (poll(descriptors.data(), descriptors.size(), deadline == never ? -1 : milliseconds) < 0 &&
      errno != EINTR) {
    host::fail_to("wait for the ranks");
  }
}

}  // namespace tutti::cli
