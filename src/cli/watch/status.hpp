#pragma once

#include "cli/command.hpp"

namespace tutti::cli {

/// `tutti status`. Returns its exit status.
int show_status(Arguments arguments);

}  // namespace tutti::cli
