#pragma once

#include <map>

#include "cli/sweep/grid.hpp"

namespace tutti::sweep {

/// Sixteen hexadecimal digits, the same on every machine.
std::string digest_of(std::string_view bytes);

/// Throws a CommandError if the trace cannot be read.
int count_ranks_of_trace(const std::string& path);

/// The files that a run's result rests on, each with its digest.
struct Inputs {
  using Digests = std::map<std::string, std::string>;

  Digests fixed;  ///< Tutti, programs and their libraries, platforms and traces.
  Digests named;  ///< Other files among the arguments. The run may turn out to write them.
};

/// Finds the inputs of runs, and reads a file again only if it has changed.
class InputFinder {
 public:
  explicit InputFinder(bool replays) : replays_(replays) {}

  /// Throws a CommandError if the program or a platform's file is missing.
  Inputs find(const Point& point);
  /// Empty if there is no such file.
  std::string digest(const std::string& path);

 private:
  struct Known {
    std::string stamp;
    std::string digest;
    std::optional<Words> companions;
  };

  Known& look_at(const std::string& path);
  /// Adds the file, and those that `find_companions` says it needs.
  void add(const std::string& path, Words (*find_companions)(const std::string&), Inputs& inputs);
  void add_argument(const std::string& word, Inputs& inputs);

  bool replays_;
  std::map<std::string, Known> known_;
};

/// Changes whenever the file is written to, even with the same bytes. Empty if there is no file.
std::string stamp_of(const std::string& path);

}  // namespace tutti::sweep
