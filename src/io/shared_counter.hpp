#pragma once

#include <atomic>
#include <memory>

#include "io/members.hpp"
#include "shm/node_memory.hpp"

namespace tutti::io {

/// A number that all members of a file add to. The last rank keeps it. If all members share a node
/// and the keeper has a counter to spare, they use that, and otherwise they ask by message.
class SharedCounter {
 public:
  /// A file has at most one for each.
  enum class Purpose { file_pointer, tickets_drawn, tickets_served };

  /// Collective, as a part of `kind`. It starts at 0.
  SharedCounter(const Members& members, Purpose purpose, Kind kind);
  SharedCounter(const SharedCounter&) = delete;
  SharedCounter& operator=(const SharedCounter&) = delete;
  /// No other rank uses it any more.
  ~SharedCounter();

  int keeper() const { return members_.size() - 1; }
  bool is_kept_here() const { return members_.rank() == keeper(); }

  /// Returns what it was before.
  Count add(Count amount);
  /// While no rank uses it. Only the keeper's call changes it.
  void set(Count value);

 private:
  class Desk;

  int question_tag() const { return 2 * static_cast<int>(purpose_); }
  int answer_tag() const { return question_tag() + 1; }
  bool try_to_borrow_counter(Kind kind);
  Count ask_keeper(Count amount) const;

  const Members& members_;
  Purpose purpose_;
  shm::Counters* counters_ = nullptr;  ///< The keeper's, if `cell_` is one of them.
  std::atomic<Count> own_cell_ = 0;
  std::atomic<Count>* cell_ = nullptr;  ///< Null if this rank has to ask.
  std::unique_ptr<Desk> desk_;          ///< Null unless others have to ask this rank.
};

}  // namespace tutti::io
