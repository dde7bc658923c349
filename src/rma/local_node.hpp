#pragma once

#include "message/endpoint.hpp"
#include "rma/control.hpp"

namespace tutti::rma {

/// The ranks that share memory with this one, and the locks in that memory. A rank whose try fails
/// is woken by the next release.
class LocalNode {
 public:
  explicit LocalNode(message::Endpoint& endpoint)
      : endpoint_(endpoint),
        own_rank_(endpoint.platform().bootstrap.job().node_rank),
        size_(endpoint.platform().bootstrap.job().node_size) {}

  message::Endpoint& endpoint() const { return endpoint_; }
  int own_rank() const { return own_rank_; }
  platform::Presence& presence(int node_rank) const {
    return endpoint_.peers().node_memory().presence(node_rank);
  }
  void notify(platform::Presence& rank) const { endpoint_.platform().waiting.notify(rank); }
  void wake(Sleepers& sleepers) const {
    sleepers.take(size_, [this](int node_rank) { notify(presence(node_rank)); });
  }

  /// Tries once more after this rank has joined the sleepers, so that it misses no wake-up.
  template <class Attempt>
  bool try_or_enlist(Sleepers& sleepers, Attempt attempt) const {
    if (attempt()) return true;
    sleepers.add(own_rank_);
    return attempt();
  }

  bool try_lock(Control& control, LockType type) const {
    return try_or_enlist(control.sleepers, [&] { return control.lock.try_acquire(type); });
  }
  /// True if somebody was waiting.
  bool unlock(Control& control, LockType type) const {
    const bool awaited = control.lock.release(type);
    if (awaited) wake(control.sleepers);
    return awaited;
  }

  /// Runs `action` under the UpdateGuard, unless another rank holds that.
  template <class Action>
  bool try_guarded(Control& control, Action action) const {
    if (!try_or_enlist(control.sleepers, [&] { return control.guard.try_acquire(); })) return false;
    const Release release{*this, control};
    action();
    return true;
  }

 private:
  struct Release {
    ~Release() {
      if (control.guard.release()) node.wake(control.sleepers);
    }
    const LocalNode& node;
    Control& control;
  };

  message::Endpoint& endpoint_;
  int own_rank_;
  int size_;
};

}  // namespace tutti::rma
