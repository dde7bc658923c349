#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <vector>

namespace tutti::rig {

/// Runs fibers and timed events in an order that depends on the seed alone.
class Scheduler {
 public:
  using Time = std::int64_t;

  explicit Scheduler(std::uint64_t seed);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  /// Fibers are numbered from 0, in the order of these calls.
  void spawn(std::function<void()> body);
  void at(Time time, std::function<void()> event) { events_.emplace(time, std::move(event)); }

  /// Runs until nothing is left to happen. Returns the fibers that are blocked for good.
  std::vector<int> run();

  /// For the running fiber: stands aside for a while, or until it is unblocked.
  void yield();
  void block();
  void unblock(int fiber);

  Time now() const { return now_; }
  /// Mostly short, and now and then long enough for everything else to get far ahead.
  Time random_delay() { return 1 + below(one_in(32) ? 20000 : 100); }
  Time below(Time limit) {
    return static_cast<Time>(random_() % static_cast<std::uint64_t>(limit));
  }
  bool one_in(Time chances) { return below(chances) == 0; }

 private:
  class Fiber;

  void resume_later(Fiber& fiber);

  std::mt19937_64 random_;
  std::multimap<Time, std::function<void()>> events_;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  Fiber* running_ = nullptr;
  Time now_ = 0;
};

}  // namespace tutti::rig
