#include "sim/network/calibration.hpp"

#include <gtest/gtest.h>

#include <numeric>

namespace tutti::sim {
namespace {

/// A shorthand's link moves this many bytes in its latency.
constexpr Count hop = 10'000;

collective::CostModel costs_of(const machine::Machine& machine) {
  std::vector<machine::HostId> hosts(machine.host_count());
  std::iota(hosts.begin(), hosts.end(), 0);
  return calibrate(machine, Model::named("lv08"), hosts);
}

TEST(Calibration, FindsThatFarHostsOfATorusShareLinks) {
  const auto costs = costs_of(*machine::build(machine::Shape::parse("torus:8x8"), {}));
  EXPECT_EQ(costs.swap[0].latency, hop);
  EXPECT_EQ(costs.swap[0].load_percent, 100);
  EXPECT_EQ(costs.swap[2].latency, 4 * hop);
  EXPECT_EQ(costs.shift[2].load_percent, 400);
  EXPECT_EQ(costs.star.longest_latency, 8 * hop);
  EXPECT_EQ(costs.inside_host.latency, hop / 5);
  EXPECT_EQ(costs.sharing, collective::CostModel::Sharing::none);
  EXPECT_EQ(costs.band_count, 1);
  EXPECT_EQ(costs.bands[0].latency_percent, 1301);
}

TEST(Calibration, FindsThatAFatTreeHasRoomForEveryShift) {
  const auto costs = costs_of(*machine::build(machine::Shape::parse("fattree:4x4"), {}));
  EXPECT_EQ(costs.swap[1].latency, 2 * hop);
  EXPECT_EQ(costs.swap[2].latency, 4 * hop);
  EXPECT_EQ(costs.any_shift.load_percent, 100);
  EXPECT_EQ(costs.fan[3].load_percent, 400);
}

TEST(Calibration, LeavesOutMissingRoutes) {
  const auto machine = machine::read_platform("apart.xml", R"(<platform version="4.1">
      <zone id="z" routing="Full"><host id="a" speed="1Gf"/><host id="b" speed="1Gf"/></zone>
    </platform>)");
  EXPECT_EQ(costs_of(*machine).next.latency, 0);
}

}  // namespace
}  // namespace tutti::sim
