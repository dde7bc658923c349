#pragma once

#include <tuple>

#include "base/types.hpp"
#include "platform/clock.hpp"

namespace tutti::sim {

/// What took no time in a run, or may have taken the wrong time. Each is the most of any rank.
struct Omissions {
  /// Skipped in loops that seemed to wait, and then ended by themselves.
  platform::Nanoseconds doubtful_time;
  Count file_bytes;      ///< Of MPI-IO.
  Count own_file_bytes;  ///< That the program read and wrote by other means.
  Count reduced_bytes;   ///< Received in reductions, if computing is measured.
  Count packed_bytes;    ///< Moved by a rank that has derived datatypes, in the same case.

  static auto fields(auto& self) {
    return std::tie(self.doubtful_time, self.file_bytes, self.own_file_bytes, self.reduced_bytes,
                    self.packed_bytes);
  }
};

}  // namespace tutti::sim
