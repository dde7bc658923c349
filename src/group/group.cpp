#include "group/group.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tutti::group {

int Run::index_of(ProcessId process) const {
  const int distance = process.rank - first;
  if (process.job != job || distance % stride != 0) return undefined;
  const int index = distance / stride;
  return 0 <= index && index < count ? index : undefined;
}

Ref<const Group> Group::strided(JobId job, int first, int count, int stride) {
  Builder builder;
  builder.add(Run{job, first, stride, count});
  return builder.finish();
}

Ref<const Group> Group::of(std::span<const ProcessId> members) {
  Builder builder;
  for (const ProcessId member : members) builder.add(member);
  return builder.finish();
}

Ref<const Group> Group::of(std::span<const Run> runs) {
  Builder builder;
  for (const Run& run : runs) builder.add(run);
  return builder.finish();
}

Ref<const Group> Group::selected(const Group& whole, Selection ranks) {
  if (ranks.size() > max_selected_in_table) return new Group({&whole, std::move(ranks)});
  Builder builder;
  for (int index = 0; index < ranks.size(); ++index) builder.add(whole.at(ranks.at(index)));
  return builder.finish();
}

Ref<const Group> Group::empty() { return Builder().finish(); }

Group::Group(Run head, std::vector<Run> tail)
    : head_(head), size_(head.count), tail_(std::move(tail)) {
  for (const Run& run : tail_) size_ += run.count;
  if (tail_.size() > max_tail_runs) make_table();
}

Group::Group(Selected selected)
    : size_(selected.ranks.size()), selected_(std::make_unique<Selected>(std::move(selected))) {}

void Group::make_table() {
  members_.reserve(static_cast<std::size_t>(size_));
  const auto append = [this](const Run& run) {
    for (int index = 0; index < run.count; ++index) members_.push_back(run.at(index));
  };
  append(std::exchange(head_, {}));
  for (const Run& run : std::exchange(tail_, {})) append(run);

  ranks_by_process_.resize(members_.size());
  std::iota(ranks_by_process_.begin(), ranks_by_process_.end(), 0);
  std::ranges::sort(ranks_by_process_, {}, [this](int rank) { return at(rank); });
}

bool Group::spans_jobs() const {
  if (selected_) return selected_->whole->spans_jobs();
  if (!members_.empty())
    return at(ranks_by_process_.front()).job != at(ranks_by_process_.back()).job;
  return std::ranges::any_of(tail_, [this](const Run& run) { return run.job != head_.job; });
}

ProcessId Group::at_in_tail(int rank) const {
  if (selected_) return selected_->whole->at(selected_->ranks.at(rank));
  int index = rank - head_.count;
  auto run = tail_.begin();
  for (; index >= run->count; ++run) index -= run->count;
  return run->at(index);
}

int Group::rank_of(ProcessId process) const {
  if (selected_) {
    const int rank = selected_->whole->rank_of(process);
    return rank == undefined ? undefined : selected_->ranks.index_of(rank);
  }
  if (!members_.empty()) {
    const auto found = std::ranges::lower_bound(ranks_by_process_, process, {},
                                                [this](int rank) { return at(rank); });
    return found != ranks_by_process_.end() && at(*found) == process ? *found : undefined;
  }
  if (const int index = head_.index_of(process); index != undefined) return index;
  int ranks_before = head_.count;
  for (const Run& run : tail_) {
    if (const int index = run.index_of(process); index != undefined) return ranks_before + index;
    ranks_before += run.count;
  }
  return undefined;
}

std::vector<Run> Group::runs() const {
  if (size_ == 0) return {};
  Builder builder;
  builder.head_ = head_;
  builder.tail_ = tail_;
  for (int rank = 0; head_.count == 0 && rank < size_; ++rank) builder.add(at(rank));
  builder.tail_.insert(builder.tail_.begin(), builder.head_);
  return std::move(builder.tail_);
}

void Builder::add(ProcessId process) {
  Run& run = last();
  const Run alone{process.job, process.rank, 1, 1};
  if (run.count == 0) {
    run = alone;
    return;
  }
  const int step = process.rank - run.at(run.count - 1).rank;
  if (process.job == run.job && (run.count == 1 || step == run.stride)) {
    TUTTI_ASSERT(step != 0);
    run.stride = step;
    ++run.count;
  } else {
    tail_.push_back(alone);
  }
}

void Builder::add(Run run) {
  // The first member may end the run before, so it takes three to be sure that the last run has the
  // new stride. The result is the same as from adding every member, which keeps the form unique.
  const int singly = std::min(run.count, 3);
  for (int index = 0; index < singly; ++index) add(run.at(index));
  last().count += run.count - singly;
}

Ref<const Group> Builder::finish() { return new Group(head_, std::move(tail_)); }

}  // namespace tutti::group
