#pragma once

#include <atomic>
#include <mutex>

#include "platform/mutex.hpp"

namespace tutti::host {

class ThreadMutex final : public platform::Mutex {
 public:
  void lock() override;
  void unlock() override;
  int suspend() override;
  void resume(int depth) override;
  std::uintptr_t current_thread() const override;

 private:
  std::mutex mutex_;
  std::atomic<std::uintptr_t> owner_ = 0;
  std::atomic<int> newcomers_ = 0;  ///< Threads that wait to enter a call.
  int depth_ = 0;
};

}  // namespace tutti::host
