#pragma once

#include <algorithm>
#include <array>

#include "base/types.hpp"

namespace tutti::sim {

/// The processor's time for one message, by its size. Zeros are none. It lies in shared memory.
struct Overhead {
  struct Step {
    Count above;  ///< The step holds for longer messages, up to the next one's. The first holds for
                  ///< all shorter ones too.
    double seconds, seconds_per_byte;
  };

  double at(Count bytes) const {
    if (count == 0) return 0;
    int step = 0;
    while (step + 1 < count && bytes > steps[step + 1].above) ++step;
    return std::max(steps[step].seconds + steps[step].seconds_per_byte * static_cast<double>(bytes),
                    0.0);
  }

  std::array<Step, 32> steps;
  int count;
};

/// SMPI's `smpi/os`, `smpi/ois` and `smpi/or`. It charges the first for a blocking send that is
/// eager or synchronous, the second for every nonblocking one, and the third for receiving an eager
/// message.
struct Overheads {
  Overhead send, nonblocking_send, receive;

  bool any() const { return send.count + nonblocking_send.count + receive.count > 0; }
};

}  // namespace tutti::sim
