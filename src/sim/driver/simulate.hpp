#pragma once

#include "sim/driver/options.hpp"

namespace tutti::sim {

/// `tutti sim`. `tutti` is what the user called this program. Returns the exit status.
int simulate(const std::string& tutti, SimOptions options);

}  // namespace tutti::sim
