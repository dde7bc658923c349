#pragma once

#include <atomic>
#include <forward_list>
#include <mutex>

#include "platform/mutex.hpp"

namespace tutti::host {

class ThreadMutex final : public platform::Mutex {
 public:
  /// A plain one has no bias and never spins, so a thread that waits for it sleeps with no limit.
  enum class Kind : bool { plain, biased };

  ThreadMutex() = default;
  explicit ThreadMutex(Kind kind) : kind_(kind) {}

  bool is_held_by_caller() const override;
  std::uintptr_t current_thread() const override { return thread_pointer(); }
  std::unique_ptr<Mutex> make_another() const override;

 private:
  void acquire() override;
  bool try_acquire() override;
  void release() override;
  int release_all() override;
  void reacquire(int depth) override;

  Bias* bias_held_by_caller() const;
  bool try_take();
  void back_off_and_take();
  bool revoke_bias();
  void await_biased_thread();
  void enter(int depth);
  void grant_bias();

  const Kind kind_ = Kind::plain;
  alignas(2 * cache_line) std::mutex mutex_;
  std::atomic<std::uintptr_t> owner_ = 0;
  int depth_ = 0;
  std::uintptr_t last_owner_ = 0;
  unsigned streak_ = 0;  ///< How often in a row that thread has taken the lock.
  unsigned streak_for_bias_ = 32;
  std::forward_list<Bias> biases_;
};

}  // namespace tutti::host
