#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "base/types.hpp"

namespace tutti::platform {

/// The lock of an endpoint. Recursive, since callbacks may call MPI.
///
/// An implementation may bias it to one thread, which then takes it with plain stores: an atomic
/// exchange would wait for the stores of the last message to reach the other core. Whoever revokes
/// the bias must pay for the fence that is left out here.
class Mutex {
 public:
  virtual ~Mutex() = default;

  [[gnu::always_inline]] void lock() {
    if (!try_lock_biased()) [[unlikely]] {
      acquire();
    }
  }
  bool try_lock() { return try_lock_biased() || try_acquire(); }
  [[gnu::always_inline]] void unlock() {
    Bias* bias = holder_.load(std::memory_order_relaxed);
    if (bias == nullptr) [[unlikely]] {
      return release();
    }
    bias->depth.store(bias->depth.load(std::memory_order_relaxed) - 1, std::memory_order_release);
  }

  /// Lets go at every depth, and gives the threads that wait for the lock their turn.
  int suspend() {
    Bias* bias = holder_.load(std::memory_order_relaxed);
    if (bias == nullptr) return release_all();
    const int depth = bias->depth.load(std::memory_order_relaxed);
    bias->depth.store(0, std::memory_order_release);
    return depth;
  }
  /// Takes the lock back at the depth that `suspend` returned.
  void resume(int depth) {
    if (!try_lock_biased(depth)) reacquire(depth);
  }

  /// Whether another thread waits to enter a call.
  bool is_wanted() const { return newcomers_.load(std::memory_order_relaxed) > 0; }
  /// It reads nothing that the lock's users write.
  bool is_biased_to_caller() const {
    return biased_thread_.load(std::memory_order_relaxed) == thread_pointer();
  }
  virtual bool is_held_by_caller() const = 0;

  /// Differs between threads that are alive.
  virtual std::uintptr_t current_thread() const = 0;
  /// A new lock of the same kind.
  virtual std::unique_ptr<Mutex> make_another() const = 0;

 protected:
  /// Each thread has its own, so that a late store of one that lost the bias harms nobody.
  struct alignas(2 * cache_line) Bias {
    explicit Bias(std::uintptr_t owner) : thread(owner) {}

    const std::uintptr_t thread;
    std::atomic<int> depth = 0;
  };

  static std::uintptr_t thread_pointer() {
    return reinterpret_cast<std::uintptr_t>(__builtin_thread_pointer());
  }

  // The functions above, for a thread that has no bias.
  virtual void acquire() = 0;
  virtual bool try_acquire() = 0;
  virtual void release() = 0;
  virtual int release_all() = 0;
  virtual void reacquire(int depth) = 0;

  // NOLINTBEGIN(misc-non-private-member-variables-in-classes): the implementation's half.
  std::atomic<std::uintptr_t> biased_thread_ = 0;
  /// Set with it, and cleared only once that thread is known to be outside.
  std::atomic<Bias*> holder_ = nullptr;
  std::atomic<int> newcomers_ = 0;
  // NOLINTEND(misc-non-private-member-variables-in-classes)

 private:
  [[gnu::always_inline]] bool try_lock_biased(int depth = 1) {
    const std::uintptr_t self = thread_pointer();
    Bias* bias = holder_.load(std::memory_order_acquire);
    if (bias == nullptr || bias->thread != self || bias->depth.load(std::memory_order_acquire) != 0)
      return false;
    bias->depth.store(depth, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (biased_thread_.load(std::memory_order_relaxed) == self) [[likely]] {
      return true;
    }
    bias->depth.store(0, std::memory_order_release);
    return false;
  }
};

}  // namespace tutti::platform
