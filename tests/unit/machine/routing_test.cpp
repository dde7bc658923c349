#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "unit/base/refusal.hpp"
#include "unit/machine/platforms.hpp"

namespace tutti::machine {
namespace {

std::unique_ptr<Machine> shorthand(std::string_view text) { return build(Shape::parse(text), {}); }

std::unique_ptr<Machine> wired(int hosts, std::string_view topology, std::string_view parameters,
                               std::string_view more = "") {
  return platform(cluster(
      hosts, fmt::format("topology='{}' topo_parameters='{}' {}", topology, parameters, more)));
}

TEST(Shorthand, TakesItsPartsAndNamesHostsInOrder) {
  const auto machine = build(Shape::parse("flat:12"), {{2e9, 4}, {5e9, 3e-6}, {7e9, 1e-7, false}});
  EXPECT_EQ(machine->host_count(), 12);
  EXPECT_EQ(machine->host(11).speed, 2e9);
  EXPECT_EQ(machine->host(11).cores, 4);
  EXPECT_EQ(machine->find_host("node-11"), 11);
  for (const char* name : {"node-12", "node-01", "node-", "node--1", "node-99999999999", ""}) {
    EXPECT_EQ(machine->find_host(name), std::nullopt) << name;
  }
  EXPECT_EQ(path(*machine, 1, 2), "node-1 -> switch, switch -> node-2");
  EXPECT_EQ(path(*machine, 3, 3), "node-3 loopback");
  const Link cable = machine->link(links_between(*machine, 1, 2)[1]);
  EXPECT_EQ(std::tuple(cable.bandwidth, cable.latency, cable.shared), std::tuple(5e9, 3e-6, true));
  const Link own = machine->link(links_between(*machine, 3, 3)[0]);
  EXPECT_EQ(std::tuple(own.bandwidth, own.latency, own.shared), std::tuple(7e9, 1e-7, false));
}

TEST(Shorthand, OnlyATorusWrapsAround) {
  EXPECT_EQ(path(*shorthand("torus:3x4"), 0, 11), "node-0 -> node-3, node-3 -> node-11");
  EXPECT_EQ(path(*shorthand("mesh:2x3"), 5, 0),
            "node-5 -> node-4, node-4 -> node-3, node-3 -> node-0");
}

/// Follows the links' names from one host to another, and checks that names and ids go together.
void expect_connected(const Machine& machine, HostId from, HostId to,
                      std::map<std::string, LinkId>& ids) {
  std::string at = machine.host_name(from);
  for (const LinkId link : links_between(machine, from, to)) {
    const std::string name = machine.link_name(link);
    ASSERT_TRUE(name.starts_with(at + " -> ")) << path(machine, from, to);
    ASSERT_EQ(ids.emplace(name, link).first->second, link) << name;
    at = name.substr(at.size() + 4);
  }
  EXPECT_EQ(at, machine.host_name(to));
}

TEST(Shorthand, EveryRouteIsAConnectedPath) {
  for (const char* text : {"flat:5", "mesh:3x1x4", "torus:2x5x4", "fattree:6", "fattree:2x3x4",
                           "dragonfly:3x2x3x2", "dragonfly:7x2x2x1"}) {
    SCOPED_TRACE(text);
    const auto machine = shorthand(text);
    EXPECT_EQ(machine->shape().shorthand(), text);
    std::map<std::string, LinkId> ids;
    for (HostId from = 0; from < machine->host_count(); ++from) {
      for (HostId to = 0; to < machine->host_count(); ++to) {
        if (from != to) expect_connected(*machine, from, to, ids);
      }
    }
  }
}

TEST(Shorthand, AFatTreeCarriesEveryShiftWithoutSharingALink) {
  const auto machine = shorthand("fattree:4x3x2");
  for (int shift = 1; shift < 24; ++shift) {
    std::set<LinkId> used;
    for (HostId from = 0; from < 24; ++from) {
      for (const LinkId link : links_between(*machine, from, (from + shift) % 24)) {
        EXPECT_TRUE(used.insert(link).second) << machine->link_name(link);
      }
    }
  }
}

TEST(Shorthand, TheLargestMachinesAreComputed) {
  for (const char* text : {"flat:16777216", "torus:256x256x256", "fattree:16x16x16x16x16x16",
                           "dragonfly:1x1x16777216x1", "dragonfly:16777216x1x1x1"}) {
    std::map<std::string, LinkId> ids;
    expect_connected(*shorthand(text), 16777215, 8388607, ids);
  }
}

TEST(FlatCluster, CrossesLimitersAndTheBackboneOnce) {
  const auto machine = platform(cluster(4, "bb_bw='3GBps' bb_lat='5us' limiter_link='2GBps'"));
  EXPECT_EQ(path(*machine, 0, 3), "n0 limiter, n0 -> switch, backbone, switch -> n3, n3 limiter");
  EXPECT_EQ(path(*machine, 2, 2), "n2 limiter, n2 -> switch, backbone, switch -> n2");
  const std::vector<LinkId> links = links_between(*machine, 0, 3);
  EXPECT_EQ(machine->link(links[0]).bandwidth, 2e9);
  EXPECT_EQ(machine->link(links[0]).latency, 0);
  EXPECT_EQ(machine->link(links[2]).bandwidth, 3e9);
  EXPECT_DOUBLE_EQ(machine->link(links[2]).latency, 5e-6);
}

TEST(FlatCluster, FollowsItsSharingPolicies) {
  const auto machine = platform(cluster(
      2, "sharing_policy='SHARED' bb_bw='1GBps' bb_sharing_policy='FATPIPE' limiter_link='0'"));
  EXPECT_EQ(path(*machine, 0, 0), "n0 <-> switch, backbone");
  EXPECT_EQ(links_between(*machine, 0, 1).front(), links_between(*machine, 1, 0).back());
  EXPECT_FALSE(machine->link(links_between(*machine, 0, 1)[1]).shared);
  const auto looped = platform(cluster(2, "loopback_bw='9GBps' loopback_lat='0'"));
  EXPECT_EQ(path(*looped, 1, 1), "n1 loopback");
  EXPECT_FALSE(looped->link(links_between(*looped, 1, 1)[0]).shared);
}

TEST(Torus, GoesAlongTheFirstCoordinateFirst) {
  const auto machine = wired(6, "TORUS", "3,2", "limiter_link='1GBps'");
  EXPECT_EQ(machine->shape().shorthand(), "torus:2x3");
  EXPECT_EQ(path(*machine, 0, 5), "n0 limiter, n0 -> n2, n2 limiter, n2 -> n5, n5 limiter");
}

TEST(Torus, BreaksTiesUpwardsExceptTowardsZero) {
  const auto machine = wired(4, "TORUS", "4");
  EXPECT_EQ(path(*machine, 0, 2), "n0 -> n1, n1 -> n2");
  EXPECT_EQ(path(*machine, 3, 1), "n3 -> n0, n0 -> n1");
  EXPECT_EQ(path(*machine, 2, 0), "n2 -> n1, n1 -> n0");
  EXPECT_EQ(path(*machine, 2, 2), "default loopback");
}

TEST(Torus, HasAShapeOfAtMostSixSides) {
  EXPECT_EQ(wired(128, "TORUS", "2,2,2,2,2,2,2")->shape().shorthand(), "flat:128");
  EXPECT_EQ(wired(128, "TORUS", "1,2,1,3,1,1,1")->shape().shorthand(), "torus:3x2");
}

TEST(FatTree, PicksSwitchesByDestinationAndLanesByBothHosts) {
  const auto machine = wired(12, "FAT_TREE", "2;4,3;1,2;1,2");
  EXPECT_EQ(machine->shape().shorthand(), "fattree:3x4");
  EXPECT_EQ(path(*machine, 0, 3), "n0 -> switch-1.0, switch-1.0 -> n3");
  EXPECT_EQ(path(*machine, 0, 7),
            "n0 -> switch-1.0, switch-1.0 -> switch-2.1 #2, switch-2.1 -> switch-1.1 #1, "
            "switch-1.1 -> n7");
  EXPECT_EQ(path(*machine, 1, 8),
            "n1 -> switch-1.0, switch-1.0 -> switch-2.0 #1, switch-2.0 -> switch-1.2 #2, "
            "switch-1.2 -> n8");
  EXPECT_EQ(path(*machine, 5, 5), "n5 -> switch-1.1, switch-1.1 -> n5");
}

TEST(FatTree, TakesTheNextPortOnTheWayDown) {
  const auto machine = wired(4, "FAT_TREE", "2;2,2;1,1;2,1");
  EXPECT_TRUE(path(*machine, 0, 2).ends_with("switch-1.1 -> n2 #2"));
  EXPECT_TRUE(path(*machine, 3, 1).ends_with("switch-1.0 -> n1 #1"));
}

TEST(Dragonfly, LeavesAGroupAtTheRouterNumberedLikeTheOther) {
  const auto machine = wired(36, "DRAGONFLY", "3,4;2,3;3,2;2");
  EXPECT_EQ(machine->shape().shorthand(), "dragonfly:3x2x3x2");
  EXPECT_EQ(path(*machine, 6, 33),
            "n6 -> router-0.1.0, router-0.1.0 -> router-0.1.2, router-0.1.2 -> router-0.0.2, "
            "router-0.0.2 -> router-2.0.0, router-2.0.0 -> router-2.0.1, "
            "router-2.0.1 -> router-2.1.1, router-2.1.1 -> n33");
  std::vector<double> widths;
  for (const LinkId link : links_between(*machine, 6, 33)) {
    widths.push_back(machine->link(link).bandwidth / 1e9);
  }
  EXPECT_EQ(widths, (std::vector<double>{1, 2, 3, 4, 2, 3, 1}));
}

TEST(Dragonfly, OnlyAFileResumesInTheFirstChassis) {
  EXPECT_EQ(path(*wired(4, "DRAGONFLY", "1,1;2,1;2,1;1"), 2, 3),
            "n2 -> router-0.1.0, router-0.1.0 -> router-0.1.1, router-0.0.1 -> router-0.1.1, "
            "router-0.1.1 -> n3");
  EXPECT_EQ(path(*shorthand("dragonfly:1x2x2x1"), 2, 3),
            "node-2 -> router-0.1.0, router-0.1.0 -> router-0.1.1, router-0.1.1 -> node-3");
}

class Campus : public testing::Test {
 protected:
  std::string between(std::string_view from, std::string_view to) const {
    return path(*machine_, machine_->find_host(from).value(), machine_->find_host(to).value());
  }

