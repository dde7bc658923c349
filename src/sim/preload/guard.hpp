#pragma once

#include <pthread.h>
#include <sys/single_threaded.h>

namespace tutti::sim {

/// Holds a lock. A thread that is cancelled in a sleep must not leave it behind.
class Guard {
 public:
  explicit Guard(pthread_mutex_t& mutex) : mutex_(mutex), threaded_(__libc_single_threaded == 0) {
    if (threaded_) pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
    pthread_mutex_lock(&mutex_);
  }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard() {
    pthread_mutex_unlock(&mutex_);
    if (threaded_) pthread_setcancelstate(cancel_state_, nullptr);
  }

 private:
  pthread_mutex_t& mutex_;
  bool threaded_;
  int cancel_state_ = 0;
};

}  // namespace tutti::sim
