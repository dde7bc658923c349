#pragma once

#include <functional>
#include <initializer_list>
#include <vector>

#include "cli/run/waiting.hpp"

namespace tutti::cli {

/// One turn of a process that never blocks: its parts say what they wait for, and are called back.
/// A descriptor may be closed by an earlier call of the same turn.
class Poller {
 public:
  /// Both ignore a descriptor that is not open.
  void on_readable(const host::Descriptor& descriptor, std::function<void()> action);
  void on_writable(const host::Descriptor& descriptor, std::function<void()> action);
  void wake_at(Time time) { deadline_ = std::min(deadline_, time); }

  void wait();

 private:
  std::vector<pollfd> watched_;
  std::vector<std::function<void()>> actions_;
  Time deadline_ = never;
};

/// Times the heartbeats. Silence is counted in these beats and not by the clock, so a process that
/// was itself held up, as in a suspended job, blames nobody for it.
class Pulse {
 public:
  /// A neighbour is lost after 60% of the time, which leaves the rest for ending the job.
  static constexpr int beats_per_fault = 20;
  static constexpr int beats_of_silence = 12;

  /// With 0 it never beats.
  explicit Pulse(long fault_seconds);

  Time next() const { return next_; }
  /// True once for each beat.
  bool beat();
  std::chrono::duration<double> fatal_silence() const { return interval_ * beats_of_silence; }

 private:
  std::chrono::milliseconds interval_;
  Time next_;
};

/// Becomes readable when one of `signals` is pending. They must be blocked.
host::Descriptor watch_signals(std::initializer_list<int> signals);
/// The next of them, or 0.
int take_signal(const host::Descriptor& watch);

host::Descriptor without_blocking(host::Descriptor descriptor);

/// After a fork with no exec: closes what exec would have, except for `kept`.
void close_private_descriptors(std::span<const int> kept);

}  // namespace tutti::cli
