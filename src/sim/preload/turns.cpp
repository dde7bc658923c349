#include "sim/preload/turns.hpp"

#include <sched.h>

#include <algorithm>

#include "sim/preload/guard.hpp"
#include "sim/preload/hand_over.hpp"
#include "sim/preload/real.hpp"

namespace tutti::sim {
namespace {

/// How much a waiting thread lets the others compute before the turn goes. They may be spinning.
constexpr Nanoseconds longest_standing_back = 2'000'000;
/// The two clocks of `other_threads_time` are not read at once.
constexpr Nanoseconds least_run = 1'000;
/// A thread that a question has woken may never come back, if its wait has ended meanwhile.
constexpr Nanoseconds longest_answer = second;

}  // namespace

void Turns::open(SharedSegment segment, int rank) {
  segment_ = segment;
  rank_ = rank;
  // The rank's previous program may have been killed while it waited.
  if (segment_.slot(rank_).turn.value() == 0) segment_.request_wake(rank_);
  await_turn(segment_.slot(rank_));
  has_turn_ = true;
  turn_began_ = segment_.request_block().now;
}

void Turns::hold() {
  const Guard guard(mutex_);
  ++holds_;
  while (!has_turn_) {
    segment_.request_wake(rank_);
    pthread_cond_wait(&changed_, &mutex_);
  }
}

void Turns::release() {
  const Guard guard(mutex_);
  --holds_;
  pthread_cond_broadcast(&changed_);
}

bool Turns::is_held() {
  const Guard guard(mutex_);
  return holds_ > 0;
}

void Turns::doubt(Nanoseconds time) {
  if (time == 0) return;
  const Guard guard(mutex_);
  doubtful_time_ = later(doubtful_time_, time);
  Nanoseconds& most = segment_.header().omissions.doubtful_time;
  most = std::max(most, doubtful_time_);
}

void Turns::hand_over(Operation operation, Work work) {
  const Guard guard(mutex_);
  // Computing needs no MPI lock, so another thread may be in the middle of a frame.
  while (!has_turn_ || (operation == Operation::compute && holds_ > 1))
    pthread_cond_wait(&changed_, &mutex_);
  segment_.request_block().work = work;
  exchange(operation);
}

bool Turns::wait(Nanoseconds until, std::uint32_t armed_value, std::uint32_t missing_messages) {
  return wait_as({until, armed_value, missing_messages});
}

bool Turns::give_way(Nanoseconds until, std::uint32_t armed_value, const Parking* parking) {
  return wait_as({until, armed_value, 0, true, parking});
}

bool Turns::wait_as(Waiter waiter) {
  const Guard guard(mutex_);
  waiter.turns = count();
  waiter.questions = questions_;
  waiter.next = std::exchange(waiters_, &waiter);
  // The scheduler has not heard what this thread waits for.
  if (!has_turn_) segment_.request_wake(rank_);
  for (Nanoseconds stood_back = 0; !is_over(waiter);) {
    if (!may_give_turn_away()) {
      pthread_cond_wait(&changed_, &mutex_);
      continue;
    }
    if (wait_for_answers()) continue;
    const Nanoseconds others_ran = stood_back < longest_standing_back ? stand_back_for_others() : 0;
    stood_back += others_ran;
    if (others_ran < least_run && may_give_turn_away()) give_turn_away();
  }
  Waiter** link = &waiters_;
  while (*link != &waiter) link = &(*link)->next;
  *link = waiter.next;
  if (waiters_ != nullptr) pthread_cond_broadcast(&changed_);
  return waiter.armed_value != not_for_mail && waiter.questions != questions_;
}

void Turns::wake_threads(bool pollers_too) {
  const Guard guard(mutex_);
  for (Waiter* waiter = waiters_; waiter != nullptr; waiter = waiter->next) {
    waiter->is_woken |= pollers_too;
  }
  if (!has_turn_) segment_.request_wake(rank_);
  pthread_cond_broadcast(&changed_);
}

void Turns::leave() {
  segment_.request_block().operation = Operation::leave;
  segment_.slot(rank_).turn.set(0);
  signal_scheduler(segment_);
}

bool Turns::is_over(const Waiter& waiter) const {
  if (began() >= waiter.until || (waiter.parking != nullptr && waiter.turns != count()))
    return true;
  if (waiter.armed_value == not_for_mail) return false;
  const bool is_rung = waiter.polls && has_other_callers()
                           ? waiter.is_woken
                           : doorbell_.load()->word().load() != waiter.armed_value;
  // With a hold, another thread is using the request block.
  return is_rung || waiter.questions != questions_ ||
         (has_turn_ && holds_ == 0 && segment_.request_block().has_mail());
}

bool Turns::may_give_turn_away() const {
  if (!has_turn_ || holds_ > 0 || is_standing_back_) return false;
  for (const Waiter* waiter = waiters_; waiter != nullptr; waiter = waiter->next) {
    if (is_over(*waiter)) return false;
  }
  return true;
}

int Turns::count_waiters() const {
  int count = 0;
  for (const Waiter* waiter = waiters_; waiter != nullptr; waiter = waiter->next) ++count;
  return count;
}

/// The rank's answer is whole when every thread that was waiting waits again. False if that is so.
bool Turns::wait_for_answers() {
  if (count_waiters() >= questioned_waiters_) return false;
  const timespec deadline = to_timespec(answers_due_);
  if (TUTTI_REAL(pthread_cond_clockwait)(&changed_, &mutex_, CLOCK_MONOTONIC, &deadline) != 0) {
    questioned_waiters_ = 0;
  }
  return true;
}

/// Without this, what a second thread sends would leave at whatever time the others had reached.
/// All threads are on one core, so a yield runs those that can run. Returns how long they did.
Nanoseconds Turns::stand_back_for_others() {
  if (!has_other_callers()) return 0;
  is_standing_back_ = true;
  pthread_mutex_unlock(&mutex_);
  const Nanoseconds before = other_threads_time();
  sched_yield();
  const Nanoseconds others_ran = other_threads_time() - before;
  pthread_mutex_lock(&mutex_);
  is_standing_back_ = false;
  return others_ran;
}

void Turns::give_turn_away() {
  RequestBlock& block = segment_.request_block();
  block.until = never;
  block.for_mail = false;
  block.missing_messages = waiters_->next == nullptr ? waiters_->missing_messages : 0;
  block.parking = {never, 0};
  bool has_alarm = false;
  for (const Waiter* waiter = waiters_; waiter != nullptr; waiter = waiter->next) {
    block.until = std::min(block.until, waiter->until);
    block.for_mail |= waiter->armed_value != not_for_mail;
    if (const Parking* parking = waiter->parking) {
      block.parking = {std::min(block.parking.polled_until, parking->polled_until),
                       std::max(block.parking.worked_until, parking->worked_until)};
    } else {
      has_alarm |= waiter->until != never;
    }
  }
  block.is_parked = block.parking.polled_until != never && !has_alarm;
  exchange(Operation::wait);
}

void Turns::exchange(Operation operation) {
  RequestBlock& block = segment_.request_block();
  block.operation = operation;
  has_turn_ = false;
  segment_.slot(rank_).turn.set(0);
  pthread_mutex_unlock(&mutex_);
  signal_scheduler(segment_);
  await_turn(segment_.slot(rank_));
  pthread_mutex_lock(&mutex_);
  has_turn_ = true;
  turn_began_.store(block.now, std::memory_order_relaxed);
  horizon_.store(block.horizon, std::memory_order_relaxed);
  began_with_mail_.store(block.has_mail(), std::memory_order_relaxed);
  if (has_other_callers()) slot().advance_clock(block.now);
  ++count_;
  questioned_waiters_ = block.questioned ? count_waiters() : 0;
  if (block.questioned) {
    ++questions_;
    answers_due_ = real_time(CLOCK_MONOTONIC) + longest_answer;
  }
  if (platform::Doorbell* doorbell = doorbell_; doorbell != nullptr && block.has_mail()) {
    doorbell->ring();
    for (Waiter* waiter = waiters_; waiter != nullptr; waiter = waiter->next)
      waiter->is_woken = true;
  }
  pthread_cond_broadcast(&changed_);
}

}  // namespace tutti::sim
