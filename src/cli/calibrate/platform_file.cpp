#include "cli/calibrate/platform_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/driver/report.hpp"
#include "sim/network/model.hpp"

namespace tutti::calibration {
namespace {

constexpr int platform_version = 2;

std::string as_name(std::string name) {
  std::ranges::replace_if(
      name,
      [](unsigned char letter) {
        return std::isalnum(letter) == 0 && letter != '-' && letter != '.';
      },
      '_');
  return name.empty() ? "localhost" : name;
}

std::string spell_residual(const Residual& residual) {
  return fmt::format("{:.1f}% in the median, and {:+.1f}% at worst ({} bytes)",
                     100 * residual.median, 100 * residual.worst, residual.worst_bytes);
}

std::string describe_path(std::string_view title, const Path& path, const FittedLink& link) {
  const Timing& empty = path.timings.front();
  const Timing& largest = path.timings.back();
  std::string text = fmt::format(
      "  {}: {} and {:.3g} GB/s, from {} passes that agree within {:.1f}%\n"
      "    an empty message takes {:.0f} ns to send and {:.0f} ns to receive\n"
      "    error of the fit for a ping-pong: {}\n"
      "    error of the fit for an exchange: {}\n",
      title, sim::format_seconds(empty.one_way),
      static_cast<double>(largest.bytes) / largest.one_way / 1e9, path.passes, 100 * path.spread,
      empty.send * 1e9, empty.receive * 1e9, spell_residual(link.ping_pong),
      spell_residual(link.exchange));
  if (path.other_passes == 0) return text;
  return text +
         fmt::format("    the speed changes: {} more of the passes took {:.2f} times as long\n",
                     path.other_passes, path.other_ratio);
}

std::string property(std::string_view name, std::string_view value) {
  return fmt::format("    <prop id=\"{}\" value=\"{}\"/>\n", name, value);
}

std::string overhead_property(std::string_view name, const sim::Overhead& overhead) {
  std::string steps;
  for (const sim::Overhead::Step& step : std::span(overhead.steps).first(overhead.count)) {
    steps += fmt::format("{}{}:{:.5g}:{:.5g}", steps.empty() ? "" : ";", step.above, step.seconds,
                         step.seconds_per_byte);
  }
  return steps.empty() ? "" : property(name, steps);
}

std::string factor_property(std::string_view name, const Fit& fitted, double Band::*factor) {
  const Count envelope = sim::Model().envelope_bytes;
  std::string steps;
  for (const Band& band : fitted.bands) {
    steps += steps.empty() ? "0" : fmt::format(";{}", band.above + envelope);
    steps += fmt::format(":{:.5g}", band.*factor);
  }
  return property(name, steps);
}

/// The second link stands for the cores, each of which copies both what it sends and what it gets.
std::string one_host(const Measurements& measurements, const FittedLink& link,
                     std::string_view speed) {
  return fmt::format(
      R"(  <zone id="calibrated machine" routing="Full">
    <host id="{host}" speed="{speed}" core="{cores}"/>
    <link id="shared memory" bandwidth="{bandwidth:.5g}GBps" latency="{latency:.5g}us" sharing_policy="FATPIPE"/>
    <link id="copying" bandwidth="{total:.5g}GBps" latency="0us" sharing_policy="SHARED"/>
    <route src="{host}" dst="{host}" symmetrical="NO">
      <link_ctn id="shared memory"/><link_ctn id="copying"/>
    </route>
  </zone>
)",
      fmt::arg("host", as_name(measurements.host_name)), fmt::arg("speed", speed),
      fmt::arg("cores", measurements.cores), fmt::arg("bandwidth", link.bandwidth / 1e9),
      fmt::arg("latency", link.latency * 1e6),
      fmt::arg("total", std::max(measurements.cores, 2) * link.bandwidth / link.slowdown / 1e9));
}

/// A route has two links, to the switch and from it.
std::string cluster(const Measurements& measurements, const Fit& fitted, std::string_view speed,
                    int hosts) {
  const FittedLink& network = *fitted.network;
  const FittedLink& memory = fitted.memory.value_or(network);
  return fmt::format(
      R"(  <cluster id="calibrated cluster" prefix="node-" suffix="" radical="0-{}" speed="{}" core="{}"
           bw="{:.5g}GBps" lat="{:.5g}us" limiter_link="{:.5g}GBps"
           loopback_bw="{:.5g}GBps" loopback_lat="{:.5g}us"/>
)",
      hosts - 1, speed, measurements.cores, network.bandwidth / 1e9, network.latency / 2 * 1e6,
      2 * network.bandwidth / network.slowdown / 1e9, memory.bandwidth / 1e9, memory.latency * 1e6);
}

}  // namespace

std::string describe(const Measurements& measurements, const Fit& fitted) {
  std::string text;
  if (fitted.memory) text += describe_path("inside a host", *measurements.memory, *fitted.memory);
  if (fitted.network)
    text += describe_path("between hosts", *measurements.network, *fitted.network);
  if (!fitted.memory || !fitted.network) return text;
  return text + (measurements.favours_network ? "  The fit is for one rank on each host.\n"
                                              : "  The processor's costs are those inside a host; "
                                                "the network's count as latency.\n");
}

std::string platform_for(const Measurements& measurements, const Fit& fitted, int hosts) {
  const Path& path = measurements.memory ? *measurements.memory : *measurements.network;
  const std::string speed = fmt::format("{:.3f}Gf", std::max(path.flops_per_second / 1e9, 1e-3));
  const std::string config =
      property("network/model", "SMPI") + property("network/crosstraffic", "0") +
      property("network/TCP-gamma", "0") + property("smpi/host-speed", speed) +
      factor_property("smpi/lat-factor", fitted, &Band::latency_factor) +
      factor_property("smpi/bw-factor", fitted, &Band::bandwidth_factor) +
      overhead_property("smpi/os", fitted.overheads.send) +
      overhead_property("smpi/ois", fitted.overheads.nonblocking_send) +
      overhead_property("smpi/or", fitted.overheads.receive);
  return fmt::format(R"(<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- Measured by `tutti calibrate`, method {}. The factors scale the links' figures by message size.
{}-->
<platform version="4.1">
  <config>
{}  </config>
{}</platform>
)",
                     platform_version, describe(measurements, fitted), config,
                     fitted.network ? cluster(measurements, fitted, speed, hosts)
                                    : one_host(measurements, *fitted.memory, speed));
}

}  // namespace tutti::calibration
