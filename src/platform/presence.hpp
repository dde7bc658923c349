#pragma once

#include <atomic>
#include <cstdint>

#include "base/types.hpp"

namespace tutti::platform {

/// What a rank sleeps on. The word is odd while a thread sleeps or is about to, and grows with each
/// ring, so a thread that arms it again cannot hide a ring from another.
///
/// A waker reads `armed` with no fence after its own write, since a fence would halve the message
/// rate. So a wake-up can be missed in the instant of arming, and a real sleep must time out.
class Doorbell {
 public:
  /// Returns the value to sleep on. The caller then looks for work once more.
  std::uint32_t arm() { return word_.fetch_or(1) | 1U; }

  bool armed() const { return (word_.load(std::memory_order_relaxed) & 1U) != 0; }

  /// True for the one caller that has to wake the sleepers.
  bool ring() {
    std::uint32_t seen = word_.load(std::memory_order_relaxed);
    return (seen & 1U) != 0 && word_.compare_exchange_strong(seen, seen + 1);
  }

  std::atomic<std::uint32_t>& word() { return word_; }

 private:
  std::atomic<std::uint32_t> word_;
};

/// How another process reaches this one's memory. The secret proves that `pid` names the right
/// process, which it need not across PID namespaces.
struct MemoryCard {
  int pid;
  int heap_descriptor;       ///< Of the file that holds its mappable blocks.
  std::uint64_t heap_inode;  ///< Zero if there is no such file.
  std::uintptr_t secret_address;
  std::uint64_t secret;
};

/// What a rank shows the others on its node. It lies in shared memory, and starts as zeros.
struct Presence {
  /// Read by every sender, so it shares its line only with what never changes.
  alignas(2 * cache_line) Doorbell doorbell;
  std::atomic<bool> has_card;  ///< False until the rank has started.
  MemoryCard card;
  /// Set while the rank has given its core away, so that nobody spins for it.
  alignas(2 * cache_line) std::atomic<bool> away;
  /// Not zero while a thread sleeps where the doorbell alone cannot wake it, and names that place.
  std::atomic<std::uint64_t> knocker;
};

}  // namespace tutti::platform
