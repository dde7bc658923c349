#pragma once

#include "io/strategy.hpp"

namespace tutti::io {

/// Bytes [start, end) of a file.
struct Stretch {
  bool is_empty() const { return end <= start; }

  Offset start = 0;
  Offset end = 0;
};

/// Two-phase I/O (del Rosario, Bordawekar and Choudhary): a few aggregators each take a domain of
/// the file, and move it in blocks to or from the ranks that own its bytes. All regions ascend, and
/// lie in `stretch`. If the file fails anywhere, every rank gets the failure.
Task move_in_two_phases(Peers peers, Share* share, Stretch stretch);

}  // namespace tutti::io
