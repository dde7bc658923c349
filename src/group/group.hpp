#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "base/object.hpp"
#include "base/types.hpp"
#include "group/selection.hpp"

namespace tutti::group {

/// Evenly spaced processes of one job. It is plain data, so that a group can be sent as its runs.
struct Run {
  JobId job = 0;
  int first = 0;
  int stride = 1;  ///< Never zero; may be negative.
  int count = 0;

  ProcessId at(int index) const { return {job, first + index * stride}; }
  /// `undefined` if the process is not in the run.
  int index_of(ProcessId process) const;

  friend bool operator==(const Run&, const Run&) = default;
};

/// An ordered set of processes, which never changes.
///
/// Nearly every group is one run, or a few after a merge or an exclusion, and then its memory does
/// not depend on its size. Only an irregular group has a table of its members, and a large one that
/// placement has ordered has a Selection.
class Group final : public Object {
 public:
  /// The ranks `first`, `first + stride`, ... of one job.
  static Ref<const Group> strided(JobId job, int first, int count, int stride = 1);
  /// The members are distinct.
  static Ref<const Group> of(std::span<const ProcessId> members);
  static Ref<const Group> of(std::span<const Run> runs);
  /// Some ranks of `whole`, in a new order.
  static Ref<const Group> selected(const Group& whole, Selection ranks);
  static Ref<const Group> empty();

  int size() const { return size_; }

  ProcessId at(int rank) const {
    TUTTI_ASSERT(0 <= rank && rank < size_);
    if (rank < head_.count) [[likely]] {
      return head_.at(rank);
    }
    return members_.empty() ? at_in_tail(rank) : members_[static_cast<std::size_t>(rank)];
  }

  /// `undefined` if the process is not a member. At worst a binary search, or for a Selection
  /// with no pattern a linear one.
  int rank_of(ProcessId process) const;
  bool contains(ProcessId process) const { return rank_of(process) != undefined; }

  bool spans_jobs() const;

  /// The compact form. Groups with the same members in the same order have the same runs.
  std::vector<Run> runs() const;
  /// The whole group, or null if it is more than one run.
  const Run* single_run() const { return head_.count == size_ ? &head_ : nullptr; }

  /// The session that the user derived the group from, or `no_handle`.
  Handle session() const { return session_; }
  void set_session(Handle session) const { session_ = session; }

 private:
  friend class Builder;

  /// Up to here, going through the runs is about as fast as a binary search in a table.
  static constexpr std::size_t max_tail_runs = 7;

  /// Up to here a table, which is the faster to read, takes less than a page.
  static constexpr int max_selected_in_table = 256;

  struct Selected {
    Ref<const Group> whole;
    Selection ranks;
  };

  Group(Run head, std::vector<Run> tail);
  explicit Group(Selected selected);
  void make_table();
  ProcessId at_in_tail(int rank) const;

  Run head_;  ///< Empty if there is a table or a selection.
  int size_;
  mutable Handle session_ = no_handle;
  std::vector<Run> tail_;
  std::vector<ProcessId> members_;
  std::vector<int> ranks_by_process_;
  std::unique_ptr<const Selected> selected_;
};

/// Collects distinct processes in rank order, and finds the runs among them.
class Builder {
 public:
  void add(ProcessId process);
  /// Takes constant time.
  void add(Run run);
  /// Ends the builder's use.
  Ref<const Group> finish();

 private:
  friend class Group;

  Run& last() { return tail_.empty() ? head_ : tail_.back(); }

  Run head_;
  std::vector<Run> tail_;
};

}  // namespace tutti::group
