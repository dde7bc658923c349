#include "cli/sweep/options.hpp"

#include <unistd.h>

#include <algorithm>

#include "cli/flags/sim_flags.hpp"
#include "cli/sweep/placeholders.hpp"
#include "machine/limits.hpp"
#include "os/cpus.hpp"

namespace tutti::sweep {
namespace {

using cli::Flag;

constexpr const char* sweep_usage =
    "Simulates a program over rank counts, platforms and parameters, and plots the times.\n"
    "A flag of `tutti sim` takes a list, as in 1us,5us, or a range that doubles, as in 8..512.\n"
    "Usage: tutti sweep -n COUNTS --platform MACHINES [FLAGS] PROGRAM [ARGUMENTS]\n"
    "  or:  tutti sweep --platform MACHINES [FLAGS] --replay TRACE...";

constexpr std::array sweep_flags{
    Flag{"Study", "-n,--np", "COUNTS", "Ranks, as in 8,64,512 or 8..512, 8..512x4 or 10..50+10"},
    Flag{"Study", "--platform", "MACHINES",
         "Files, shorthands such as torus:8x8x8, or families that grow with the ranks: flat, mesh, "
         "torus, fattree, dragonfly"},
    Flag{"Study", "-p,--param", "NAME=VALUES",
         "Stands for {NAME} in the arguments; {n} is the ranks, and {100*sqrt(n)} a formula"},
    Flag{"Study", "--replay", "", "The words after the flags are traces, for `tutti replay`"},
    Flag{"Study", "-r,--repeats", "COUNT",
         "Runs of each point (default: 3, or 1 if they would be the same)"},
    Flag{"Study", "--scaling", "KIND", "strong (default), or weak if the problem grows with n"},
    Flag{"Study", "-o,--output", "FOLDER", "For the results and the runs (default: sweep)"},
    Flag{"Study", "-j,--jobs", "COUNT", "Runs at once, on cores of their own (default: 1)"},
    Flag{"Study", "--fresh", "", "Does the finished runs again too"},
    Flag{"Study", "--dry-run", "", "Prints the commands, and runs nothing"},
};

constexpr std::array without_use{
    cli::Synonym{"summary", "", "each run's is kept in the folder of --output"},
    cli::Synonym{"explore", "", "say --compute off --repeats COUNT to try several seeds"}};

bool is_own(std::string_view name) {
  return name == "--summary" || name == "--explore" ||
         std::ranges::any_of(sweep_flags, [&](const Flag& own) {
           return std::string_view(own.names).ends_with(name);
         });
}

std::vector<Flag> all_flags() {
  std::vector<Flag> flags(sweep_flags.begin(), sweep_flags.end());
  std::ranges::copy_if(cli::sim_flag_table(), std::back_inserter(flags),
                       [](const Flag& flag) { return !is_own(flag.names); });
  return flags;
}

Words& values_of(Variable::Kind kind, const std::string& name, Options& options) {
  const auto found = std::ranges::find(options.variables, name, &Variable::name);
  if (found == options.variables.end()) {
    return options.variables.emplace_back(Variable{kind, name}).values;
  }
  if (found->kind != kind) refuse("--param {0} has the name of the flag --{0}; rename it", name);
  return found->values;
}

void read_parameter(std::string_view text, Options& options) {
  std::string_view list = text;
  const std::string name(take_field(list, '='));
  if (!is_name(name) || list.empty()) {
    refuse("--param is \"{}\", but must be a name and its values, as in size=1000,2000", text);
  }
  if (name == "n") refuse("--param cannot be called n, which stands for the number of ranks");
  add_values("--param " + name, list, values_of(Variable::Kind::parameter, name, options));
}

void read_sim_flag(const Words& flag, Options& options) {
  if (flag.size() != 2) {
    if (flag.size() > 1 || std::ranges::count(options.switches, flag[0]) == 0) {
      options.switches.insert(options.switches.end(), flag.begin(), flag.end());
    }
    return;
  }
  Words& values = values_of(Variable::Kind::flag, flag[0].substr(2), options);
  const bool is_one_file =
      flag[1].find(',') != std::string::npos && access(flag[1].c_str(), F_OK) == 0;
  if (!is_one_file) return add_values(flag[0], flag[1], values);
  if (std::ranges::count(values, flag[1]) == 0) values.push_back(flag[1]);
}

std::vector<int> read_ranks(const Words& lists) {
  Words counts;
  for (const std::string& list : lists) add_values("-n", list, counts);
  std::set<int> ranks;
  for (const std::string& count : counts) {
    ranks.insert(number_between<int>("-n", count, 1, machine::most_hosts));
  }
  return {ranks.begin(), ranks.end()};
}

void read_own_flags(const cli::FlagParser& parser, Options& options) {
  options.replays = parser.given("--replay");
  options.ranks = read_ranks(parser.values("--np"));
  if (options.replays && !options.ranks.empty()) {
    refuse("a trace has its own number of ranks; leave out -n, and name a trace for each count");
  }
  if (!options.replays && options.ranks.empty()) {
    refuse("-n is missing; give the rank counts, as in 8,64,512 or 8..512");
  }
  options.repeats = parser.number<int>("--repeats", 1, most_runs);
  if (const std::optional<std::string> kind = parser.text("--scaling")) {
    if (kind != "strong" && kind != "weak") {
      refuse("--scaling is \"{}\", but must be strong or weak", *kind);
    }
    options.scaling = kind == "weak" ? Scaling::weak : Scaling::strong;
  }
  options.folder = parser.text("--output").value_or("sweep");
  while (options.folder.size() > 1 && options.folder.ends_with('/')) options.folder.pop_back();
  if (parser.given("--jobs")) options.jobs = *parser.number("--jobs", 1, os::count_usable_cores());
  options.starts_afresh = parser.given("--fresh");
  options.is_dry_run = parser.given("--dry-run");
}

}  // namespace

std::optional<Options> parse_options(Arguments arguments) {
  cli::FlagParser parser("tutti sweep", sweep_usage, all_flags(), without_use);
  parser.add_job_flags();
  if (!parser.take_flags(arguments)) return std::nullopt;
  if (arguments.empty() && parser.given("--replay")) refuse("a trace to replay is missing");
  if (arguments.empty()) parser.refuse_missing_program();
  if (!parser.given("--platform")) {
    refuse("--platform is missing; give files, shorthands, or families such as torus,fattree");
  }
  Options options{.variables = {{Variable::Kind::flag, "platform"}},
                  .command = {arguments.begin(), arguments.end()}};
  read_own_flags(parser, options);
  for (const Words& flag : parser.taken()) {
    if (flag[0] == "--param") read_parameter(flag[1], options);
    if (flag[0] == "--platform" || !is_own(flag[0])) read_sim_flag(flag, options);
  }
  return options;
}

}  // namespace tutti::sweep
