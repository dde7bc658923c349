#include <gtest/gtest.h>

#include "cli/sweep/placeholders.hpp"
#include "cli/sweep/sizing.hpp"
#include "cli/sweep/statistics.hpp"
#include "cli/sweep/values.hpp"
#include "machine/shape.hpp"

namespace tutti::sweep {
namespace {

std::string expanded(std::string_view list) {
  Words values;
  add_values("--flag", list, values);
  return join(values, " ");
}

std::string filled(std::string_view text) {
  std::set<std::string> used;
  return fill_in(text, {{"n", "8"}, {"size", "1000"}, {"name", "{n}"}, {"dt", "0.5"}}, used);
}

TEST(Values, ListsAndRangesExpand) {
  EXPECT_EQ(expanded("8, 64,8"), "8 64");
  EXPECT_EQ(expanded("1,8..100"), "1 8 16 32 64");
  EXPECT_EQ(expanded("8..512x4"), "8 32 128 512");
  EXPECT_EQ(expanded("0.1..0.3+0.1"), "0.1 0.2 0.3");
  EXPECT_EQ(expanded("1us..4us"), "1us 2us 4us");
  EXPECT_EQ(expanded("1..100GBpsx10"), "1GBps 10GBps 100GBps");
  EXPECT_EQ(expanded("1048576..2097152"), "1048576 2097152");
  EXPECT_EQ(expanded("../a.xml,a..b,c\\,d"), "../a.xml a..b c,d");
}

TEST(Values, BadRangesAreRefused) {
  for (const char* list : {"8..4", "0..8", "1..8x1", "1..8+0", "1..", "1us..1ms", "1,,2",
                           "1..1e9+1", "1..8+", "1..inf"}) {
    EXPECT_THROW(expanded(list), CommandError) << list;
  }
}

TEST(Placeholders, NamesAndFormulasAreFilledIn) {
  EXPECT_EQ(filled("--size={size},{ n }"), "--size=1000,8");
  EXPECT_EQ(filled("{size*sqrt(n)} {size*cbrt(n)} {size/n^2} {-(n-2)*2+1}"), "2828 2000 16 -11");
  EXPECT_EQ(filled("{dt/n} {1.0/n} {round(1.5*n)} {log2(n)}"), "0.0625 0.125 12 3");
  EXPECT_EQ(filled("{name}"), "{n}");
}

TEST(Placeholders, OtherBracesStay) {
  EXPECT_EQ(filled(R"({} {3} ${HOME} {{n}} {"a":{"b":{n}}} {)"),
            R"({} {3} ${HOME} {n} {"a":{"b":8}} {)");
}

TEST(Placeholders, MistakesAreRefused) {
  for (const char* text : {"{sise}", "{n*}", "{(n}", "{n n}", "{name*2}", "{sin(n)}", "{n/0}"}) {
    EXPECT_THROW(filled(text), CommandError) << text;
  }
}

TEST(Sizing, FamiliesGetCompactShapes) {
  EXPECT_EQ(size_platform("torus", 512), "torus:8x8x8");
  EXPECT_EQ(size_platform("torus", 128), "torus:8x4x4");
  EXPECT_EQ(size_platform("torus", 2), "torus:2");
  EXPECT_EQ(size_platform("mesh:2d", 48), "mesh:8x6");
  EXPECT_EQ(size_platform("fattree", 32), "fattree:32");
  EXPECT_EQ(size_platform("fattree", 512), "fattree:16x32");
  EXPECT_EQ(size_platform("fattree", 4096), "fattree:16x16x16");
  EXPECT_EQ(size_platform("dragonfly", 512), "dragonfly:16x1x16x2");
  EXPECT_EQ(size_platform("flat", 7), "flat:7");
  EXPECT_EQ(size_platform("torus:4x4", 7), "torus:4x4");
  EXPECT_EQ(size_platform("./torus", 7), "./torus");
}

TEST(Sizing, EveryCountFitsWithLittleWaste) {
  for (const char* family : {"torus", "torus:1d", "mesh:6d", "fattree", "dragonfly"}) {
    for (int hosts = 1; hosts <= 1 << 24; hosts += 1 + hosts / 7) {
      const int size = machine::Shape::parse(size_platform(family, hosts)).host_count();
      EXPECT_GE(size, hosts) << family;
      EXPECT_LT(size, 2 * hosts) << family;
    }
  }
}

TEST(Statistics, TheMeanHasStudentsInterval) {
  const Estimate three = estimate_mean(Sample::of(std::array{9.0, 10.0, 11.0}));
  EXPECT_NEAR(three.interval->low, 7.5159, 1e-4);
  EXPECT_NEAR(three.interval->high, 12.4841, 1e-4);
  EXPECT_NEAR(estimate_mean({16, 0, 4}).interval->high, 2.1314, 2e-4);
  EXPECT_FALSE(estimate_mean({1, 5, 0}).interval);
}

TEST(Statistics, ARatioHasTheErrorsOfBothMeans) {
  // Each mean is known to 1%, and Welch's formula gives 6 degrees of freedom.
  const Estimate ratio = estimate_ratio({4, 100, 2}, {4, 50, 1});
  EXPECT_DOUBLE_EQ(ratio.value, 2);
  EXPECT_NEAR(ratio.interval->high, 2.0704, 1e-4);
  EXPECT_NEAR(ratio.interval->low, 1.9320, 1e-4);
  EXPECT_DOUBLE_EQ(estimate_ratio({3, 4, 0}, {3, 1, 0}).interval->high, 4);
}

}  // namespace
}  // namespace tutti::sweep
