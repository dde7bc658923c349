#include "message/locks.hpp"

namespace tutti::message {

void RankLock::add(EndpointLock& endpoint) {
  endpoint.rank_ = this;
  if (depth_ > 0) {
    endpoint.mutex_->lock();
    ++endpoint.pins_;
  }
  const int index = count_.load(std::memory_order_relaxed);
  endpoints_[index] = &endpoint;
  count_.store(index + 1, std::memory_order_release);
}

void RankLock::lock() {
  endpoints_[0]->mutex_->lock();
  if (depth_++ == 0) take_others();
}

void RankLock::unlock() {
  if (depth_ == 1) releases_.release_all();
  if (--depth_ == 0) leave_others();
  endpoints_[0]->mutex_->unlock();
}

int RankLock::suspend() {
  depth_ = 0;
  leave_others();
  return endpoints_[0]->mutex_->suspend();
}

void RankLock::resume(int depth) {
  endpoints_[0]->mutex_->resume(depth);
  depth_ = depth;
  take_others();
}

void RankLock::take_others() {
  ++endpoints_[0]->pins_;
  for (int index = 1, count = count_.load(std::memory_order_relaxed); index < count; ++index) {
    endpoints_[index]->mutex_->lock();
    ++endpoints_[index]->pins_;
  }
  releases_.set_needed(false);
}

void RankLock::leave_others() {
  const int count = count_.load(std::memory_order_relaxed);
  releases_.set_needed(count > 1);
  for (int index = 1; index < count; ++index) {
    --endpoints_[index]->pins_;
    endpoints_[index]->mutex_->unlock();
  }
  --endpoints_[0]->pins_;
}

EndpointLock& RankLock::held_by_caller() {
  const int count = count_.load(std::memory_order_acquire);
  // These first, as asking them reads no line that another thread writes.
  for (int index = 0; index < count; ++index) {
    const platform::Mutex& mutex = *endpoints_[index]->mutex_;
    if (mutex.is_biased_to_caller() && mutex.is_held_by_caller()) return *endpoints_[index];
  }
  for (int index = 1; index < count; ++index) {
    if (endpoints_[index]->mutex_->is_held_by_caller()) return *endpoints_[index];
  }
  return *endpoints_[0];
}

bool EndpointLock::try_lock() {
  if (!mutex_->try_lock()) return false;
  if (pins_ > 0) trade_for_rank();
  return true;
}

void EndpointLock::trade_for_rank() {
  if (this != rank_->endpoints_[0]) {
    mutex_->unlock();
    rank_->lock();
  } else if (rank_->depth_++ == 0) {
    rank_->take_others();
  }
}

}  // namespace tutti::message