  std::unique_ptr<Machine> machine_ = read_platform("campus.xml", campus);
};

TEST_F(Campus, NumbersHostsInFileOrder) {
  std::string names;
  for (HostId host = 0; host < machine_->host_count(); ++host) {
    names += machine_->host_name(host) + " ";
    EXPECT_EQ(machine_->find_host(machine_->host_name(host)), host);
  }
  EXPECT_EQ(names, "t0 t1 t2 t3 f1 f2 a b rack1 rack2 solo edge ");
  EXPECT_EQ(machine_->find_host("door"), std::nullopt);
  EXPECT_EQ(machine_->host(5).cores, 8);
  EXPECT_EQ(machine_->host(6).speed, 3e9);
  EXPECT_EQ(machine_->shape().shorthand(), "zones(zones(torus:4,flat:2),flat:2,flat:3,flat:1)");
}

TEST_F(Campus, RoutesInsideZones) {
  EXPECT_EQ(between("a", "b"), "la, lb");
  EXPECT_EQ(between("a", "a"), "default loopback");
  EXPECT_EQ(between("edge", "edge"), "default loopback");
  EXPECT_EQ(between("rack1", "rack2"), "link_rack1_UP, bus, link_rack2_DOWN");
  EXPECT_EQ(between("solo", "solo"), "wire, bus");
}

TEST_F(Campus, RoutesThroughGateways) {
  EXPECT_EQ(between("t1", "f2"), "t1 -> t0, aisle_UP, farm/backbone, farm/switch -> f2");
  EXPECT_EQ(between("f2", "t0"), "f2 -> farm/switch, farm/backbone, aisle_DOWN");
  EXPECT_EQ(between("solo", "t3"), "wire, bus, west, lb, east, aisle_DOWN, t0 -> t3");
  EXPECT_EQ(between("a", "edge"), "la, wan");
  EXPECT_EQ(between("t2", "solo"), "t2 -> t1, tunnel, bus, wire");
}

TEST_F(Campus, AppendsARouteOrNothing) {
  std::vector<LinkId> links{-1};
  machine_->route(6, 7, links);
  EXPECT_EQ(links.size(), 3);
  EXPECT_REFUSED(machine_->route(11, 6, links), arg,
                 "campus.xml:5: zone \"campus\" has no route for a message from edge to a");
  EXPECT_EQ(links.size(), 3);
}

TEST(FullZone, UsesOnlyTheRoutesThatItIsGiven) {
  const auto machine = platform(R"(
    <zone id='z' routing='Full'>
      <host id='a' speed='1f'/> <host id='b' speed='1f'/> <host id='c' speed='1f'/>
      <link id='x' bandwidth='1Bps' sharing_policy='FULLDUPLEX'/> <link id='y' bandwidth='1Bps'/>
      <route src='a' dst='b'><link_ctn id='x' direction='DOWN'/><link_ctn id='y'/></route>
      <route src='b' dst='c'><link_ctn id='x_UP'/></route>
      <route src='c' dst='c'><link_ctn id='y'/></route>
      <bypassRoute src='b' dst='c'><link_ctn id='y'/></bypassRoute>
    </zone>)");
  EXPECT_EQ(path(*machine, 0, 1), "x_DOWN, y");
  EXPECT_EQ(path(*machine, 1, 0), "y, x_UP");
  EXPECT_EQ(path(*machine, 1, 2), "y");
  EXPECT_EQ(path(*machine, 2, 1), "x_UP");
  EXPECT_EQ(path(*machine, 2, 2), "y");
  EXPECT_REFUSED(path(*machine, 0, 2), arg,
                 "p.xml:2: zone \"z\" has no route for a message from a to c");
}

TEST(StarZone, PutsMembersWithoutLinksAtItsCentre) {
  const std::string_view zones = R"(
    <zone id='star' routing='Cluster'>
      <host id='a' speed='1f'/> <host id='b' speed='1f'/> <router id='r'/>
    </zone>
    <zone id='far' routing='None'><host id='c' speed='1f'/></zone>)";
  const auto joined = platform(fmt::format(
      "<zone id='z' routing='Full'>{}<link id='x' bandwidth='1Bps'/>"
      "<zoneRoute src='star' dst='far' gw_src='r' gw_dst='c'><link_ctn id='x'/></zoneRoute></zone>",
      zones));
  EXPECT_EQ(path(*joined, 0, 2), "x");
  EXPECT_REFUSED(path(*joined, 0, 1), arg, "p.xml:2: zone \"star\" has no route");
  const auto apart = platform(fmt::format("<zone id='z' routing='Cluster'>{}</zone>", zones));
  EXPECT_REFUSED(path(*apart, 0, 2), arg, "p.xml:1: zone \"z\" has no route");
}

TEST(NestedZones, KeepTheShapesOfTheirClusters) {
  const auto shape_with = [](int first_hosts, int second_hosts) {
    const auto machine = platform(fmt::format(
        "<zone id='z' routing='Full'><zone id='only' routing='Full'>{}</zone>"
        "<cluster id='d' prefix='m' radical='1-{}' speed='1f' bw='1Bps' lat='0'/></zone>",
        cluster(first_hosts), second_hosts));
    return machine->shape().shorthand();
  };
  EXPECT_EQ(shape_with(3, 3), "zones(2*flat:3)");
  EXPECT_EQ(shape_with(8, 2), "zones(flat:8,flat:2)");
  EXPECT_EQ(shape_with(1, 1), "flat:2");
}

using Edges = std::vector<std::pair<int, int>>;

/// Hosts 0, 1, ... and a link "A-B" for each edge.
std::unique_ptr<Machine> graph(std::string_view routing, int hosts, const Edges& edges) {
  std::string body;
  for (int host = 0; host < hosts; ++host) body += fmt::format("<host id='{}' speed='1f'/>", host);
  for (const auto& [from, to] : edges) {
    body += fmt::format(
        "<link id='{0}-{1}' bandwidth='1Bps'/>"
        "<route src='{0}' dst='{1}' symmetrical='NO'><link_ctn id='{0}-{1}'/></route>",
        from, to);
  }
  return platform(fmt::format("<zone id='z' routing='{}'>{}</zone>", routing, body));
}

TEST(GraphZone, BreaksTiesByDeclarationOrByMention) {
  const Edges square{{0, 2}, {2, 3}, {0, 1}, {1, 3}};
  EXPECT_EQ(path(*graph("Floyd", 5, square), 0, 3), "0-1, 1-3");
  EXPECT_EQ(path(*graph("Dijkstra", 5, square), 0, 3), "0-2, 2-3");
  EXPECT_REFUSED(path(*graph("Dijkstra", 5, square), 3, 0), arg, "no route");
  EXPECT_REFUSED(path(*graph("Floyd", 5, square), 0, 4), arg, "no route");
}

/// The textbook's algorithm: for each pair, the names of the links between them.
std::map<std::pair<int, int>, std::string> floyd_warshall(int hosts, const Edges& edges) {
  std::map<std::pair<int, int>, std::string> paths;
  for (const auto& [from, to] : edges) paths[{from, to}] = fmt::format("{}-{}", from, to);
  const auto length = [](const std::string& names) { return std::ranges::count(names, '-'); };
  for (int stop = 0; stop < hosts; ++stop) {
    for (int pair = 0; pair < hosts * hosts; ++pair) {
      const int from = pair / hosts;
      const int to = pair % hosts;
      if (from == to || !paths.contains({from, stop}) || !paths.contains({stop, to})) continue;
      const std::string detour = paths[{from, stop}] + ", " + paths[{stop, to}];
      std::string& best = paths[{from, to}];
      if (best.empty() || length(detour) < length(best)) best = detour;
    }
  }
  return paths;
}

TEST(GraphZone, FindsTheRoutesOfFloydsAlgorithm) {
  constexpr int hosts = 14;
  std::mt19937 random(1);
  for (int round = 0; round < 30; ++round) {
    Edges edges;
    for (int pair = 0; pair < hosts * hosts; ++pair) {
      const bool joined = pair / hosts != pair % hosts && random() % 6 == 0;
      if (joined) edges.emplace_back(pair / hosts, pair % hosts);
    }
    const auto machine = graph("Floyd", hosts, edges);
    for (const auto& [ends, names] : floyd_warshall(hosts, edges)) {
      ASSERT_EQ(path(*machine, ends.first, ends.second), names);
    }
  }
}

TEST(GraphZone, StaysRightWhenSourcesShareAPlaceInTheCache) {
  constexpr int hosts = 8192;  // The cache then holds 2,048 trees.
  Edges ring;
  for (int host = 0; host < hosts; ++host) ring.emplace_back(host, (host + 1) % hosts);
  const auto machine = graph("Floyd", hosts, ring);
  for (const HostId from : {1, 2049, 1}) {
    EXPECT_EQ(links_between(*machine, from, 0).size(), hosts - from);
  }
}

}  // namespace
}  // namespace tutti::machine
