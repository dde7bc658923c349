// The epochs of a window.

#include <algorithm>

#include "collective/call.hpp"
#include "collective/operations.hpp"
#include "rma/window.hpp"

namespace tutti::rma {
namespace {

using Action = Record::Action;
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

Access& Window::access_to(int rank) {
  Segment* segment = memory_->find(rank);
  return segment != nullptr ? segment->access : dispatcher_->target(rank).access;
}

/// `target` is null for a segment.
void Window::admit_operation(int rank, Access& access, Dispatcher::Target* target) {
  if (access.open) return;
  if (epoch_ == Epoch::after_fence) epoch_ = Epoch::fence;
  if (epoch_ == Epoch::lock_all && target != nullptr) lock_for_all(*target);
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
  keep_pace(2 * cost_of_look);
  memory_->admit_stores_of_others();
  order_memory();
}

// Each rank sees its own operations through, so only the targets that it touched hear from it.
void Window::fence(bool is_last) {
  check_closed();
  dispatcher_->flush_all(Completion::remote);
  order_memory();
  run(comm_->channel(), collective::Kind::barrier,
      [](collective::Peers peers) { return collective::barrier(peers); });
  memory_->admit_stores_of_others();
  epoch_ = is_last ? Epoch::none : Epoch::after_fence;
  dispatcher_->report_fault();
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
    if (memory_->find(rank) == nullptr) {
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
    if (memory_->find(rank) != nullptr) {
      notices.push_back(endpoint_.start_send(comm_->route_to(rank, complete_tag), {}));
    } else {
      Dispatcher::Target& target = dispatcher_->target(rank);
      dispatcher_->add(target, Action::complete);
      dispatcher_->send_open_batch(target);
    }
  }
  for (const Ref<message::Request>& notice : notices) endpoint_.wait(*notice);
  // The answers matter only if they can hold a refusal.
  dispatcher_->flush_all(is_uniform_ ? Completion::local : Completion::remote);
  epoch_ = Epoch::none;
  dispatcher_->report_fault();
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
  Dispatcher::Target& target = dispatcher_->target(last->second);
  unconfirmed_.erase(last);
  dispatcher_->flush(target, Completion::remote);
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
  const bool exclusive = type == LockType::exclusive;
  if (Segment* segment = memory_->find(rank)) {
    endpoint_.progress().wait_until(
        [&] { return segment->control->lock.try_acquire(type); },
        [&](message::Standstill& standstill) {
          standstill.add_service(fmt::format("the lock of rank {}", comm_->group().at(rank).rank));
        });
  } else {
    dispatcher_->add(dispatcher_->target(rank),
                     exclusive ? Action::lock_exclusive : Action::lock_shared);
    unconfirmed_.emplace_back(endpoint_.platform().mutex.current_thread(), rank);
    if (flavour_ == Flavour::shared) confirm_last_lock();
  }
  access = {exclusive ? Hold::exclusive : Hold::shared, true};
}

void Window::unlock(int rank) {
  if (rank == no_process) return;
  Access& access = access_to(rank);
  if (epoch_ != Epoch::locks || !access.is_locked()) {
    fail(ErrorClass::rma_sync, "rank is {}, whose window this rank has not locked{}", rank,
         epoch_ == Epoch::lock_all ? " with MPI_Win_lock; call MPI_Win_unlock_all" : "");
  }
  const Hold hold = std::exchange(access, {}).hold;
  if (--lock_count_ == 0) epoch_ = Epoch::none;
  order_memory();
  if (Segment* segment = memory_->find(rank)) {
    // One that waits gets its chance before this rank can lock again.
    const bool awaited = hold != Hold::unchecked && memory_->release(*segment, type_of(hold));
    keep_pace(awaited ? 2 * full_patience : cost_of_look);
    return;
  }
  Dispatcher::Target& target = dispatcher_->target(rank);
  std::erase_if(unconfirmed_, [&](const auto& entry) { return entry.second == rank; });
  if (hold != Hold::unchecked) dispatcher_->add(target, Action::unlock);
  dispatcher_->flush(target, Completion::remote);
  keep_pace(1);
  dispatcher_->report_fault();
}

// Holds none of them while it waits, as the rank that is in the way may want one next.
void Window::lock_all_segments() {
  const std::span<Segment> segments = memory_->segments();
  const auto try_lock = [](Segment& segment) {
    return segment.control->lock.try_acquire(LockType::shared);
  };
  while (true) {
    const auto busy = std::ranges::find_if_not(segments, try_lock);
    if (busy == segments.end()) return;
    for (Segment& held : std::span(segments.begin(), busy))
      memory_->release(held, LockType::shared);
    endpoint_.progress().wait_until([&] { return try_lock(*busy); },
                                    message::awaiting_service("a lock"));
    memory_->release(*busy, LockType::shared);
  }
}

void Window::lock_for_all(Dispatcher::Target& target) {
  if (all_unchecked_ || target.access.open) return;
  epoch_targets_.push_back(target.rank);
  target.access = {Hold::shared, true};
  dispatcher_->add(target, Action::lock_shared);
}

// A target that is served by messages is locked by the first operation on it.
void Window::lock_all(bool unchecked) {
  check_no_epoch();
  epoch_ = Epoch::locking_all;
  all_unchecked_ = unchecked;
  if (!unchecked) lock_all_segments();
  if (flavour_ == Flavour::shared && service_) {
    for (int rank = 0; rank < size_; ++rank) {
      if (memory_->find(rank) == nullptr) lock_for_all(dispatcher_->target(rank));
    }
    dispatcher_->flush_all(Completion::remote);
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
    for (Segment& segment : memory_->segments()) {
      awaited |= memory_->release(segment, LockType::shared);
    }
  }
  for (const int rank : std::exchange(epoch_targets_, {})) {
    Dispatcher::Target& target = dispatcher_->target(rank);
    target.access = {};
    dispatcher_->add(target, Action::unlock);
  }
  dispatcher_->flush_all(Completion::remote);
  keep_pace(awaited ? 2 * full_patience : cost_of_look);
  dispatcher_->report_fault();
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
  if (memory_->find(rank) != nullptr) return finish_direct_operations(completion);
  dispatcher_->flush(dispatcher_->target(rank), completion);
  keep_pace(1);
  dispatcher_->report_fault();
}

void Window::flush_all(Completion completion) {
  if (epoch_ != Epoch::lock_all && epoch_ != Epoch::locks) {
    fail(ErrorClass::rma_sync, "the window is in no epoch of MPI_Win_lock or MPI_Win_lock_all");
  }
  dispatcher_->flush_all(completion);
  finish_direct_operations(completion);
  dispatcher_->report_fault();
}

}  // namespace tutti::rma
