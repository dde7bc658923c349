#pragma once

#include <optional>

#include "cli/calibrate/readings.hpp"

namespace tutti::calibration {

/// The medians of the passes that nothing disturbed, and that agree.
struct Path {
  std::vector<Timing> timings;  ///< At least two, by size.
  double flops_per_second = 0;
  int passes = 0;
  double spread = 0;  ///< Of those passes: their median distance from the medians, as a share.
  /// Undisturbed passes that did not agree, and the median ratio of their times to these.
  int other_passes = 0;
  double other_ratio = 1;
};

struct Verdict {
  std::optional<Path> path;
  std::string objection;      ///< Why there is none.
  bool is_disturbed = false;  ///< Otherwise, there are only too few passes so far.
  int usable_passes = 0;
};

Verdict screen(const std::vector<Pass>& passes);

/// The upper one of two in the middle. `values` must not be empty.
double median(std::vector<double> values);

}  // namespace tutti::calibration
