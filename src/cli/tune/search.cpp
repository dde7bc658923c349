#include "cli/tune/search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

namespace tutti::cli {
namespace {

struct Trial {
  std::string_view setting;
  std::string_view value;
};

// The ring's settings come first, since the single copy has to beat the ring at its best.
constexpr std::array<Trial, 12> trials{{
    {"bypass_cache", "off"},
    {"smallest_piece", "4KiB"},
    {"smallest_piece", "8KiB"},
    {"smallest_piece", "16KiB"},
    {"largest_piece", "8KiB"},
    {"largest_piece", "16KiB"},
    {"largest_piece", "64KiB"},
    {"largest_piece", "128KiB"},
    {"smallest_single_copy", "128KiB"},
    {"smallest_single_copy", "512KiB"},
    {"smallest_single_copy", "2MiB"},
    {"smallest_single_copy", "1024GiB"},
}};

/// A setting bears on few of the sizes, so this is a large gain for those.
constexpr double clear_win = 1.02;

double mean_speed_up(const std::vector<double>& before, const std::vector<double>& after) {
  double sum = 0;
  for (std::size_t index = 0; index < before.size(); ++index) {
    sum += std::log(before[index] / after.at(index));
  }
  return std::exp(sum / static_cast<double>(before.size()));
}

/// The challenger's median speed-up, if it wins.
std::optional<double> contest(const TimeTransfers& time_transfers, const Settings& holder,
                              const Settings& challenger, int rounds) {
  std::vector<double> speed_ups;
  for (int round = 0, losses = 0; round < rounds; ++round) {
    // They take turns to go first, so that a machine that speeds up or slows down favours neither.
    const bool holder_first = round % 2 == 0;
    const std::vector<double> first = time_transfers(holder_first ? holder : challenger);
    const std::vector<double> second = time_transfers(holder_first ? challenger : holder);
    speed_ups.push_back(holder_first ? mean_speed_up(first, second) : mean_speed_up(second, first));
    if (speed_ups.back() < clear_win && ++losses > rounds / 4) return {};
  }
  std::ranges::sort(speed_ups);
  return speed_ups[speed_ups.size() / 2];
}

}  // namespace

TunedSettings search_settings(const TimeTransfers& time_transfers, int rounds) {
  const Settings defaults;
  Settings best = defaults;
  for (const auto& [setting, value] : trials) {
    if (best.get(setting) == value) continue;
    Settings challenger = best;
    challenger.set(setting, value);
    if (contest(time_transfers, best, challenger, rounds)) best = challenger;
  }
  const auto is_changed = [&](const Trial& trial) {
    return best.get(trial.setting) != defaults.get(trial.setting);
  };
  if (std::ranges::none_of(trials, is_changed)) return {};
  const std::optional<double> speed_up = contest(time_transfers, defaults, best, rounds);
  return {speed_up ? best : defaults, speed_up};
}

}  // namespace tutti::cli
