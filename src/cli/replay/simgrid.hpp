#pragma once

#include "replay/stream.hpp"

namespace tutti::cli {

/// Reads a time-independent trace of SimGrid's: the actions of all ranks, or a list of files that
/// hold them. `bytes` are those of the file `path`. Returns the streams by rank, or throws a
/// CommandError with the file and the line.
std::vector<replay::Stream> read_simgrid_trace(const std::string& path, std::string_view bytes);

}  // namespace tutti::cli
