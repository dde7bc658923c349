#pragma once

#include <atomic>

#include "base/settings.hpp"
#include "platform/waiting.hpp"

namespace tutti::host {

/// Spins, then yields, then sleeps on the doorbell's futex.
class CoreWaiting final : public platform::Waiting {
 public:
  CoreWaiting(platform::Clock& clock, const Settings& settings, bool crowded);

  bool crowded() const override { return crowded_; }
  bool pause(platform::Presence& own, platform::Patience& patience) override;
  void sleep(platform::Presence& own, platform::Patience& patience) override;
  bool give_way(platform::Presence& own) override;

 private:
  void wake(platform::Presence& other) override;
  bool worth_spinning(platform::Patience& patience);
  platform::Nanoseconds elapsed(platform::Patience& patience);

  platform::Clock& clock_;
  bool crowded_;
  platform::Nanoseconds spin_time_;
  platform::Nanoseconds yield_time_;
  std::atomic<platform::Nanoseconds> no_yield_before_ = 0;
  std::atomic<unsigned> failed_tests_ = 0;
};

}  // namespace tutti::host
