#include "sim/preload/thread_times.hpp"

#include <algorithm>

#include "sim/preload/guard.hpp"
#include "sim/preload/real.hpp"

namespace tutti::sim {

void ThreadTimes::add_thread(ThreadTime& own) {
  if (std::exchange(own.is_listed, true)) return;
  pthread_getcpuclockid(pthread_self(), &own.cpu_clock);
  const Guard guard(mutex_);
  own.next = std::exchange(first_, &own);
  is_used_ = true;
}

void ThreadTimes::remove_thread(ThreadTime& own) {
  const Guard guard(mutex_);
  ThreadTime** link = &first_;
  while (*link != nullptr && *link != &own) link = &(*link)->next;
  if (*link != nullptr) *link = own.next;
  last_end_ = std::max(last_end_.load(), own.path);
  ended_workers_ += own.has_worked ? 1 : 0;
}

void ThreadTimes::start_at(Nanoseconds time) {
  if (!is_used()) return;
  const Guard guard(mutex_);
  for (ThreadTime* thread = first_; thread != nullptr; thread = thread->next) {
    thread->path = time;
    thread->cpu_counted = real_time(thread->cpu_clock);
  }
}

void ThreadTimes::forget_threads(ThreadTime& own) {
  mutex_ = PTHREAD_MUTEX_INITIALIZER;
  first_ = nullptr;
  own.is_listed = false;
}

void ThreadTimes::add_work(ThreadTime& own, Nanoseconds work) {
  if (work <= 0) return;
  own.path = later(own.path, work);
  own.has_worked = true;
  if (work_.fetch_add(work) > longest_time) work_ = longest_time;
}

ThreadTimes::Settlement ThreadTimes::settle(ThreadTime& leader, Nanoseconds began, bool waited,
                                            double slowdown, double cores) {
  const Guard guard(mutex_);
  Nanoseconds time = std::max(leader.path, waited ? last_end_.load() : 0);
  int workers = 1 + std::exchange(ended_workers_, 0);
  for (ThreadTime* thread = first_; thread != nullptr; thread = thread->next) {
    if (thread == &leader) continue;
    const bool was_awaited = waited && !thread->is_in_team;
    if (thread->depth == 0 && slowdown > 0) {
      const Nanoseconds cpu = real_time(thread->cpu_clock);
      const Nanoseconds used = cpu - std::exchange(thread->cpu_counted, cpu);
      if (was_awaited) thread->path = std::max(thread->path, began);
      add_work(*thread, to_nanoseconds(to_seconds(used) * slowdown));
    }
    if (!std::exchange(thread->has_worked, false) && !thread->is_in_team) continue;
    ++workers;
    if (was_awaited) time = std::max(time, thread->path);
  }
  const Nanoseconds work = work_.exchange(0);
  if (workers > cores) {
    time = std::max(time, later(began, to_nanoseconds(to_seconds(work) / cores)));
  }
  return {time, work};
}

}  // namespace tutti::sim
