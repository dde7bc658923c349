#pragma once

#include "cli/command.hpp"

namespace tutti::cli {

/// `tutti sim`. `tutti` is what the user called this program. Returns the exit status.
int simulate(const std::string& tutti, Arguments arguments);

}  // namespace tutti::cli
