#include "cli/sweep/statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace tutti::sweep {
namespace {

/// The 97.5th percentile of Student's t. A fraction of a degree is dropped, which errs on the wide
/// side.
double student_t(double degrees) {
  constexpr std::array few{12.7062, 4.3027, 3.1824, 2.7764, 2.5706, 2.4469, 2.3646, 2.3060, 2.2622};
  const double whole = std::max(std::floor(degrees + 1e-9), 1.0);
  if (whole <= few.size()) return few[static_cast<std::size_t>(whole) - 1];
  // Fisher's expansion about the normal distribution's.
  return 1.959964 + (2.372272 + (2.822499 + 2.555850 / whole) / whole) / whole;
}

/// Of the mean, as a share of its square.
double relative_variance(const Sample& sample) {
  return std::pow(sample.deviation / sample.mean, 2) / sample.count;
}

}  // namespace

Sample Sample::of(std::span<const double> values) {
  Sample sample{static_cast<int>(values.size())};
  if (values.empty()) return sample;
  sample.mean = std::accumulate(values.begin(), values.end(), 0.0) / sample.count;
  double squares = 0;
  for (const double value : values) squares += std::pow(value - sample.mean, 2);
  if (sample.count > 1) sample.deviation = std::sqrt(squares / (sample.count - 1));
  return sample;
}

Estimate Estimate::times(double factor) const {
  if (!interval) return {value * factor};
  return {value * factor, Interval{interval->low * factor, interval->high * factor}};
}

Estimate estimate_mean(const Sample& sample) {
  if (sample.count < 2) return {sample.mean};
  const double half = student_t(sample.count - 1) * sample.deviation / std::sqrt(sample.count);
  return {sample.mean, Estimate::Interval{sample.mean - half, sample.mean + half}};
}

Estimate estimate_ratio(const Sample& above, const Sample& below) {
  const double ratio = above.mean / below.mean;
  if (above.count < 2 || below.count < 2) return {ratio};
  const double first = relative_variance(above);
  const double second = relative_variance(below);
  const double parts = first * first / (above.count - 1) + second * second / (below.count - 1);
  const double degrees = parts > 0 ? std::pow(first + second, 2) / parts : 1;
  const double factor = std::exp(student_t(degrees) * std::sqrt(first + second));
  return {ratio, Estimate::Interval{ratio / factor, ratio * factor}};
}

}  // namespace tutti::sweep
