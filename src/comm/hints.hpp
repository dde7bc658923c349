#pragma once

#include "comm/info.hpp"

namespace tutti::comm {

/// What the user promises about a communicator: the standard's `mpi_assert_` keys. A new
/// communicator inherits none, not even from MPI_Comm_dup.
struct Hints {
  bool no_any_tag = false;
  bool no_any_source = false;
  bool exact_length = false;
  bool allow_overtaking = false;
  bool strict_persistent_collective_ordering = false;

  /// Takes the hints that `info` sets to "true" or "false", and ignores all else. Null stands for
  /// MPI_INFO_NULL.
  void update(const Info* info);
  /// For MPI_Comm_get_info: every hint, defaults too.
  Ref<Info> to_info() const;
};

}  // namespace tutti::comm
