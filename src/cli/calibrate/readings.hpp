#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace tutti::calibration {

/// Of messages of one size, in seconds.
struct Timing {
  Count bytes = 0;
  bool is_eager = false;  ///< Otherwise the three times inside calls are not measured.
  double one_way = 0;     ///< Half a ping-pong.
  double exchange = 0;    ///< Both ranks send at once.
  double send = 0, nonblocking_send = 0, receive = 0;
};

struct Batch {
  Timing timing;
  double preempted = 0;  ///< The share of the time for which a rank waited for a core.
  bool shares_core = false;
};

/// A batch of each size, ascending. It is cut short if the machine is very busy.
struct Pass {
  std::vector<Batch> batches;
  double flops_per_second = 0;
  double stolen = 0;  ///< The share of the time that a hypervisor gave to others.
};

/// All that the probe has said of one pair of ranks.
struct Readings {
  std::string host_name;
  int cores = 1;
  std::vector<Pass> passes;

  /// Adds the output of one run. Throws a CommandError if that is not whole.
  void add(std::string_view output);
};

}  // namespace tutti::calibration
