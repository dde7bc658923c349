#pragma once

#include <memory>
#include <string>
#include <utility>

#include "base/settings.hpp"
#include "platform/platform.hpp"

namespace tutti::host {

/// The real machine, as the platform of this process's rank.
class HostPlatform {
 public:
  /// Joins the job. Throws an Error if that fails.
  explicit HostPlatform(const Settings& settings);
  HostPlatform(const HostPlatform&) = delete;
  HostPlatform& operator=(const HostPlatform&) = delete;
  ~HostPlatform();

  const platform::Platform& platform() const;
  /// What carries the rank's messages to other hosts: the provider, and the card or interface.
  /// Both are empty in a job on one host.
  std::pair<std::string, std::string> provider_and_device() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tutti::host
