#pragma once

#include "host/files/posix_files.hpp"
#include "sim/context.hpp"

namespace tutti::sim {

/// Real files, whose reads and writes take the time of the simulated machine's storage.
class TimedFiles final : public platform::Files {
 public:
  explicit TimedFiles(RankContext& context) : context_(context) {}

  std::unique_ptr<platform::OpenFile> open(const std::string& path,
                                           const platform::Opening& opening) override;
  void remove(const std::string& path) override { real_.remove(path); }

 private:
  RankContext& context_;
  host::PosixFiles real_;
};

}  // namespace tutti::sim
