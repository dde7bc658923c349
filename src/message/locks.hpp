#pragma once

#include <array>
#include <utility>

#include "base/deferred_releases.hpp"
#include "platform/mutex.hpp"
#include "shm/node_memory.hpp"

// Each endpoint has a lock, and the rank's lock is all of them together. A thread holds either one
// endpoint's or the rank's, so that there is no order to get wrong. What belongs to no endpoint is
// read under any one lock, and changed under the rank's.

namespace tutti::message {

inline constexpr int most_endpoints = shm::NodeMemory::most_endpoints;

class EndpointLock;

/// Recursive. It is taken only by a thread that holds no endpoint's lock alone.
class RankLock {
 public:
  /// The first comes before any thread, and the others under this lock.
  void add(EndpointLock& endpoint);

  void lock();
  void unlock();
  /// Lets go at every depth, for `resume`.
  int suspend();
  void resume(int depth);

  /// The endpoint whose lock the calling thread holds, alone or with all others.
  EndpointLock& held_by_caller();
  DeferredReleases& releases() { return releases_; }

 private:
  friend class EndpointLock;

  /// The caller holds the first endpoint's mutex.
  void take_others();
  void leave_others();

  std::array<EndpointLock*, most_endpoints> endpoints_{};
  std::atomic<int> count_ = 0;
  int depth_ = 0;
  DeferredReleases releases_;
};

/// Threads on other endpoints read it, so it has cache lines of its own.
class alignas(2 * cache_line) EndpointLock {
 public:
  explicit EndpointLock(platform::Mutex& mutex) : mutex_(&mutex) {}
  /// Precedes all use.
  void set_mutex(platform::Mutex& mutex) { mutex_ = &mutex; }

  /// While one lives, locking the endpoint locks the rank. It is for an operation whose progress
  /// touches more than its endpoint, and is made and destroyed under the rank's lock.
  class Pin {
   public:
    Pin() = default;
    explicit Pin(EndpointLock& lock) : lock_(&lock) { ++lock.pins_; }
    Pin(Pin&& other) noexcept : lock_(std::exchange(other.lock_, nullptr)) {}
    Pin& operator=(Pin&& other) noexcept {
      std::swap(lock_, other.lock_);
      return *this;
    }
    ~Pin() {
      if (lock_ != nullptr) --lock_->pins_;
    }

   private:
    EndpointLock* lock_ = nullptr;
  };

  [[gnu::always_inline]] void lock() {
    mutex_->lock();
    if (pins_ > 0) [[unlikely]] {
      trade_for_rank();
    }
  }
  /// It may wait for the rank's lock, if the endpoint is pinned.
  bool try_lock();
  /// Unlocks the rank, if that is what the caller holds.
  [[gnu::always_inline]] void unlock() {
    if (pins_ > 0) [[unlikely]] {
      return rank_->unlock();
    }
    mutex_->unlock();
  }

  // For the thread that holds the lock. Other threads may come in while it changes.

  bool holds_rank() const { return pins_ > 0 || rank_ == nullptr; }
  /// False if the caller holds the rank's lock already.
  bool upgrade() {
    if (holds_rank()) return false;
    trade_for_rank();
    return true;
  }
  /// Undoes an `upgrade` that returned true.
  void downgrade() {
    rank_->unlock();
    lock();
  }

  bool is_wanted() const { return mutex_->is_wanted(); }
  /// Any thread may ask.
  bool is_biased_to_caller() const { return mutex_->is_biased_to_caller(); }

  /// Lets go of whatever the caller holds, while it lives.
  class Suspension {
   public:
    /// Does nothing for null.
    explicit Suspension(EndpointLock* lock) : lock_(lock) {
      if (lock == nullptr) return;
      held_rank_ = lock->pins_ > 0;
      depth_ = held_rank_ ? lock->rank_->suspend() : lock->mutex_->suspend();
    }
    Suspension(const Suspension&) = delete;
    Suspension& operator=(const Suspension&) = delete;
    ~Suspension() {
      if (lock_ == nullptr) return;
      if (held_rank_) {
        lock_->rank_->resume(depth_);
        return;
      }
      lock_->mutex_->resume(depth_);
      if (lock_->pins_ > 0) lock_->trade_for_rank();
    }

   private:
    EndpointLock* lock_;
    int depth_ = 0;
    bool held_rank_ = false;
  };

 private:
  friend class RankLock;

  void trade_for_rank();

  platform::Mutex* mutex_;
  RankLock* rank_ = nullptr;  ///< Null for an endpoint that stands alone.
  int pins_ = 0;              ///< The rank's lock counts as one, while it is held.
};

}  // namespace tutti::message
