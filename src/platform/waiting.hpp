#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "platform/clock.hpp"
#include "platform/presence.hpp"

namespace tutti::platform {

/// Tells the processor that this is a turn of a spin loop.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// The state of one wait, from the last time that anything moved.
struct Patience {
  const Presence* awaited = nullptr;  ///< The rank that is waited for, if known and on this node.
  std::uint32_t armed_value = 0;      ///< Not zero when the next step is to sleep.
  std::uint32_t polls = 0;
  std::uint32_t naps = 0;
  Nanoseconds since = 0;
  Nanoseconds question_at = 0;  ///< When `questioned` is next due.
  /// Nothing can come of fewer whole messages than this, so a sleep need not end for them.
  std::uint32_t missing_messages = 0;
  bool yielding = false;    ///< Spinning is over, or would keep the core from another thread.
  bool questioned = false;  ///< It is time to tell the Judge what is waited for.
};

/// Decides what a rank does with its core while it has nothing to do.
class Waiting {
 public:
  virtual ~Waiting() = default;

  /// Whether ranks outnumber the cores that they may use. Equal on all ranks of a node.
  virtual bool crowded() const = 0;

  /// How many polls a wait starts with before it first calls `pause`.
  unsigned first_polls() const { return first_polls_; }
  /// Spins or yields after a poll that found nothing. True when it is time to sleep instead.
  virtual bool pause(Presence& own, Patience& patience) = 0;
  /// Returns when the doorbell no longer holds `patience.armed_value`, or earlier.
  virtual void sleep(Presence& own, Patience& patience) = 0;
  /// Follows a test or probe that failed, as the program may be calling it in a loop. `count` is
  /// the number of such failures so far. True if packets are known to have arrived meanwhile.
  virtual bool give_way(Presence& own, unsigned count) = 0;

  /// Follows that. True if it is time to look for a question of the Judge.
  bool is_questioned() {
    return is_questioned_.load(std::memory_order_relaxed) && is_questioned_.exchange(false);
  }

  /// Runs `work` on a thread of its own. False on a platform that has no such threads.
  virtual bool start_thread(const std::function<void()>& /*work*/) { return false; }
  /// Sleeps through whatever arrives. For such a thread only.
  virtual void rest(Nanoseconds /*time*/) {}

  /// Tells a rank that there is something new for it. Costs one load if it is awake.
  void notify(Presence& other) {
    if (other.doorbell.armed() && other.doorbell.ring()) [[unlikely]] {
      wake(other);
    }
  }

 protected:
  virtual void wake(Presence& other) = 0;
  void question_polling() { is_questioned_ = true; }
  void set_first_polls(unsigned polls) { first_polls_ = polls; }

 private:
  unsigned first_polls_ = 0;
  std::atomic<bool> is_questioned_ = false;
};

}  // namespace tutti::platform
