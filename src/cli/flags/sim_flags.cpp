#include "cli/flags/sim_flags.hpp"

#include <algorithm>
#include <climits>

namespace tutti::cli {
namespace {

using sim::SimOptions;

constexpr std::array sim_flags{
    Flag{"Machine", "-n,--np", "COUNT", "Ranks (default: one for each slot)"},
    Flag{"Machine", "--platform", "MACHINE",
         "A file in SimGrid's XML, or flat:64, mesh:4x4, torus:8x8x8, fattree:8x16, "
         "dragonfly:4x2x8x4"},
    Flag{"Machine", "--network", "NAME",
         "The links and the model of a real network, for a shorthand"},
    Flag{"Machine", "--bandwidth", "RATE", "Of each link of a shorthand (default: 10GBps)"},
    Flag{"Machine", "--latency", "TIME", "Of each link of a shorthand (default: 1us)"},
    Flag{"Machine", "--speed", "RATE", "Of each core of a shorthand (default: 1Gf)"},
    Flag{"Machine", "--cores", "COUNT", "Of each host of a shorthand (default: one for each rank)"},
    Flag{"Machine", "--file-bandwidth", "RATE", "Of a file system that all hosts share"},
    Flag{"Machine", "--hostfile", "FILE", "The hosts to use, in order"},
    Flag{"Machine", "--per-node", "COUNT", "Ranks on each host (default: its cores)"},
    Flag{"Time", "--model", "NAME", "Of the network: smpi (default), lv08 or cm02"},
    Flag{"Time", "--compute", "MODE", "measured (default), or off for repeatable runs"},
    Flag{"Time", "--host-speed", "RATE", "What a core of this machine counts as (default: 1Gf)"},
    Flag{"Time", "--seed", "NUMBER", "Adds random delays to messages (default: 0, for none)"},
    Flag{"Time", "--jitter", "NUMBER", "Their median, in latencies of the message (default: 0.5)"},
    Flag{"Time", "--explore", "COUNT", "Tries so many seeds, and stops at the first failure"},
    Flag{"For the job", "--light", "",
         "Runs all ranks in one process: for small programs at large scale"},
    Flag{"For the job", "--summary", "FILE", "Writes the result as JSON"},
    Flag{"For the job", "--deputies", "MODE",
         "on (default), or off: ranks run small collectives themselves"},
};

void read_time_flags(const FlagParser& parser, SimOptions& options) {
  options.model = parser.text("--model");
  options.host_speed = parser.text("--host-speed");
  options.seed = parser.number<std::uint64_t>("--seed", 0, INT64_MAX);
  options.jitter = parser.number("--jitter", 0.0, 1e9);
  options.explore = parser.number("--explore", 1, INT_MAX);
  const std::string compute =
      parser.text("--compute").value_or(options.explore ? "off" : "measured");
  if (compute != "measured" && compute != "off") {
    refuse("--compute is \"{}\", but must be measured or off", compute);
  }
  options.measures_computation = compute == "measured";
  options.has_compute_flag = parser.given("--compute");
  if (options.explore && options.measures_computation) {
    refuse("--explore needs --compute off, as a run with measured times cannot be replayed");
  }
  if (options.jitter && !options.explore && options.seed.value_or(0) == 0) {
    refuse("--jitter has no effect without a --seed above 0, or --explore");
  }
}

}  // namespace

std::span<const Flag> sim_flag_table() { return sim_flags; }

std::optional<SimOptions> parse_sim_flags(Arguments arguments) {
  FlagParser parser("tutti sim",
                    "Runs an MPI program on a simulated machine.\n"
                    "Usage: tutti sim -n COUNT --platform MACHINE [FLAGS] PROGRAM [ARGUMENTS]",
                    sim_flags);
  parser.add_job_flags();
  if (!parser.take_flags(arguments)) return std::nullopt;
  if (arguments.empty()) parser.refuse_missing_program();
  if (std::ranges::count(arguments, ":") > 0) {
    refuse("`a : b` cannot be simulated; start a script that picks the program by $TUTTI_RANK");
  }
  if (!parser.text("--platform")) {
    refuse("--platform is missing; give a file, or a shorthand such as torus:8x8x8");
  }
  SimOptions options;
  for (const Words& flag : parser.taken()) {
    if (flag[0] == "--explore" || flag[0] == "--seed" || flag[0] == "--compute") continue;
    options.lasting_flags.push_back(flag[0] == "--np" ? "-n" : flag[0]);
    options.lasting_flags.insert(options.lasting_flags.end(), flag.begin() + 1, flag.end());
  }
  parser.read_job_flags(options.run);
  options.run.programs.push_back({.command = {arguments.begin(), arguments.end()}});
  options.ranks = parser.number("-n", 1, INT_MAX);
  options.per_node = parser.number("--per-node", 1, INT_MAX);
  options.platform = *parser.text("--platform");
  options.bandwidth = parser.text("--bandwidth");
  options.latency = parser.text("--latency");
  options.speed = parser.text("--speed");
  options.network = parser.text("--network");
  options.cores = parser.number("--cores", 1, 1 << 20);
  options.file_bandwidth = parser.text("--file-bandwidth");
  options.is_light = parser.given("--light");
  options.hostfile = parser.text("--hostfile");
  options.summary = parser.text("--summary");
  options.run.report.check();
  const std::string deputies = parser.text("--deputies").value_or("on");
  if (deputies != "on" && deputies != "off")
    refuse("--deputies is \"{}\", but must be on or off", deputies);
  options.has_proxies = deputies == "on";
  read_time_flags(parser, options);
  return options;
}

}  // namespace tutti::cli
