#pragma once

#include "cli/hosts/order.hpp"
#include "cli/run/spawn.hpp"

namespace tutti::cli {

/// The work of a Station's child: plans the ranks of `host`, waits until every host is ready, and
/// runs them. The descriptors lead from and to the agent. All signals must be blocked.
int run_host_part(const Order& order, int host, const Inheritance& inheritance,
                  host::Descriptor from_agent, host::Descriptor to_agent) noexcept;

}  // namespace tutti::cli
