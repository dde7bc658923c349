#include "sim/driver/machine_options.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "machine/units.hpp"
#include "os/command.hpp"
#include "os/user_files.hpp"
#include "sim/network/presets.hpp"

namespace tutti::sim {
namespace {

double parse_flag(std::string_view flag, const std::optional<std::string>& text,
                  double (*parse)(std::string_view), double otherwise) {
  try {
    return text ? parse(*text) : otherwise;
  } catch (const Error& error) {
    refuse("{}: {}", flag, error.what());
  }
}

std::unique_ptr<machine::Machine> read_machine(const MachineOptions& options) {
  const std::string& name = options.platform;
  if (options.bandwidth || options.latency || options.speed) {
    refuse("--bandwidth, --latency and --speed are for shorthands; {} has its own figures", name);
  }
  if (options.network || options.cores) {
    refuse("--network and --cores are for shorthands; {} has its own figures", name);
  }
  const std::string folder = name.substr(0, name.rfind('/') + 1);
  return machine::read_platform(name, *options.platform_text, [&](const std::string& file) {
    try {
      return os::read_input_text(file.starts_with('/') ? file : folder + file);
    } catch (const CommandError& error) {
      fail(ErrorClass::arg, "{}", error.what());
    }
  });
}

}  // namespace

void read_platform_file(MachineOptions& options) {
  const std::string& name = options.platform;
  const bool is_mistyped =
      (name.find(':') != std::string::npos || name.find_first_of("./") == std::string::npos) &&
      access(name.c_str(), F_OK) != 0;
  if (!machine::Shape::is_shorthand(name) && !is_mistyped)
    options.platform_text = os::read_input_file(name);
}

std::unique_ptr<machine::Machine> make_machine(const MachineOptions& options) {
  const std::string& name = options.platform;
  if (options.platform_text) return read_machine(options);
  machine::Parts parts;
  if (options.network) {
    parts.link = Preset::named(*options.network).link();
    // A host's memory is no slower than the card that it feeds.
    parts.loopback.bandwidth = std::max(parts.loopback.bandwidth, parts.link.bandwidth);
  }
  parts.host.cores = options.cores.value_or(1);
  parts.link.bandwidth =
      parse_flag("--bandwidth", options.bandwidth, machine::parse_bandwidth, parts.link.bandwidth);
  parts.link.latency =
      parse_flag("--latency", options.latency, machine::parse_latency, parts.link.latency);
  parts.host.speed = parse_flag("--speed", options.speed, machine::parse_speed, parts.host.speed);
  return machine::build(machine::Shape::parse(name), parts);
}

Model make_model(const MachineOptions& options, const machine::Machine& machine) {
  Model model = options.network
                    ? Preset::named(*options.network).model(options.model)
                    : Model::configured(options.model, options.platform, machine.configuration());
  model.reference_speed =
      parse_flag("--host-speed", options.host_speed, machine::parse_speed, model.reference_speed);
  if (options.file_bandwidth) {
    model.file_bandwidth =
        parse_flag("--file-bandwidth", options.file_bandwidth, machine::parse_bandwidth, 0);
  }
  model.left_out.insert(model.left_out.end(), machine.left_out().begin(), machine.left_out().end());
  return model;
}

}  // namespace tutti::sim
