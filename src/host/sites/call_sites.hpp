#pragma once

#include <mutex>
#include <unordered_map>

#include "host/sites/source_lines.hpp"
#include "platform/sites.hpp"

namespace tutti::host {

/// Finds sites by the loader's tables and the unwinder.
class CallSites final : public platform::Sites {
 public:
  Caller caller() override;
  platform::Site site_of(const void* return_address) override;
  std::string place_of(platform::Site site) override;
  std::string describe(platform::Site site) override;

 private:
  /// What is at a return address.
  struct Frame {
    enum class Owner : std::uint8_t { program, binding, tool, library };

    Owner owner = Owner::program;
    platform::Site site;
    const char* function = nullptr;  ///< If it is exported.
    /// Whether a call that returns here has this site too. Known after the first such call.
    bool is_site = false;
  };

  Frame frame_at(const void* return_address);
  Frame look_at(const void* return_address);
  bool is_in_team(const std::string& path, std::uint64_t offset);

  std::mutex mutex_;  ///< Never held while the loader's lock is taken.
  std::unordered_map<const void*, Frame> frames_;
  std::mutex lines_mutex_;
  std::optional<SourceLines> lines_;  ///< Made on first use.
};

}  // namespace tutti::host
