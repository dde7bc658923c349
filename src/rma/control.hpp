#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <limits>

#include "base/types.hpp"

// What the ranks of a node share about a part of a window. Nothing here waits: a
// failed try leaves a mark, and a release that finds the mark tells its caller to wake the others.

namespace tutti::rma {

enum class LockType : std::uint8_t { exclusive, shared };

/// Orders all of this thread's loads and stores, the program's own too.
inline void order_memory(std::memory_order order = std::memory_order_seq_cst) {
#if defined(__SANITIZE_THREAD__)  // It has no fences, and GCC warns of them.
  std::atomic<int>().fetch_add(1, order);
#else
  std::atomic_thread_fence(order);
#endif
}

/// The lock of MPI_Win_lock.
///
/// Readers may pass a waiting writer, or else two programs that each hold one shared lock and want
/// another could block each other. But only so many may, or readers that poll would starve it.
class EpochLock {
 public:
  bool try_acquire(LockType type) {
    std::uint64_t seen = word_.load();
    while (true) {
      const bool free = admits(seen, type);
      const std::uint64_t next = free ? taken(seen, type) : seen | mark_of(type);
      if (next == seen || word_.compare_exchange_weak(seen, next)) return free;
    }
  }

  /// True if somebody may be waiting.
  bool release(LockType type) {
    const std::uint64_t held = type == LockType::exclusive ? writer : one_reader;
    if ((word_.fetch_sub(held) & awaited) == 0) return false;
    word_.fetch_and(~awaited);
    return true;
  }

 private:
  static constexpr std::uint64_t writer = 1;
  static constexpr std::uint64_t awaited = 2;
  static constexpr std::uint64_t writer_waits = 4;
  /// Counts the readers that passed a waiting writer, up to the bit `readers_barred`.
  static constexpr std::uint64_t one_pass = 1U << 8;
  static constexpr std::uint64_t readers_barred = 64 * one_pass;
  static constexpr std::uint64_t one_reader = std::uint64_t{1} << 32;

  static bool admits(std::uint64_t word, LockType type) {
    if (type == LockType::shared) return (word & (writer | readers_barred)) == 0;
    return (word & writer) == 0 && word < one_reader;
  }
  static std::uint64_t taken(std::uint64_t word, LockType type) {
    if (type == LockType::exclusive) return (word & awaited) | writer;
    return word + one_reader + ((word & writer_waits) != 0 ? one_pass : 0);
  }
  static std::uint64_t mark_of(LockType type) {
    return type == LockType::exclusive ? awaited | writer_waits : awaited;
  }

  std::atomic<std::uint64_t> word_ = 0;
};

/// Held for each piece of an accumulate that is not one atomic instruction, and never over a wait.
class UpdateGuard {
 public:
  bool try_acquire() {
    std::uint32_t seen = word_.load();
    while (seen != awaited && !word_.compare_exchange_weak(seen, seen == free ? held : awaited)) {
    }
    return seen == free;
  }
  /// True if somebody may be waiting.
  bool release() { return word_.exchange(free) == awaited; }

 private:
  static constexpr std::uint32_t free = 0;
  static constexpr std::uint32_t held = 1;
  static constexpr std::uint32_t awaited = 2;

  std::atomic<std::uint32_t> word_ = free;
};

/// The offsets [lower, upper).
struct Span {
  Offset lower = 0;
  Offset upper = 0;
};

/// The bytes on which ranks use atomic instructions without the UpdateGuard. It only grows, and
/// only under the guard. So whoever holds the guard may use vector kernels everywhere else.
class AtomicZone {
 public:
  bool covers(Offset offset, Count bytes) const {
    return offset >= lower_.load(std::memory_order_acquire) &&
           offset <= upper_.load(std::memory_order_acquire) - bytes;
  }
  Span span() const { return {lower_.load(), upper_.load()}; }
  void include(Offset offset, Count bytes) {
    if (offset < lower_.load()) lower_.store(offset);
    if (offset + bytes > upper_.load()) upper_.store(offset + bytes);
  }

 private:
  std::atomic<Offset> lower_ = std::numeric_limits<Offset>::max();
  std::atomic<Offset> upper_ = 0;
};

/// The ranks of a node that a change has to wake. Those that are 64 apart share a bit.
class Sleepers {
 public:
  void add(int node_rank) {
    const std::uint64_t bit = std::uint64_t{1} << node_rank % 64;
    if ((bits_.load() & bit) == 0) bits_.fetch_or(bit);
  }
  /// Removes all, and calls `wake(node_rank)` for each.
  template <class Wake>
  void take(int node_size, Wake wake) {
    if (bits_.load() == 0) return;
    for (std::uint64_t bits = bits_.exchange(0); bits != 0; bits &= bits - 1) {
      for (int rank = std::countr_zero(bits); rank < node_size; rank += 64) wake(rank);
    }
  }

 private:
  std::atomic<std::uint64_t> bits_ = 0;
};

struct Control {
  /// Read by every atomic operation, so it is apart from what changes often.
  alignas(2 * cache_line) AtomicZone zone;
  alignas(2 * cache_line) EpochLock lock;
  UpdateGuard guard;
  Sleepers sleepers;
};

}  // namespace tutti::rma
