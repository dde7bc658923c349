#pragma once

#include <atomic>

#include "base/object.hpp"

namespace tutti {

/// Holds the last references to objects that died where their tables cannot change, because threads
/// on other endpoints may be reading those.
class DeferredReleases {
 public:
  DeferredReleases() = default;
  DeferredReleases(const DeferredReleases&) = delete;
  DeferredReleases& operator=(const DeferredReleases&) = delete;
  ~DeferredReleases() = default;

  bool is_needed() const { return is_needed_; }
  /// These two need the rank's lock.
  void set_needed(bool is_needed) { is_needed_ = is_needed; }
  void release_all() {
    while (Node* node = first_.load(std::memory_order_relaxed)) {
      first_.store(node->next, std::memory_order_relaxed);
      delete node;
    }
  }

  /// Needs the lock of any one endpoint.
  void add(const Object& object) {
    auto* node = new Node{&object, first_.load(std::memory_order_relaxed)};
    while (!first_.compare_exchange_weak(node->next, node, std::memory_order_relaxed)) {
    }
  }

 private:
  struct Node {
    Ref<const Object> object;
    Node* next;
  };

  std::atomic<Node*> first_ = nullptr;
  bool is_needed_ = false;
};

}  // namespace tutti
