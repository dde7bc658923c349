#pragma once

#include "cli/command.hpp"

namespace tutti::cli {

/// `tutti tune`.
void tune(Arguments arguments);

}  // namespace tutti::cli
