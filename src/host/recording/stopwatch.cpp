#include "host/recording/stopwatch.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "platform/work_meter.hpp"

namespace tutti::host::recording {
namespace {

using platform::Nanoseconds;

/// Time in which the thread did not run is a sleep if it asked for that. Otherwise other processes
/// had its core, which a replay leaves to its own platform.
class RealStopwatch final : public Stopwatch {
 public:
  explicit RealStopwatch(platform::Clock& clock) : clock_(clock) {}

  void start() override { resume(); }

  replay::Gap stop() override {
    const Nanoseconds time = std::max<Nanoseconds>(clock_.now() - resumed_at_ - own_overhead, 0);
    if (time <= long_gap || pthread_equal(thread_, pthread_self()) == 0) return {time, 0};
    const Usage usage = read_usage();
    const Nanoseconds work = std::min(time, usage.cpu_time - sample_.cpu_time);
    return {work, usage.sleeps > sample_.sleeps ? time - work : 0};
  }

  void resume() override {
    resumed_at_ = clock_.now();
    if (resumed_at_ - sampled_at_ <= long_gap && pthread_equal(thread_, pthread_self()) != 0)
      return;
    thread_ = pthread_self();
    sample_ = read_usage();
    resumed_at_ = sampled_at_ = clock_.now();
  }

  double speed() const override { return 0; }

 private:
  /// Reading the usage takes system calls, so a shorter gap counts as work.
  static constexpr Nanoseconds long_gap = 20'000;
  /// What the way out of one recorded call and into the next takes.
  static constexpr Nanoseconds own_overhead = 50;

  struct Usage {
    Nanoseconds cpu_time = 0;
    long sleeps = 0;
  };

  static Usage read_usage() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return {time.tv_sec * Nanoseconds{1'000'000'000} + time.tv_nsec, usage.ru_nvcsw};
  }

  platform::Clock& clock_;
  Nanoseconds resumed_at_ = 0;
  Nanoseconds sampled_at_ = 0;
  pthread_t thread_{};
  Usage sample_;
};

/// It counts from the start of the simulation. What is charged inside a call, as for a user
/// operation, goes with the gap after it.
class SimulatedStopwatch final : public Stopwatch {
 public:
  SimulatedStopwatch(platform::Clock& clock, platform::ReadWork* read_work)
      : clock_(clock), read_work_(read_work) {}

  void start() override {}

  replay::Gap stop() override {
    const platform::WorkReading reading = read();
    const platform::WorkReading last = std::exchange(last_, reading);
    const Nanoseconds work =
        reading.waits_for_cores ? reading.charged - last.charged : reading.computed - last.computed;
    const Nanoseconds rest =
        std::max<Nanoseconds>(clock_.now() - reading.computed - not_computing_, 0);
    if (rest < shortest_sleep) return {work + rest, 0};
    return {work, rest};
  }

  void resume() override { not_computing_ = clock_.now() - read().computed; }

  double speed() const override { return read().speed; }

 private:
  /// Less is what reading the clock takes, and not worth a turn in a replay.
  static constexpr Nanoseconds shortest_sleep = 1'000;

  platform::WorkReading read() const {
    platform::WorkReading reading;
    read_work_(&reading);
    return reading;
  }

  platform::Clock& clock_;
  platform::ReadWork* read_work_;
  platform::WorkReading last_;  ///< At the start of the last call.
  Nanoseconds not_computing_ = 0;
};

}  // namespace

std::unique_ptr<Stopwatch> make_stopwatch(platform::Clock& clock) {
  auto* read_work =
      reinterpret_cast<platform::ReadWork*>(dlsym(RTLD_DEFAULT, platform::read_work_symbol));
  if (platform::WorkReading reading; read_work != nullptr && read_work(&reading)) {
    return std::make_unique<SimulatedStopwatch>(clock, read_work);
  }
  return std::make_unique<RealStopwatch>(clock);
}

}  // namespace tutti::host::recording
