#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "cli/tune/search.hpp"
#include "host/bootstrap/tuning_profile.hpp"

namespace tutti::cli {
namespace {

constexpr int rounds = 9;

TEST(Tuning, FindsTheBestValuesThroughNoise) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> noise(1, 1.01);
  const TunedSettings tuned = search_settings(
      [&](const Settings& settings) {
        const double small = settings.smallest_piece == 16 * kibibyte ? 1.0 : 1.3;
        const double large = settings.smallest_single_copy == 2 * mebibyte ? 50.0 : 80.0;
        return std::vector{small * noise(random), large * noise(random)};
      },
      rounds);
  Settings expected;
  expected.smallest_piece = 16 * kibibyte;
  expected.smallest_single_copy = 2 * mebibyte;
  EXPECT_EQ(host::profile_text(tuned.settings), host::profile_text(expected));
  EXPECT_NEAR(tuned.speed_up.value_or(0), std::sqrt(1.3 * 80 / 50), 0.02);
}

TEST(Tuning, AProfilePinsNoDefault) {
  Settings settings;
  settings.largest_piece = 64 * kibibyte;
  const std::string text = host::profile_text(settings);
  EXPECT_NE(text.find("\nlargest_piece = 64KiB\n"), std::string::npos);
  EXPECT_NE(text.find("\n# bypass_cache = on\n"), std::string::npos);
}

TEST(Tuning, DriftFavoursNoValue) {
  for (const double drift : {0.9, 1.1}) {
    double seconds = 1;
    const auto time = [&](const Settings&) { return std::vector{seconds *= drift}; };
    EXPECT_FALSE(search_settings(time, rounds).speed_up) << drift;
  }
}

TEST(Tuning, OneLuckyRunChangesNothing) {
  for (int lucky = 0; lucky < 40; ++lucky) {
    int run = 0;
    const auto time = [&](const Settings&) { return std::vector{run++ == lucky ? 0.1 : 1.0}; };
    EXPECT_FALSE(search_settings(time, rounds).speed_up) << lucky;
  }
}

}  // namespace
}  // namespace tutti::cli
