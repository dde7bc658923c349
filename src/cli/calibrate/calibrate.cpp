#include "cli/calibrate/calibrate.hpp"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/error.hpp"
#include "cli/calibrate/platform_file.hpp"
#include "cli/flags/parser.hpp"
#include "machine/limits.hpp"
#include "os/environment.hpp"
#include "os/process.hpp"
#include "os/system.hpp"
#include "profile/result_file.hpp"

namespace tutti::calibration {
namespace {

using cli::Flag;
using cli::Words;

constexpr const char* calibrate_usage =
    "Measures this machine or a cluster, and writes a platform for `tutti sim`.\n"
    "It takes a few seconds, and refuses if other work disturbs it.\n"
    "Usage: tutti calibrate [--output FILE] [--host A,B] [FLAGS]";

constexpr const char* own_group = "Flags";
constexpr const char* run_group = "As for `tutti run`";
constexpr std::array calibrate_flags{
    Flag{own_group, "-o,--output", "FILE", "Where to write it (default: standard output)"},
    Flag{own_group, "--attempts", "COUNT", "The most times to measure each path (default: 8)"},
    Flag{own_group, "--between-hosts", "", "Measure between the hosts of the batch job"},
    Flag{own_group, "--nodes", "COUNT", "The hosts in the platform of a cluster (default: 1024)"},
    Flag{own_group, "--one-per-node", "",
         "Fit a cluster for one rank on each host, with the processor's costs of the network"},
    Flag{run_group, "-H,--host,--hosts", "HOST,...", "Measure on the first, and to the second"},
    Flag{run_group, "-f,--hostfile,--machinefile", "FILE", "The same, with a host on each line"},
    Flag{run_group, "--launcher", "NAME", "ssh, rsh, slurm, pbs, lsf, sge or fork"},
    Flag{run_group, "--remote-shell,--launcher-exec", "COMMAND", "Runs a command on a host"},
    Flag{run_group, "--launcher-exec-args", "WORDS", "Further arguments for it"},
    Flag{run_group, "--login-timeout", "SECONDS", "How long a login may take"},
    Flag{run_group, "--bind-to", "OBJECT", "Bind the ranks as the real runs will"},
    Flag{run_group, "--cpu-set,--cpu-list", "CORES", "Use only these, as in 0,8"},
    Flag{run_group, "-x", "NAME[=VALUE]", "Set a variable"},
};

constexpr int default_attempts = 8;
constexpr int default_nodes = 1024;
/// So many attempts in a row with no usable pass, and the machine is taken to stay busy.
constexpr int most_fruitless = 3;
constexpr std::chrono::seconds pause_for_others{1};

/// The flags that go on to `tutti run`.
Words run_flags_of(const cli::FlagParser& parser) {
  Words flags;
  for (const Words& flag : parser.taken()) {
    if (flag[0] == "--report" || flag[0].starts_with("--trace") || flag[0] == "--record") {
      refuse("{} would slow the messages that are timed; leave it out", flag[0]);
    }
    const bool is_own = std::ranges::any_of(calibrate_flags, [&](const Flag& own) {
      return own.group == own_group && std::string_view(own.names).ends_with(flag[0]);
    });
    if (!is_own) flags.insert(flags.end(), flag.begin(), flag.end());
  }
  return flags;
}

/// Returns what `tutti run` prints for the probe with these flags.
std::string launch_probe(const Words& flags, const Words& layout) {
  const std::string prefix = os::installation_prefix();
  Words command{prefix + "/bin/tutti", "run", "--stdin", "none"};
  command.insert(command.end(), flags.begin(), flags.end());
  command.insert(command.end(), layout.begin(), layout.end());
  command.push_back(prefix + "/lib/tutti/calibration-probe");
  auto [text, wait_status] = os::capture_output([&](int output) {
    return os::start_process(
        {command[0], command, os::Environment::inherited().assignments(), {}, {-1, output, -1}},
        "the measurements");
  });
  if (wait_status == 0) return std::move(text);
  throw CommandError(os::exit_status_of(wait_status) == status_usage ? status_usage : 1,
                     "the measurements failed, so nothing is written");
}

bool names_several_hosts(const Words& flags) {
  const std::string layout = launch_probe(flags, {"--per-node", "1", "--dry-run"});
  return layout.find("\nhost ") != std::string::npos;
}

/// Measures until enough passes agree.
Path measure_path(const Words& flags, int per_host, int attempts, Measurements& measurements) {
  const std::string_view where = per_host == 2 ? "inside a host" : "between hosts";
  Readings readings;
  Verdict verdict;
  for (int attempt = 1, fruitless = 0;; ++attempt) {
    readings.add(launch_probe(flags, {"-n", "2", "--per-node", std::to_string(per_host)}));
    const int usable_before = verdict.usable_passes;
    verdict = screen(readings.passes);
    if (verdict.path) break;
    fruitless = verdict.usable_passes > usable_before ? 0 : fruitless + 1;
    if (attempt == attempts || fruitless == most_fruitless) {
      throw CommandError(1,
                         fmt::format("cannot calibrate {}: {}. Nothing is written; try again when "
                                     "nothing else runs",
                                     where, verdict.objection));
    }
    if (!verdict.is_disturbed) continue;
    complain(fmt::format("measuring {} again, as {}", where, verdict.objection));
    std::this_thread::sleep_for(pause_for_others);
  }
  measurements.host_name = readings.host_name;
  measurements.cores = readings.cores;
  return *verdict.path;
}

Measurements measure(const cli::FlagParser& parser) {
  const int attempts = parser.number("--attempts", 2, 1000).value_or(default_attempts);
  Words flags = run_flags_of(parser);
  const bool is_here =
      !parser.given("--host") && !parser.given("--hostfile") && !parser.given("--between-hosts");
  if (is_here) flags.insert(flags.end(), {"--host", "localhost"});
  const bool is_cluster = !is_here && names_several_hosts(flags);
  for (const char* flag : {"--between-hosts", "--nodes", "--one-per-node"}) {
    if (is_cluster || !parser.given(flag)) continue;
    refuse("{} needs two hosts, from --host, --hostfile or, with --between-hosts, a batch job",
           flag);
  }
  if (is_here && os::count_usable_cores() < 2) {
    throw CommandError(1,
                       "cannot calibrate: the two ranks need a core each, and this process may "
                       "use only one");
  }
  Measurements measurements{.favours_network = parser.given("--one-per-node")};
  if (is_cluster) measurements.network = measure_path(flags, 1, attempts, measurements);
  if (!is_cluster || measurements.cores > 1) {
    measurements.memory = measure_path(flags, 2, attempts, measurements);
  }
  return measurements;
}

/// It is left as it is, or absent, unless the calibration succeeds.
std::optional<profile::ResultFile> open_output(const std::optional<std::string>& path) {
  try {
    return path ? std::optional(profile::ResultFile(*path)) : std::nullopt;
  } catch (const Error& error) {
    refuse("{}", error.what());
  }
}

}  // namespace
}  // namespace tutti::calibration

void tutti::cli::calibrate(Arguments arguments) {
  using namespace calibration;
  FlagParser parser("tutti calibrate", calibrate_usage, calibrate_flags);
  parser.add_job_flags();
  if (!parser.parse(arguments)) return;
  const int nodes = parser.number<int>("--nodes", 2, machine::most_hosts).value_or(default_nodes);
  const std::optional<profile::ResultFile> file = open_output(parser.text("--output"));
  const Measurements measurements = measure(parser);
  const Fit fitted = fit(measurements);
  const std::string platform = platform_for(measurements, fitted, nodes);
  if (file) {
    file->write([&](profile::Sink& sink) { sink.put(platform); });
  } else {
    print(platform);
  }
  os::write_all(STDERR_FILENO, diagnostic(fmt::format(
                                   "calibrated {} host{} of {} cores", fitted.network ? nodes : 1,
                                   fitted.network ? "s" : "", measurements.cores)) +
                                   describe(measurements, fitted));
}
