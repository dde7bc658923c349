#pragma once

#include "cli/flags/parser.hpp"

namespace tutti::cli {

/// `tutti replay`. `tutti` is what the user called this program. Returns the exit status.
int replay(const std::string& tutti, Arguments arguments);

}  // namespace tutti::cli
