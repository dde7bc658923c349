#pragma once

#include "cli/sweep/grid.hpp"
#include "cli/sweep/statistics.hpp"

namespace tutti::sweep {

/// What the repeats of a point come to.
struct Row {
  const Point* point = nullptr;
  Sample sample;  ///< Of the runs that succeeded.
  int failed = 0;
  std::optional<Estimate> seconds, speedup, efficiency;
  int base_ranks = 0;             ///< Of the row that the speed-up is against.
  std::optional<double> waiting;  ///< As a share of the time.
};

struct Results {
  const Grid& grid;
  std::vector<Row> rows;             ///< One for each point.
  std::vector<std::size_t> varying;  ///< The variables with several values.
  int succeeded = 0;
  int failed = 0;
  int with_region = 0;
  bool has_several_ranks = false;
  /// What a reader must know before trusting the figures, in sentences.
  Words left_out, cautions;

  explicit Results(const Grid& runs_of);

  int missing() const { return static_cast<int>(grid.runs.size()) - succeeded - failed; }
  bool is_weak() const { return grid.options.scaling == Scaling::weak; }
  const Variable& variable(std::size_t index) const { return grid.options.variables[index]; }
  const std::string& value(const Point& point, std::size_t index) const {
    return variable(index).values[point.choices[index]];
  }
};

}  // namespace tutti::sweep
