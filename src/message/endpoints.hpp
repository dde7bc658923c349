#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "message/endpoint.hpp"

namespace tutti::message {

/// The endpoints of a rank. Threads that use different ones share no lock, and a thread that waits
/// on one keeps the others moving.
class Endpoints {
 public:
  Endpoints(const platform::Platform& platform, Settings settings);

  /// The only one that has a network.
  Endpoint& first() { return first_; }
  RankLock& lock() { return lock_; }

  // These need the rank's lock, once there are threads.

  /// Made on first use, and kept.
  Endpoint& at(int index);
  /// `visit` may wait.
  template <class Visit>
  void for_each(Visit visit) {
    for (int place = 0; place < count(); ++place) visit(*opened_[place]);
  }
  void enable_threads();
  void set_witness(Witness& witness);
  void set_watcher(UnexpectedWatcher* watcher);
  /// From now on every call takes the rank's lock.
  void pin_all();

  // For Progress, which reads them with no lock.

  int count() const { return count_.load(std::memory_order_acquire); }
  /// In the order of their making.
  Endpoint& opened(int place) const { return *opened_[place]; }

 private:
  struct Further {
    std::unique_ptr<platform::Mutex> mutex;
    std::unique_ptr<Endpoint> endpoint;
  };

  void admit(Endpoint& endpoint);

  Endpoint first_;
  RankLock lock_;
  std::array<Further, most_endpoints> further_;  ///< By index.
  std::array<Endpoint*, most_endpoints> opened_{};
  std::atomic<int> count_ = 0;
  Witness* witness_ = nullptr;
  UnexpectedWatcher* watcher_ = nullptr;
  bool pins_all_ = false;
  std::vector<EndpointLock::Pin> pins_;
};

}  // namespace tutti::message
