// The starts and ends of threads, at which one's time passes to another.

#include <pthread.h>
#include <threads.h>

#include <cerrno>
#include <cstdlib>
#include <optional>

#include "sim/preload/guard.hpp"
#include "sim/preload/real.hpp"
#include "sim/preload/this_rank.hpp"

namespace tutti::sim {
namespace {

template <class Result>
struct Start {
  Result (*body)(void*);
  void* argument;
  Nanoseconds time;
};

constinit pthread_key_t ending = 0;

/// When the last few threads ended, for those that join them.
class Ends {
 public:
  void add(Nanoseconds time) {
    const Guard guard(mutex_);
    // A new thread may have the name of one that was never joined.
    std::ranges::replace(threads_, pthread_self(), pthread_t{});
    threads_[next_] = pthread_self();
    times_[next_] = time;
    next_ = (next_ + 1) % threads_.size();
  }

  std::optional<Nanoseconds> of(pthread_t thread) {
    const Guard guard(mutex_);
    const auto* found = std::ranges::find(threads_, thread);
    return found == threads_.end() ? std::nullopt : std::optional(times_[found - threads_.begin()]);
  }

 private:
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  std::array<pthread_t, 128> threads_{};
  std::array<Nanoseconds, 128> times_{};
  std::size_t next_ = 0;
};
constinit Ends ends;

void end_thread(void* /*unused*/) {
  ends.add(this_rank.timekeeper().pause_thread());
  Timekeeper::threads().remove_thread(Timekeeper::own_time());
}

/// A key's destructor runs however the thread ends.
void list_thread() {
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    pthread_key_create(&ending, end_thread);
    pthread_atfork(nullptr, nullptr,
                   [] { Timekeeper::threads().forget_threads(Timekeeper::own_time()); });
  });
  pthread_setspecific(ending, &ending);
  Timekeeper::threads().add_thread(Timekeeper::own_time());
}

template <class Result>
Result run_thread(void* block) {
  const Start<Result> start = *static_cast<Start<Result>*>(block);
  std::free(block);
  Timekeeper::own_time().depth = 1;
  list_thread();
  this_rank.timekeeper().resume_thread(start.time);
  return start.body(start.argument);
}

/// `create` takes the function and the argument to start the thread with, and returns zero if it
/// has.
template <class Result, class Create>
int start_thread(Result (*body)(void*), void* argument, int lack_of_memory, Create create) {
  auto* start = static_cast<Start<Result>*>(std::malloc(sizeof(Start<Result>)));
  if (start == nullptr) return lack_of_memory;
  const Nanoseconds time = this_rank.timekeeper().pause_thread();
  list_thread();
  *start = {body, argument, time};
  const int error = create(run_thread<Result>, start);
  if (error != 0) std::free(start);
  this_rank.timekeeper().resume_thread(time);
  return error;
}

}  // namespace
}  // namespace tutti::sim

namespace sim = tutti::sim;

// The C library's headers name the parameters with reserved words.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

TUTTI_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                void* (*body)(void*), void* argument) noexcept {
  return sim::start_thread(body, argument, EAGAIN, [&](auto run, void* start) {
    return TUTTI_REAL(pthread_create)(thread, attributes, run, start);
  });
}

TUTTI_EXPORT int thrd_create(thrd_t* thread, thrd_start_t body, void* argument) {
  return sim::start_thread(body, argument, thrd_nomem, [&](auto run, void* start) {
    return TUTTI_REAL(thrd_create)(thread, run, start);
  });
}

TUTTI_EXPORT int pthread_join(pthread_t thread, void** result) {
  sim::Timekeeper& timekeeper = sim::this_rank.timekeeper();
  const sim::Nanoseconds time = timekeeper.pause_thread();
  const int error = TUTTI_REAL(pthread_join)(thread, result);
  const sim::Nanoseconds end = sim::ends.of(thread).value_or(sim::Timekeeper::threads().last_end());
  timekeeper.resume_thread(std::max(time, end));
  return error;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
