#include "cli/calibrate/fit.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/network/model.hpp"

namespace tutti::cli {
namespace {

/// The time of a message, envelope included, is `latency + bytes * seconds_per_byte`.
struct Line {
  double latency;
  double seconds_per_byte;
};

// Neither term can be negative, so where noise or a change of protocol would have it so, the line
// goes through the larger message only.
Line line_through(Measurements::Message smaller, Measurements::Message larger, Count envelope) {
  constexpr double least_part = 1e-3;
  const auto bytes = static_cast<double>(larger.bytes + envelope);
  const double slope =
      (larger.seconds - smaller.seconds) / static_cast<double>(larger.bytes - smaller.bytes);
  const double part = std::clamp(slope * bytes / larger.seconds, least_part, 1 - least_part);
  return {larger.seconds * (1 - part), larger.seconds * part / bytes};
}

std::string as_name(std::string name) {
  std::ranges::replace_if(
      name,
      [](unsigned char letter) {
        return std::isalnum(letter) == 0 && letter != '-' && letter != '.';
      },
      '_');
  return name.empty() ? "localhost" : name;
}

}  // namespace

std::string platform_for(const Measurements& measurements) {
  const std::vector<Measurements::Message>& messages = measurements.messages;
  const Count envelope = sim::Model().envelope_bytes;
  const double latency = messages.front().seconds;
  const double bandwidth = static_cast<double>(messages.back().bytes) / messages.back().seconds;
  std::string latency_factors;
  std::string bandwidth_factors;
  for (std::size_t index = 0; index + 1 < messages.size(); ++index) {
    const Line line = line_through(messages[index], messages[index + 1], envelope);
    const std::string step =
        index == 0 ? "0" : fmt::format(";{}", messages[index].bytes + envelope);
    latency_factors += fmt::format("{}:{:.5g}", step, line.latency / latency);
    bandwidth_factors += fmt::format("{}:{:.5g}", step, 1 / line.seconds_per_byte / bandwidth);
  }
  return fmt::format(R"(<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- Measured by `tutti calibrate`. The factors scale the link's figures by message size. -->
<platform version="4.1">
  <config>
    <prop id="network/model" value="SMPI"/>
    <prop id="network/crosstraffic" value="0"/>
    <prop id="network/TCP-gamma" value="0"/>
    <prop id="smpi/host-speed" value="{speed:.3f}Gf"/>
    <prop id="smpi/lat-factor" value="{latency_factors}"/>
    <prop id="smpi/bw-factor" value="{bandwidth_factors}"/>
  </config>
  <zone id="calibrated machine" routing="Full">
    <host id="{host}" speed="{speed:.3f}Gf" core="{cores}"/>
    <link id="shared memory" bandwidth="{bandwidth:.5g}GBps" latency="{latency:.5g}us" sharing_policy="FATPIPE"/>
    <route src="{host}" dst="{host}" symmetrical="NO"><link_ctn id="shared memory"/></route>
  </zone>
</platform>
)",
                     fmt::arg("host", as_name(measurements.host_name)),
                     fmt::arg("cores", measurements.cores),
                     fmt::arg("speed", std::max(measurements.flops_per_second / 1e9, 1e-3)),
                     fmt::arg("bandwidth", bandwidth / 1e9), fmt::arg("latency", latency * 1e6),
                     fmt::arg("latency_factors", latency_factors),
                     fmt::arg("bandwidth_factors", bandwidth_factors));
}

}  // namespace tutti::cli
