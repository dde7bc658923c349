#pragma once

#include "cli/sweep/inputs.hpp"
#include "os/descriptor.hpp"

namespace tutti::sweep {

/// A sweep's folder, which keeps the finished runs. All members throw an exception that names the
/// file if they cannot write.
class Store {
 public:
  /// Makes the folder if need be, and keeps other sweeps out of it.
  explicit Store(const Grid& grid);

  std::string path_of(std::string_view name) const;
  /// Replaces a file in one step.
  void write(std::string_view name, std::string_view text) const;

  /// The result of a run that succeeded with the files as they are now. If one has changed since,
  /// that is added to `changed`.
  std::optional<Result> recall(const Run& run, Words& changed);

  /// What a run's files were when it started.
  struct Start {
    Inputs inputs;
    std::map<std::string, std::string> stamps;  ///< Of the named ones.
    os::Descriptor output;
  };
  /// Empties the run's folder.
  Start begin(const Run& run);
  /// Reads the run's summary, and marks the run as finished.
  Result finish(const Run& run, const Start& start, int wait_status);

 private:
  void lock();

  const Grid& grid_;
  InputFinder finder_;
  os::Descriptor lock_;
};

}  // namespace tutti::sweep
