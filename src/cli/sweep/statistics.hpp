#pragma once

#include <optional>
#include <span>

namespace tutti::sweep {

struct Sample {
  int count = 0;
  double mean = 0;
  double deviation = 0;  ///< The standard deviation of one value; 0 if there are fewer than two.

  static Sample of(std::span<const double> values);
};

/// A figure, and its 95% confidence interval if the runs were repeated.
struct Estimate {
  struct Interval {
    double low, high;
  };

  double value = 0;
  std::optional<Interval> interval;

  Estimate times(double factor) const;
};

/// By Student's t.
Estimate estimate_mean(const Sample& sample);
/// Of two independent means above zero: Welch's interval, for the logarithm of the ratio.
Estimate estimate_ratio(const Sample& above, const Sample& below);

}  // namespace tutti::sweep
