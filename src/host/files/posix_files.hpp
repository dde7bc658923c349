#pragma once

#include "platform/files.hpp"

namespace tutti::host {

/// The files that the operating system offers.
class PosixFiles final : public platform::Files {
 public:
  std::unique_ptr<platform::OpenFile> open(const std::string& path,
                                           const platform::Opening& opening) override;
  void remove(const std::string& path) override;
};

}  // namespace tutti::host
