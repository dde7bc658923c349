#include "host/mutex.hpp"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "base/assertion.hpp"
#include "platform/waiting.hpp"

namespace tutti::host {
namespace {

/// About as long as a thread takes to wake up.
constexpr int max_polite_yields = 200;
/// Each revocation doubles the streak that earns a bias, until it costs about 1% of the time.
constexpr unsigned longest_streak_for_bias = 32'768;
/// A thread that finds the lock taken stays away for ever longer, up to some tens of microseconds.
/// The holder then makes many calls in a row, with the endpoint's lines in its own cache.
constexpr unsigned first_backoff = 16;
constexpr unsigned last_backoff = 1024;

long membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0); }

bool can_fence_all_threads() {
  static const long commands = membarrier(MEMBARRIER_CMD_QUERY);
  return commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0;
}

// Registering takes milliseconds in a process that has threads, so it waits for the first need.
void fence_all_threads() {
  if (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0) return;
  if (membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) != 0 ||
      membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0) {
    assertion_failed("the kernel has the membarrier that it offers", __FILE__, __LINE__);
  }
}

}  // namespace

std::unique_ptr<platform::Mutex> ThreadMutex::make_another() const {
  return std::make_unique<ThreadMutex>(kind_);
}

ThreadMutex::Bias* ThreadMutex::bias_held_by_caller() const {
  Bias* bias = holder_.load(std::memory_order_acquire);
  const bool is_held = bias != nullptr && bias->thread == thread_pointer() &&
                       bias->depth.load(std::memory_order_relaxed) > 0;
  return is_held ? bias : nullptr;
}

bool ThreadMutex::is_held_by_caller() const {
  return owner_.load(std::memory_order_relaxed) == thread_pointer() ||
         bias_held_by_caller() != nullptr;
}

void ThreadMutex::acquire() {
  if (owner_.load(std::memory_order_relaxed) == thread_pointer()) {
    ++depth_;
  } else if (Bias* bias = bias_held_by_caller()) {
    bias->depth.fetch_add(1, std::memory_order_relaxed);
  } else if (!try_acquire()) {
    newcomers_.fetch_add(1, std::memory_order_relaxed);
    back_off_and_take();
    await_biased_thread();
    newcomers_.fetch_sub(1, std::memory_order_relaxed);
    enter(1);
  }
}

bool ThreadMutex::try_acquire() {
  const Bias* bias = holder_.load(std::memory_order_acquire);
  if ((bias != nullptr && bias->depth.load(std::memory_order_relaxed) > 0) || !try_take()) {
    return false;
  }
  if (!revoke_bias()) {
    mutex_.unlock();
    return false;
  }
  enter(1);
  return true;
}

void ThreadMutex::release() {
  if (--depth_ == 0) release_all();
}

int ThreadMutex::release_all() {
  const int depth = std::exchange(depth_, 0);
  owner_.store(0, std::memory_order_relaxed);
  mutex_.unlock();
  return depth;
}

// A thread that only polls would win the lock back every time, so it stands aside for newcomers.
void ThreadMutex::reacquire(int depth) {
  for (int yields = 0; yields < max_polite_yields && is_wanted(); ++yields) sched_yield();
  back_off_and_take();
  await_biased_thread();
  enter(depth);
}

bool ThreadMutex::try_take() {
  return owner_.load(std::memory_order_relaxed) == 0 && mutex_.try_lock();
}

void ThreadMutex::back_off_and_take() {
  for (unsigned pauses = first_backoff; kind_ == Kind::biased && pauses <= last_backoff;
       pauses *= 2) {
    if (try_take()) return;
    for (unsigned pause = 0; pause < pauses; ++pause) platform::relax();
  }
  mutex_.lock();
}

/// False while the thread that had the bias is still inside.
bool ThreadMutex::revoke_bias() {
  const Bias* bias = holder_.load(std::memory_order_relaxed);
  if (bias == nullptr) return true;
  if (biased_thread_.exchange(0) != 0) {
    // After this, that thread either sees the change, or its depth is seen here.
    fence_all_threads();
    streak_for_bias_ = std::min(2 * streak_for_bias_, longest_streak_for_bias);
    streak_ = 0;
  }
  if (bias->depth.load(std::memory_order_acquire) > 0) return false;
  holder_.store(nullptr, std::memory_order_relaxed);
  return true;
}

// That thread makes no system call as it leaves, so there is nothing to sleep on.
void ThreadMutex::await_biased_thread() {
  for (int tries = 0; !revoke_bias(); ++tries) {
    constexpr timespec nap{0, 50'000};
    tries < max_polite_yields ? sched_yield() : nanosleep(&nap, nullptr);
  }
}

void ThreadMutex::enter(int depth) {
  const std::uintptr_t self = thread_pointer();
  owner_.store(self, std::memory_order_relaxed);
  depth_ = depth;
  streak_ = std::exchange(last_owner_, self) == self ? streak_ + 1 : 0;
  if (streak_ >= streak_for_bias_ && kind_ == Kind::biased && !is_wanted() &&
      can_fence_all_threads()) {
    grant_bias();
  }
}

void ThreadMutex::grant_bias() {
  const std::uintptr_t self = thread_pointer();
  const auto known = std::ranges::find(biases_, self, &Bias::thread);
  Bias& bias = known != biases_.end() ? *known : biases_.emplace_front(self);
  bias.depth.store(depth_, std::memory_order_relaxed);
  biased_thread_.store(self, std::memory_order_relaxed);
  holder_.store(&bias, std::memory_order_release);
  release_all();
}

}  // namespace tutti::host
