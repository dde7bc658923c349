#pragma once

#include <algorithm>
#include <vector>

namespace tutti::sim {

/// The time after a solve of a large crowd in which it is not solved again. All times are seconds.
///
/// Among thousands of flows one is always out of patience, and each solve takes in all of them. So
/// they wait together until a fraction of them have ended, or of their typical duration has passed.
/// A flow is then solved a few dozen times in its life, however large the crowd.
class Calm {
 public:
  /// Notes one of the crowd's flows, which will end in `rest`. Its duration is above zero.
  void sample(double rest, double duration) {
    rests_.push_back(rest);
    durations_ += duration;
    pace_ += 1 / duration;
  }

  /// Ends the sample, which is not empty. Flows have been under way for `age` with no pause.
  /// Returns a time within which few of them end.
  double plan(double fraction, double age) {
    const auto count = static_cast<double>(rests_.size());
    double span = pace_ > 0 ? fraction * count / pace_ : 0;
    const auto ending = static_cast<double>(
        std::ranges::count_if(rests_, [span](double rest) { return rest < span; }));
    if (ending > fraction * count) span *= fraction * count / ending;
    length_ = std::min(span, of_age * age);
    least_duration_ = of_mean_duration * durations_ / count;
    rests_.clear();
    durations_ = pace_ = 0;
    return span;
  }

  void end() { length_ = 0; }

  /// For a flow of the crowd.
  double wait_for(double duration) const {
    return duration >= least_duration_ ? std::min(length_, of_own_duration * duration) : 0;
  }

 private:
  /// Keeps every end close to the exact one, counted from when the first flow began.
  static constexpr double of_age = 0.01;
  /// Flows shorter than this do not wait. Few of them are under way, so they cause few solves.
  static constexpr double of_mean_duration = 0.04;
  static constexpr double of_own_duration = 0.15;

  double length_ = 0;
  double least_duration_ = 0;
  // The sample.
  std::vector<double> rests_;
  double durations_ = 0;
  double pace_ = 0;  ///< The sum of the durations' inverses.
};

}  // namespace tutti::sim
