#include "host/mutex.hpp"

#include <pthread.h>
#include <sched.h>

#include <utility>

namespace tutti::host {
namespace {

/// About as long as a thread takes to wake up.
constexpr int max_polite_yields = 200;

}  // namespace

std::uintptr_t ThreadMutex::current_thread() const { return pthread_self(); }

void ThreadMutex::lock() {
  const std::uintptr_t self = current_thread();
  if (owner_.load(std::memory_order_relaxed) != self) {
    if (!mutex_.try_lock()) {
      newcomers_.fetch_add(1, std::memory_order_relaxed);
      mutex_.lock();
      newcomers_.fetch_sub(1, std::memory_order_relaxed);
    }
    owner_.store(self, std::memory_order_relaxed);
  }
  ++depth_;
}

void ThreadMutex::unlock() {
  if (--depth_ == 0) suspend();
}

int ThreadMutex::suspend() {
  const int depth = std::exchange(depth_, 0);
  owner_.store(0, std::memory_order_relaxed);
  mutex_.unlock();
  return depth;
}

// A thread that only polls would win the lock back every time, so it stands aside for newcomers.
void ThreadMutex::resume(int depth) {
  for (int yields = 0; yields < max_polite_yields && newcomers_.load(std::memory_order_relaxed) > 0;
       ++yields) {
    sched_yield();
  }
  mutex_.lock();
  owner_.store(current_thread(), std::memory_order_relaxed);
  depth_ = depth;
}

}  // namespace tutti::host
