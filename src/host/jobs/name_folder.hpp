#pragma once

#include "platform/other_jobs.hpp"

namespace tutti::host {

/// Keeps each published name in a file of its own, which only the user can read. Jobs on any host
/// that sees the folder share the names.
class NameFolder final : public platform::NameService {
 public:
  /// `folder` is the setting. Names in different scopes have nothing to do with each other.
  NameFolder(std::string folder, std::string scope)
      : folder_(std::move(folder)), scope_(std::move(scope)) {}

  bool publish(std::string_view service, std::string_view port) override;
  bool unpublish(std::string_view service, std::string_view port) override;
  std::optional<std::string> look_up(std::string_view service) override;

 private:
  const std::string& folder();
  std::string path_for(std::string_view service);
  std::string heading_for(std::string_view service) const;

  std::string folder_;
  std::string scope_;
};

}  // namespace tutti::host
