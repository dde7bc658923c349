#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/settings.hpp"

namespace tutti::cli {

/// The times of a fixed list of transfers under some settings.
using TimeTransfers = std::function<std::vector<double>(const Settings&)>;

struct Improvement {
  std::string_view setting;
  std::string value;
  double speed_up;  ///< Over the best settings until then: the median of the rounds' means.
};

struct TunedSettings {
  Settings settings;
  std::vector<Improvement> improvements;
};

/// Starts from the defaults, and tries other values for one setting after another. A value is timed
/// right beside the best so far, in up to `rounds` rounds, and is kept only if it clearly wins
/// three in four of them. So a noisy machine keeps its defaults.
TunedSettings search_settings(const TimeTransfers& time_transfers, int rounds);

}  // namespace tutti::cli
