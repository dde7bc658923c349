#pragma once

#include "io/shared_counter.hpp"

namespace tutti::io {

/// The shared file pointer, as a position in the view.
class SharedPointer {
 public:
  /// Collective.
  explicit SharedPointer(const Members& members);

  bool is_kept_here() const { return counter_.is_kept_here(); }

  /// Moves it on, and returns where it was.
  Count advance(Count bytes);
  /// Collective: moves it on as if the ranks did so in their order.
  Count advance_in_order(Count bytes);
  /// Collective: where it is once all ranks' earlier accesses are counted.
  Count agreed_position() { return advance_in_order(0); }
  /// While no rank uses it. Only the keeper's call moves it.
  void set(Count position);

  /// False on all ranks only if it is at 0.
  bool has_moved() const { return moved_; }

 private:
  const Members& members_;
  SharedCounter counter_;
  bool moved_ = false;
};

}  // namespace tutti::io
