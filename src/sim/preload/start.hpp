#pragma once

namespace tutti::sim {

bool is_in_simulation();

/// Opens the file of the simulation that this process belongs to, or returns -1.
int open_segment_file();

}  // namespace tutti::sim
