#include "sim/preload/turns.hpp"

#include <sched.h>
#include <sys/single_threaded.h>

#include <algorithm>

#include "sim/preload/real.hpp"

namespace tutti::sim {
namespace {

/// How much a waiting thread lets the others compute before the turn goes. They may be spinning.
constexpr Nanoseconds longest_standing_back = 2'000'000;
/// The two clocks of `other_threads_time` are not read at once.
constexpr Nanoseconds least_run = 1'000;
/// A thread that a question has woken may never come back, if its wait has ended meanwhile.
constexpr Nanoseconds longest_answer = second;

/// A thread that is cancelled in a sleep must not leave the lock and its Waiter behind.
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

}  // namespace

void Turns::open(Stage stage, int rank) {
  stage_ = stage;
  rank_ = rank;
  // The rank's previous program may have been killed while it waited.
  if (stage_.seat(rank_).turn.value() == 0) stage_.knock(rank_);
  await_turn();
  has_turn_ = true;
  turn_began_ = stage_.desk().now;
}

void Turns::hold() {
  const Guard guard(mutex_);
  ++holds_;
  while (!has_turn_) {
    stage_.knock(rank_);
    pthread_cond_wait(&changed_, &mutex_);
  }
}

void Turns::release() {
  const Guard guard(mutex_);
  --holds_;
  pthread_cond_broadcast(&changed_);
}

void Turns::hand_over(Errand errand, Nanoseconds work) {
  const Guard guard(mutex_);
  // Computing needs no MPI lock, so another thread may be in the middle of a letter.
  while (!has_turn_ || (errand == Errand::compute && holds_ > 1))
    pthread_cond_wait(&changed_, &mutex_);
  stage_.desk().work = work;
  exchange(errand);
}

bool Turns::wait(Nanoseconds until, std::uint32_t armed_value, std::uint32_t missing_messages) {
  const Guard guard(mutex_);
  Waiter waiter{until, armed_value, missing_messages, questions_, waiters_};
  waiters_ = &waiter;
  // The scheduler has not heard what this thread waits for.
  if (!has_turn_) stage_.knock(rank_);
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
  return armed_value != not_for_mail && waiter.questions != questions_;
}

void Turns::wake_threads() {
  const Guard guard(mutex_);
  if (!has_turn_) stage_.knock(rank_);
  pthread_cond_broadcast(&changed_);
}

void Turns::leave() {
  stage_.desk().errand = Errand::leave;
  stage_.seat(rank_).turn.set(0);
  stage_.header().bell.raise();
}

bool Turns::is_over(const Waiter& waiter) const {
  if (turn_began_ >= waiter.until) return true;
  if (waiter.armed_value == not_for_mail) return false;
  // With a hold, another thread is using the desk.
  return doorbell_.load()->word().load() != waiter.armed_value || waiter.questions != questions_ ||
         (has_turn_ && holds_ == 0 && stage_.desk().has_mail());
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
  if (!other_threads_ || __libc_single_threaded != 0) return 0;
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
  Desk& desk = stage_.desk();
  desk.until = never;
  desk.for_mail = false;
  desk.missing_messages = waiters_->next == nullptr ? waiters_->missing_messages : 0;
  for (const Waiter* waiter = waiters_; waiter != nullptr; waiter = waiter->next) {
    desk.until = std::min(desk.until, waiter->until);
    desk.for_mail |= waiter->armed_value != not_for_mail;
  }
  exchange(Errand::wait);
}

void Turns::exchange(Errand errand) {
  Desk& desk = stage_.desk();
  desk.errand = errand;
  has_turn_ = false;
  stage_.seat(rank_).turn.set(0);
  pthread_mutex_unlock(&mutex_);
  stage_.header().bell.raise();
  await_turn();
  pthread_mutex_lock(&mutex_);
  has_turn_ = true;
  turn_began_ = desk.now;
  ++count_;
  questioned_waiters_ = desk.questioned ? count_waiters() : 0;
  if (desk.questioned) {
    ++questions_;
    answers_due_ = real_time(CLOCK_MONOTONIC) + longest_answer;
  }
  if (platform::Doorbell* doorbell = doorbell_; doorbell != nullptr && desk.has_mail()) {
    doorbell->ring();
  }
  pthread_cond_broadcast(&changed_);
}

void Turns::await_turn() {
  Futex& turn = stage_.seat(rank_).turn;
  while (turn.value() == 0) turn.sleep_while(0);
}

}  // namespace tutti::sim
