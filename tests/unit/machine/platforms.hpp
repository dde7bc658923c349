#pragma once

#include <fmt/core.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "machine/machine.hpp"

namespace tutti::machine {

/// The contents start on line 1 of the file p.xml.
inline std::unique_ptr<Machine> platform(std::string_view contents) {
  return read_platform("p.xml", fmt::format("<platform version='4.1'>{}</platform>", contents));
}

/// Hosts n0, n1, ... with links of 1 GB/s and 2 us.
inline std::string cluster(int hosts, std::string_view attributes = "") {
  return fmt::format(
      "<cluster id='c' prefix='n' suffix='' radical='0-{}' speed='1Gf' bw='1GBps' lat='2us' {}/>",
      hosts - 1, attributes);
}

inline std::vector<LinkId> links_between(const Machine& machine, HostId from, HostId to) {
  std::vector<LinkId> links;
  machine.route(from, to, links);
  return links;
}

/// The names of a route's links.
inline std::string path(const Machine& machine, HostId from, HostId to) {
  std::string names;
  for (const LinkId link : links_between(machine, from, to)) {
    names += (names.empty() ? "" : ", ") + machine.link_name(link);
  }
  return names;
}

/// Every kind of zone. The hosts are t0 to t3, f1, f2, a, b, rack1, rack2, solo and edge.
inline constexpr std::string_view campus = R"(<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <config><prop id="network/model" value="CM02"/></config>
  <zone id="campus" routing="Floyd">
    <!-- Two clusters in a hall. -->
    <AS id="hall" routing="Full">
      <cluster id="ring" prefix="t" suffix="" radical="0-3" speed="1Gf" bw="1GBps" lat="1us"
               topology="TORUS" topo_parameters="4"/>
      <cluster id="farm" prefix="f" suffix="" radical="1,2" speed="2Gf" core="8" bw="1GBps"
               lat="1us" bb_bw="4GBps" bb_lat="2us" router_id="door"/>
      <link id="aisle" bandwidth="1GBps" latency="1us" sharing_policy="SPLITDUPLEX"/>
      <ASroute src="ring" dst="farm" gw_src="t0" gw_dst="door">
        <link_ctn id="aisle" direction="UP"/>
      </ASroute>
    </AS>
    <zone id="lab" routing="DijkstraCache">
      <prop id="floor" value="2"/>
      <host id="a" speed="1Gf, 3Gf, 0f" pstate="1" core="2"><disk read_bw="1" write_bw="1"/></host>
      <host id="b" speed="1Gf"/>
      <router id="hub"/>
      <link id="la" bandwidth="1Gbps"/>
      <link id="lb" bandwidth="1Gbps" sharing_policy="FATPIPE"/>
      <route src="a" dst="hub"><link_ctn id="la"/></route>
      <route src="b" dst="hub"><link_ctn id="lb"/></route>
    </zone>
    <zone id="cellar" routing="Cluster">
      <cabinet id="rack" prefix="rack" suffix="" radical="1-2" speed="1Gf" bw="1GBps" lat="1us"/>
      <host id="solo" speed="1Gf"/>
      <host_link id="solo" up="wire" down="wire"/>
      <link id="wire" bandwidth="1GBps"/>
      <backbone id="bus" bandwidth="2GBps" latency="1us"/>
      <router id="stairs"/>
    </zone>
    <zone id="outside" routing="None"><host id="edge" speed="1Gf"/></zone>
    <link id="east" bandwidth="1GBps"/>
    <link id="west" bandwidth="1GBps"/>
    <link id="wan" bandwidth="1MBps" latency="10ms"/>
    <link id="tunnel" bandwidth="1MBps"/>
    <zoneRoute src="hall" dst="lab" gw_src="door" gw_dst="hub"><link_ctn id="east"/></zoneRoute>
    <zoneRoute src="lab" dst="cellar" gw_src="b" gw_dst="stairs"><link_ctn id="west"/></zoneRoute>
    <zoneRoute src="lab" dst="outside" gw_src="hub" gw_dst="edge" symmetrical="NO">
      <link_ctn id="wan"/>
    </zoneRoute>
    <bypassZoneRoute src="ring" dst="cellar" gw_src="t1" gw_dst="stairs">
      <link_ctn id="tunnel"/>
    </bypassZoneRoute>
  </zone>
</platform>
)";

}  // namespace tutti::machine
