#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/settings.hpp"

namespace tutti::cli {

/// The times of a fixed list of transfers under some settings.
using TimeTransfers = std::function<std::vector<double>(const Settings&)>;

struct TunedSettings {
  Settings settings;
  /// Over the defaults: the median of the rounds' means. Nothing if these are the defaults.
  std::optional<double> speed_up;
};

/// Starts from the defaults, and tries other values for one setting after another. A value is timed
/// right beside the best so far, in up to `rounds` rounds, and is kept only if it clearly wins
/// three in four of them. In the end the result has to beat the defaults in the same way.
TunedSettings search_settings(const TimeTransfers& time_transfers, int rounds);

}  // namespace tutti::cli
