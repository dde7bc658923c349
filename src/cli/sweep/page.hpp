#pragma once

#include "cli/sweep/results.hpp"

namespace tutti::sweep {

/// One HTML file, with no script. `typed` is the sweep's command line.
std::string make_page(const Results& results, const std::string& typed);

}  // namespace tutti::sweep
