#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/text_file.hpp"

namespace tutti::machine {

/// A figure that changes over time, as in SimGrid's availability profiles. Times are in
/// nanoseconds.
class Profile {
 public:
  /// Reads lines of "SECONDS VALUE", and PERIODICITY or LOOPAFTER. The text begins at `place`. A
  /// `periodicity` above zero holds unless the text has its own.
  Profile(std::string_view text, FileLine place, double periodicity = 0);

  /// Before the first change it is `initial`.
  double at(std::int64_t time, double initial) const;
  std::optional<std::int64_t> next_change(std::int64_t after) const;

  /// The least is of those above zero.
  double least() const { return least_; }
  double most() const { return most_; }
  /// Whether it comes to stay at zero.
  bool ends_at_zero() const;

 private:
  struct Change {
    std::int64_t time;
    double value;
  };

  std::vector<Change> changes_;
  std::int64_t period_ = 0;  ///< Zero if it does not repeat.
  double least_ = 0, most_ = 0;
};

}  // namespace tutti::machine
