#pragma once

#include "cli/flags/parser.hpp"

namespace tutti::cli {

/// `tutti sweep`. `tutti` is what the user called this program. Returns the exit status.
int sweep(const std::string& tutti, Arguments arguments);

}  // namespace tutti::cli
