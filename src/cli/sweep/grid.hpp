#pragma once

#include "cli/sweep/options.hpp"

namespace tutti::sweep {

/// One combination of a rank count and of values.
struct Point {
  int ranks = 0;
  std::vector<std::size_t> choices;  ///< For each variable, the index of its value.
  std::string machine;               ///< The platform, with its size.
  Words flags;                       ///< Of `tutti sim`, but for the seed and the outputs.
  Words command;                     ///< The program and its arguments, or the trace.
  Words files;                       ///< The platform's, and the hostfile.
  /// A flag that writes a file, and that file's name in each run's folder.
  std::vector<std::pair<std::string, std::string>> outputs;
  std::optional<std::string> timeout;
  bool measures_computing = false;
  int repeats = 1;
  std::uint64_t first_seed = 0;  ///< 0 if no repeat has a seed.
};

/// What `tutti sim` says of a run.
struct Result {
  int status = 0;
  std::string failure;  ///< Empty unless the run failed.
  double seconds = 0;   ///< Of the region, if there is one.
  bool has_region = false;
  double simulated_seconds = 0;                       ///< Of the whole run.
  double computing_seconds = 0, waiting_seconds = 0;  ///< Of a mean rank, within `seconds`.
  double real_seconds = 0;
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
  Words left_out;
};

struct Run {
  std::size_t point = 0;
  int repeat = 1;
  std::uint64_t seed = 0;
  std::string folder;  ///< Inside the sweep's. Runs that must give the same result have the same.
  std::optional<Result> result;

  bool has_succeeded() const { return result && result->status == 0; }
};

/// All that a sweep is to run.
struct Grid {
  Options options;
  std::vector<Point> points;  ///< By their choices, and then by ranks.
  /// Each point has its first repeat before any has its second, so a change in this machine's speed
  /// meets all alike.
  std::vector<Run> runs;
  bool arguments_follow_ranks = false;

  /// As in "-n 64, torus:4x4x4, size=1000".
  std::string describe(const Point& point) const;
  /// The words after "tutti". The outputs go to `folder`, unless that is empty.
  Words words_for(const Run& run, const std::string& folder) const;
};

/// Refuses any flag that `tutti sim` would, before the first run. Throws a CommandError.
Grid make_grid(Options options);

}  // namespace tutti::sweep
