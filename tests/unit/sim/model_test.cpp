#include "sim/network/model.hpp"

#include <random>

#include "unit/base/refusal.hpp"

namespace tutti::sim {
namespace {

Model model_with(const std::vector<machine::Property>& properties) {
  return Model::configured({}, "p.xml", properties);
}

TEST(Model, TakesAPlatformsSettings) {
  const std::vector<machine::Property> properties{{"smpi/bw-factor", "100:3; 0:2", 1},
                                                  {"network/model", "LV08", 2},
                                                  {"network/crosstraffic", "no", 3},
                                                  {"tracing/filename", "x", 4}};
  const Model model = Model::configured({}, "p.xml", properties);
  EXPECT_EQ(model.latency.at(1), 13.01);
  EXPECT_EQ(model.bandwidth.at(100), 2);
  EXPECT_EQ(model.bandwidth.at(101), 3);
  EXPECT_EQ(model.reverse_load, 0);
  EXPECT_EQ(Model::configured("cm02", "p.xml", properties).latency.at(1), 1);
}

TEST(Model, ReadsOrRefusesEveryMutationOfASetting) {
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string text = "65472:0.94;257:1e1;0:2";
    for (auto edits = random() % 3; edits > 0; --edits) {
      text[random() % text.size()] = ":;-e.09 n"[random() % 9];
    }
    try {
      const machine::Property property{"smpi/lat-factor", text, 7};
      const double factor = Model::configured({}, "p.xml", {&property, 1}).latency.at(300);
      EXPECT_TRUE(factor > 0 && factor <= 1e15) << text;
    } catch (const Error& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("p.xml:7: smpi/lat-factor: "));
      ++refused;
    }
  }
  EXPECT_GT(refused, 500);
  EXPECT_LT(refused, 4500);
}

TEST(Model, ReadsOverheadsInSteps) {
  const Model model = model_with({{"smpi/os", "1420:2e-6:1e-9; 0:1us:0; 65536:-1:0;"},
                                  {"smpi/ois", "0:0:0:0:0"},
                                  {"smpi/or", "100:3e-6:0"}});
  EXPECT_DOUBLE_EQ(model.overheads.send.at(0), 1e-6);
  EXPECT_DOUBLE_EQ(model.overheads.send.at(1420), 1e-6);
  EXPECT_DOUBLE_EQ(model.overheads.send.at(2000), 4e-6);
  EXPECT_EQ(model.overheads.send.at(65537), 0);
  EXPECT_EQ(model.overheads.nonblocking_send.count, 0);
  EXPECT_DOUBLE_EQ(model.overheads.receive.at(1), 3e-6);
}

TEST(Model, AppliesWhatHasACounterpartAndListsTheRest) {
  const Model model = model_with({{"smpi/send_is_detached_thresh", "327680"},
                                  {"smpi/simulate-computation", " No "},
                                  {"smpi/display-timing", "yes"},
                                  {"smpi/iprobe", "1e-6"},
                                  {"smpi/iprobe", "2e-6"},
                                  {"smpi/reduce_scatter", "mpich"}});
  EXPECT_EQ(model.eager_limit, 327679);
  EXPECT_EQ(model.measures_computation, false);
  ASSERT_EQ(model.left_out.size(), 2);
  EXPECT_NE(model.left_out[0].find("smpi/iprobe"), std::string::npos);
  EXPECT_NE(model.left_out[1].find("smpi/reduce_scatter"), std::string::npos);
}

TEST(Model, RefusesUnknownAndAbsurdSettings) {
  EXPECT_REFUSED(model_with({{"smpi/oss", "1", 3}}), arg,
                 "p.xml:3: smpi/oss: the simulator has no such");
  EXPECT_REFUSED(model_with({{"smpi/os", "1e-6", 3}}), arg,
                 "is not BYTES:SECONDS:SECONDS_PER_BYTE");
  EXPECT_REFUSED(model_with({{"smpi/or", "0:1e300:0", 3}}), arg, "out of range");
  EXPECT_REFUSED(model_with({{"smpi/lat-factor", "1e14", 3}}), arg, "a factor must be from");
  EXPECT_REFUSED(model_with({{"network/TCP-gamma", "1e-300", 3}}), arg, "at least 1 byte");
  EXPECT_REFUSED(model_with({{"smpi/host-speed", "1e300f", 3}}), arg, "out of range");
}

}  // namespace
}  // namespace tutti::sim
