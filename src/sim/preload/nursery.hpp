#pragma once

#include "sim/stage.hpp"

namespace tutti::sim {

/// Whether this process is to fork all ranks. True once at most.
bool is_nursery(Stage stage);

/// Returns only in the ranks, with the rank. A fork of the loaded program takes a fraction of the
/// time of an exec, and all ranks share the pages that the loader has relocated.
int fork_ranks(Stage stage);

}  // namespace tutti::sim
