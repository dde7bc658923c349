#pragma once

#include "cli/hosts/order.hpp"

namespace tutti::cli {

/// Runs a job with ranks on other hosts to its end, and returns its exit status.
///
/// As in `launch`, this process forwards output and may block. Its child, the coordinator, takes
/// the keeper's place: it is the root of the tree of agents, starts the ranks once every host is
/// ready, and judges how the job ends.
int launch_on_hosts(const Order& order);

}  // namespace tutti::cli
