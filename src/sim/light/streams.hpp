#pragma once

#include <cstdio>

namespace tutti::sim {

/// On /dev/null, for all ranks.
std::FILE* null_stream();

}  // namespace tutti::sim
