#include "sim/preload/turns.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/single_threaded.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "sim/preload/real.hpp"

namespace tutti::sim {
namespace {

/// How long a waiting thread stands back for others, in real time. It ends, as they may be
/// spinning.
constexpr Nanoseconds nap = 50'000;
constexpr int most_naps = 40;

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

bool is_running(int folder, long thread) {
  std::array<char, 128> text{};
  (void)std::snprintf(text.data(), text.size(), "%ld/stat", thread);
  const int file = openat(folder, text.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const bool was_read = read(file, text.data(), text.size() - 1) > 0;
  close(file);
  const char* name_end = std::strrchr(text.data(), ')');
  return was_read && name_end != nullptr && std::strncmp(name_end, ") R", 3) == 0;
}

bool another_thread_runs() {
  DIR* threads = opendir("/proc/self/task");
  if (threads == nullptr) return false;
  bool found = false;
  for (const dirent* entry = nullptr; !found && (entry = readdir(threads)) != nullptr;) {
    const long thread = std::strtol(entry->d_name, nullptr, 10);
    found = thread > 0 && thread != gettid() && is_running(dirfd(threads), thread);
  }
  closedir(threads);
  return found;
}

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

bool Turns::wait(Nanoseconds until, std::uint32_t armed_value) {
  const Guard guard(mutex_);
  Waiter waiter{until, armed_value, questions_, waiters_};
  waiters_ = &waiter;
  // The scheduler has not heard what this thread waits for.
  if (!has_turn_) stage_.knock(rank_);
  for (int naps = 0; !is_over(waiter);) {
    if (!may_give_turn_away()) {
      pthread_cond_wait(&changed_, &mutex_);
    } else if (naps++ >= most_naps || !stand_back_for_others()) {
      if (may_give_turn_away()) give_turn_away();
    }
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

bool Turns::is_over(const Waiter& waiter) const {
  if (turn_began_ >= waiter.until) return true;
  if (waiter.armed_value == not_for_mail) return false;
  // With a hold, another thread is using the desk.
  return doorbell_.load()->word().load() != waiter.armed_value || waiter.questions != questions_ ||
         (has_turn_ && holds_ == 0 && stage_.desk().has_mail());
}

bool Turns::may_give_turn_away() const {
  if (!has_turn_ || holds_ > 0) return false;
  for (const Waiter* waiter = waiters_; waiter != nullptr; waiter = waiter->next) {
    if (is_over(*waiter)) return false;
  }
  return true;
}

/// Without this, what a second thread sends would leave at whatever time the others had reached.
bool Turns::stand_back_for_others() {
  if (!other_threads_ || __libc_single_threaded != 0) return false;
  pthread_mutex_unlock(&mutex_);
  const bool others_run = another_thread_runs();
  if (others_run) real_sleep(nap);
  pthread_mutex_lock(&mutex_);
  return others_run;
}

void Turns::give_turn_away() {
  Desk& desk = stage_.desk();
  desk.until = never;
  desk.for_mail = false;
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
  if (desk.questioned) ++questions_;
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
