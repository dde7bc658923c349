#pragma once

#include <memory>
#include <string>

#include "base/settings.hpp"
#include "platform/observer.hpp"
#include "platform/platform.hpp"

namespace tutti::sim {

class RankContext;

/// The simulated machine, as the platform of this process's rank.
class SimulatedPlatform final : public platform::Clock {
 public:
  /// Whether the process was started by `tutti sim`.
  static bool is_wanted();

  /// Gives each light rank a value of its own in a pointer. False if the ranks are not light.
  static bool keep_for_each_light_rank(void* pointer);

  SimulatedPlatform();
  SimulatedPlatform(const SimulatedPlatform&) = delete;
  SimulatedPlatform& operator=(const SimulatedPlatform&) = delete;
  ~SimulatedPlatform() override;

  /// Throws an Error if the process cannot be a rank.
  const platform::Platform& join(const Settings& settings);
  /// Null if it cannot.
  platform::Observer* observer() const;

  platform::Nanoseconds now() override;
  platform::Nanoseconds resolution() override { return 1; }

 private:
  struct Parts;

  RankContext* context_ = nullptr;
  const char* obstacle_ = nullptr;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tutti::sim
