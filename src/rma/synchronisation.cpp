// The epochs of a window, except those of fence.cpp.

#include <algorithm>

#include "rma/neighbourhood.hpp"
#include "rma/window.hpp"

namespace tutti::rma {
namespace {

using Hold = Access::Hold;

LockType type_of(Hold hold) {
  return hold == Hold::exclusive ? LockType::exclusive : LockType::shared;
}

}  // namespace

// What all kinds share

void Window::check_no_epoch(bool locks_allowed) const {
  const char* open = nullptr;
  switch (epoch_) {
    case Epoch::none:
    case Epoch::after_fence: return;
    case Epoch::started: open = "MPI_Win_start; call MPI_Win_complete"; break;
    case Epoch::locks:
      if (locks_allowed) return;
      open = "MPI_Win_lock; call MPI_Win_unlock";
      break;
    case Epoch::fence: open = "MPI_Win_fence that has had operations; call it again"; break;
    case Epoch::locking_all:
    case Epoch::lock_all: open = "MPI_Win_lock_all; call MPI_Win_unlock_all"; break;
  }
  fail(ErrorClass::rma_sync, "the window is in an epoch of {} first", open);
}

void Window::check_closed() const {
  if (epoch_ != Epoch::fence) check_no_epoch();
  if (exposed_) {
    fail(ErrorClass::rma_sync,
         "the window is in an epoch of MPI_Win_post; call MPI_Win_wait first");
  }
}

void Window::admit_operation(Target& target) {
  const int rank = target.rank();
  Access& access = target.access();
  if (access.open) return;
  if (epoch_ == Epoch::after_fence) epoch_ = Epoch::fence;
  if (epoch_ == Epoch::lock_all && !target.is_near()) lock_for_all(target);
  if (epoch_ >= Epoch::fence) return;
  if (access.hold == Hold::started) return await_post(access);
  if (epoch_ == Epoch::started) {
    fail(ErrorClass::rma_sync, "target_rank is {}, which is not in the group of MPI_Win_start",
         rank);
  }
  if (epoch_ == Epoch::locks) {
    fail(ErrorClass::rma_sync, "target_rank is {}, whose window this rank has not locked", rank);
  }
  fail(ErrorClass::rma_sync,
       "the window is in no access epoch; open one with MPI_Win_fence, MPI_Win_start, "
       "MPI_Win_lock or MPI_Win_lock_all");
}

void Window::sync() {
  // A rank that never spins, such as a simulated one, sees nothing new until it gives way.
  const platform::Waiting& waiting = endpoint_.platform().waiting;
  const bool never_spins = waiting.first_polls() == 0 && !waiting.crowded();
  keep_pace(2 * (never_spins ? full_patience : cost_of_look));
  memory_->admit_stores_of_others();
  order_memory();
}

// Post, start, complete and wait

std::vector<int> Window::ranks_of(const group::Group& group) const {
  std::vector<int> ranks;
  ranks.reserve(static_cast<std::size_t>(group.size()));
  for (int index = 0; index < group.size(); ++index) {
    ranks.push_back(comm_->group().rank_of(group.at(index)));
    if (ranks.back() != undefined) continue;
    fail(ErrorClass::group, "rank {} of group is not in the group of the window", index);
  }
  return ranks;
}

void Window::post(const group::Group& origins, bool unchecked) {
  if (exposed_) {
    fail(ErrorClass::rma_sync,
         "the window is in an epoch of MPI_Win_post; call MPI_Win_wait first");
  }
  const std::vector<int> ranks = ranks_of(origins);
  exposed_ = true;
  order_memory();
  for (const int rank : ranks) {
    if (!is_on_node(rank)) {
      ++served_completions_;
    } else {
      direct_completions_.push_back(
          endpoint_.start_receive(comm_->route_from(rank, complete_tag), {}));
    }
    if (!unchecked) endpoint_.send_or_start(comm_->route_to(rank, post_tag), {}, {});
  }
}

// A target's post is waited for only when it is needed.
void Window::start(const group::Group& targets, bool unchecked) {
  check_no_epoch();
  epoch_targets_ = ranks_of(targets);
  epoch_ = Epoch::started;
  memory_->admit_stores_of_others();
  for (const int rank : epoch_targets_) {
    Access& access = access_to(rank);
    access = {Hold::started, unchecked};
    if (!unchecked) access.post = endpoint_.start_receive(comm_->route_from(rank, post_tag), {});
  }
  if (!opens_eagerly_) return;
  for (const int rank : std::vector(epoch_targets_)) await_post(access_to(rank));
}

void Window::await_post(Access& access) {
  if (const Ref<message::Request> post = access.post) endpoint_.wait(*post);
  access.open = access.hold == Hold::started;
}

void Window::complete() {
  if (epoch_ != Epoch::started) {
    fail(ErrorClass::rma_sync, "the window is in no epoch of MPI_Win_start");
  }
  order_memory();
  std::vector<int> targets = std::exchange(epoch_targets_, {});
  // One that is late must not hold up the others.
  std::ranges::partition(targets, [&](int rank) { return access_to(rank).open; });
  std::vector<Ref<message::Request>> notices;
  for (const int rank : targets) {
    Access& access = access_to(rank);
    await_post(access);
    access = {};
    if (Ref<message::Request> notice = target(rank).complete())
      notices.push_back(std::move(notice));
  }
  for (const Ref<message::Request>& notice : notices) endpoint_.wait(*notice);
  // The answers matter only if they can hold a refusal.
  flush_targets(is_uniform_ ? Completion::local : Completion::remote);
  epoch_ = Epoch::none;
  report_fault();
}

void Window::check_exposed() const {
  if (!exposed_) fail(ErrorClass::rma_sync, "the window is in no epoch of MPI_Win_post");
}

/// Closes the epoch if it is.
bool Window::exposure_is_over() {
  while (!direct_completions_.empty() && direct_completions_.back()->done()) {
    direct_completions_.pop_back();
  }
  if (!direct_completions_.empty()) return false;
  if (service_ && service_->completions() < served_completions_) return false;
  exposed_ = false;
  memory_->admit_stores_of_others();
  order_memory();
  return true;
}

void Window::wait() {
  check_exposed();
  endpoint_.progress().wait_until([&] { return exposure_is_over(); },
                                  [this](message::Standstill& standstill) {
                                    if (direct_completions_.empty())
                                      return standstill.add_service("an origin's MPI_Win_complete");
                                    standstill.add(*direct_completions_.back());
                                  });
}

bool Window::test() {
  check_exposed();
  return endpoint_.progress().test([&] { return exposure_is_over(); });
}

// Locks

// A lock by message travels with the operations. But a program that takes several locks in a fixed
// order, to be safe from deadlock, has to get them in that order.
void Window::confirm_last_lock() {
  if (unconfirmed_.empty()) return;
  const auto last = std::ranges::find(unconfirmed_, endpoint_.platform().mutex.current_thread(),
                                      &std::pair<std::uintptr_t, int>::first);
  if (last == unconfirmed_.end()) return;
  Target& locked = target(last->second);
  unconfirmed_.erase(last);
  locked.flush(Completion::remote);
}

void Window::lock(LockType type, int rank, bool unchecked) {
  if (rank == no_process) return;
  check_no_epoch(true);
  Access& access = access_to(rank);
  if (access.hold != Hold::none) {
    fail(ErrorClass::rma_sync, "rank is {}, whose window this rank has locked already", rank);
  }
  epoch_ = Epoch::locks;
  ++lock_count_;
  memory_->admit_stores_of_others();
  if (unchecked) {
    access = {Hold::unchecked, true};
    order_memory();
    return;
  }
  access.hold = Hold::acquiring;
  confirm_last_lock();
  if (!target(rank).lock(type)) {
    unconfirmed_.emplace_back(endpoint_.platform().mutex.current_thread(), rank);
    if (flavour_ == Flavour::shared) confirm_last_lock();
  }
  access = {type == LockType::exclusive ? Hold::exclusive : Hold::shared, true};
}

void Window::unlock(int rank) {
  if (rank == no_process) return;
  Target& locked = target(rank);
  Access& access = locked.access();
  if (epoch_ != Epoch::locks || !access.is_locked()) {
    fail(ErrorClass::rma_sync, "rank is {}, whose window this rank has not locked{}", rank,
         epoch_ == Epoch::lock_all ? " with MPI_Win_lock; call MPI_Win_unlock_all" : "");
  }
  const Hold hold = std::exchange(access, {}).hold;
  if (--lock_count_ == 0) epoch_ = Epoch::none;
  order_memory();
  const bool awaited = hold != Hold::unchecked && locked.unlock(type_of(hold));
  // One that waits gets its chance before this rank can lock again.
  if (locked.is_near()) return keep_pace(awaited ? 2 * full_patience : cost_of_look);
  std::erase_if(unconfirmed_, [&](const auto& entry) { return entry.second == rank; });
  locked.flush(Completion::remote);
  keep_pace(awaited ? 2 * full_patience : 1);
  report_fault();
}

// Holds none of them while it waits, as the rank that is in the way may want one next.
void Window::lock_all_segments() {
  const std::span<Segment> segments = memory_->segments();
  const Segment* awaited = nullptr;  // Its lock is held at the start of a round.
  const auto try_lock = [&](const Segment& segment) {
    return &segment == awaited || target(segment.rank).try_lock_shared();
  };
  while (true) {
    const auto busy = std::ranges::find_if_not(segments, try_lock);
    if (busy == segments.end()) return;
    for (const Segment& segment : segments) {
      if (&segment < &*busy || &segment == awaited) target(segment.rank).unlock(LockType::shared);
    }
    awaited = &*busy;
    target(awaited->rank).lock(LockType::shared);
  }
}

void Window::lock_for_all(Target& target) {
  Access& access = target.access();
  if (all_unchecked_ || access.open) return;
  if (access.hold == Hold::acquiring) {  // By another thread.
    return endpoint_.progress().wait_until([&] { return access.open; },
                                           awaiting_lock(*comm_, target.rank()));
  }
  access.hold = Hold::acquiring;
  target.lock(LockType::shared);
  access = {Hold::shared, true};
  epoch_targets_.push_back(target.rank());
  endpoint_.progress().notify_threads();
}

// A target that is not mapped here is locked by the first operation on it.
void Window::lock_all(bool unchecked) {
  check_no_epoch();
  epoch_ = Epoch::locking_all;
  all_unchecked_ = unchecked;
  if (!unchecked) lock_all_segments();
  if (flavour_ == Flavour::shared && service_) {
    for (int rank = 0; rank < size_; ++rank) {
      if (memory_->find(rank) == nullptr) lock_for_all(target(rank));
    }
    flush_targets(Completion::remote);
  }
  order_memory();
  memory_->admit_stores_of_others();
  epoch_ = Epoch::lock_all;
}

void Window::unlock_all() {
  if (epoch_ != Epoch::lock_all) {
    fail(ErrorClass::rma_sync, "the window is in no epoch of MPI_Win_lock_all");
  }
  epoch_ = Epoch::none;
  order_memory();
  bool awaited = false;
  if (!all_unchecked_) {
    for (const Segment& segment : memory_->segments()) {
      awaited |= target(segment.rank).unlock(LockType::shared);
    }
  }
  for (const int rank : std::exchange(epoch_targets_, {})) {
    Target& locked = target(rank);
    locked.access() = {};
    awaited |= locked.unlock(LockType::shared);
  }
  flush_targets(Completion::remote);
  keep_pace(awaited ? 2 * full_patience : cost_of_look);
  report_fault();
}

void Window::release_forgotten_locks() {
  if (epoch_ != Epoch::locks && epoch_ != Epoch::lock_all) return;
  const char* all = epoch_ == Epoch::lock_all ? "_all" : "";
  leniency_.tolerate(Habit::freeing_locked_window, ErrorClass::rma_sync,
                     "the window is in an epoch of MPI_Win_lock{0}; call MPI_Win_unlock{0} first",
                     all);
  if (epoch_ == Epoch::lock_all) return unlock_all();
  for (int rank = 0; rank < size_ && lock_count_ > 0; ++rank) {
    if (access_to(rank).is_locked()) unlock(rank);
  }
}

void Window::flush_slowly(int rank, Completion completion) {
  if (rank == no_process) return;
  if (epoch_ != Epoch::lock_all && !access_to(rank).is_locked()) {
    constexpr const char* refusal = "rank is {}, whose window this rank has not locked";
    if (epoch_ != Epoch::locks) fail(ErrorClass::rma_sync, refusal, rank);
    return leniency_.tolerate(Habit::flush_without_lock, ErrorClass::rma_sync, refusal, rank);
  }
  Target& flushed = target(rank);
  if (flushed.is_near()) return finish_direct_operations(completion);
  flushed.flush(completion);
  // A poll would wait for the operations on neighbours, which a local flush need not.
  if (completion == Completion::remote || service_ || neighbourhood_->is_idle()) keep_pace(1);
  report_fault();
}

void Window::flush_all(Completion completion) {
  if (epoch_ != Epoch::lock_all && epoch_ != Epoch::locks) {
    fail(ErrorClass::rma_sync, "the window is in no epoch of MPI_Win_lock or MPI_Win_lock_all");
  }
  // A flush goes without a poll only where every rank is a Segment. A program may flush hundreds of
  // such windows in turn, so this reads no more of one than its first cache lines.
  if (flushes_until_poll_ > 1) return finish_direct_operations(completion);
  flush_targets(completion);
  finish_direct_operations(completion);
  report_fault();
}

}  // namespace tutti::rma
