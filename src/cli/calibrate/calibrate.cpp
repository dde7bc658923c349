#include "cli/calibrate/calibrate.hpp"

#include <cstdio>
#include <cstdlib>

#include "cli/calibrate/fit.hpp"
#include "cli/probe.hpp"
#include "cli/user_files.hpp"
#include "host/bootstrap/cpus.hpp"
#include "host/bootstrap/system.hpp"

namespace tutti::cli {
namespace {

constexpr std::string_view calibrate_usage =
    R"(Measures this machine, and writes a platform for `tutti sim`.
Usage: tutti calibrate [--output FILE]

  -o,--output FILE  Where to write it (default: standard output)

It takes a few seconds, in which nothing else should run.
)";

Measurements measure() {
  const std::string text = run_probe("calibration-probe", {});
  std::string_view rest = text;
  Measurements measurements{host::host_name(), host::count_usable_cores()};
  measurements.flops_per_second =
      std::strtod(std::string(host::take_field(rest, '\n')).c_str(), nullptr);
  for (Measurements::Message message;
       std::sscanf(std::string(host::take_field(rest, '\n')).c_str(), "%ld %lf", &message.bytes,
                   &message.seconds) == 2;) {
    measurements.messages.push_back(message);
  }
  if (measurements.messages.size() < 2) throw CommandError(1, "the measurements are incomplete");
  return measurements;
}

}  // namespace

void calibrate(Arguments arguments) {
  const std::string flag = arguments.empty() ? "" : arguments.front();
  if (flag == "-h" || flag == "--help") return print(calibrate_usage);
  if (arguments.empty()) return print(platform_for(measure()));
  const bool is_joined = flag.starts_with("--output=") && arguments.size() == 1;
  if (!is_joined && ((flag != "-o" && flag != "--output") || arguments.size() != 2)) {
    refuse("`tutti calibrate` takes only --output FILE");
  }
  const std::string path = is_joined ? flag.substr(flag.find('=') + 1) : arguments.back();
  const OutputFile file(path);
  file.replace_with(platform_for(measure()));
}

}  // namespace tutti::cli
