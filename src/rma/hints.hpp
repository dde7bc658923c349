#pragma once

#include "base/types.hpp"
#include "comm/info.hpp"

namespace tutti::rma {

/// The standard's info keys for windows. Only those about the layout of memory change anything, as
/// no promise about accumulates or locks would make them faster. A null `info` is MPI_INFO_NULL.
class Hints {
 public:
  explicit Hints(const comm::Info* info);

  /// Takes the valid values of the keys that may change after the window is made.
  void update(const comm::Info* info) { take(info, false); }
  /// For MPI_Win_get_info: every hint, defaults too.
  Ref<comm::Info> to_info() const { return values_->clone(); }

  bool allows_gaps() const { return values_->find("alloc_shared_noncontig") == "true"; }
  /// A power of two.
  Count alignment() const;

 private:
  void take(const comm::Info* info, bool at_creation);

  Ref<comm::Info> values_ = make_ref<comm::Info>();
};

}  // namespace tutti::rma
