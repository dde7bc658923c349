#pragma once

#include <atomic>
#include <memory>

#include "io/members.hpp"
#include "shm/node_memory.hpp"

namespace tutti::io {

/// The shared file pointer, as a position in the view. The last rank keeps it. If all members share
/// a node and the keeper has a counter to spare, they use that, and otherwise they ask by message.
class SharedPointer {
 public:
  /// Collective. Other ranks may use it once they have been through a collective with the keeper.
  explicit SharedPointer(const Members& members);
  SharedPointer(const SharedPointer&) = delete;
  SharedPointer& operator=(const SharedPointer&) = delete;
  /// No other rank uses it any more.
  ~SharedPointer();

  bool is_kept_here() const { return members_.rank() == keeper(); }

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
  class Desk;

  int keeper() const { return members_.size() - 1; }
  bool try_to_borrow_counter();
  Count ask_keeper(Count bytes) const;

  const Members& members_;
  shm::Counters* counters_ = nullptr;  ///< The keeper's, if `cell_` is one of them.
  std::atomic<Count> own_cell_ = 0;
  std::atomic<Count>* cell_ = nullptr;  ///< Null if this rank has to ask.
  std::unique_ptr<Desk> desk_;          ///< Null unless others have to ask this rank.
  bool moved_ = false;
};

}  // namespace tutti::io
