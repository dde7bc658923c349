#include "cli/sim/options.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <charconv>
#include <utility>

namespace tutti::cli {
namespace {

struct Flag {
  const char* group;
  const char* names;
  const char* value_name;
  const char* description;
};

constexpr std::array flags{
    Flag{"Machine", "-n,--np", "COUNT", "Ranks (default: one for each slot)"},
    Flag{"Machine", "--platform", "MACHINE",
         "A file in SimGrid's XML, or flat:64, mesh:4x4, torus:8x8x8, fattree:8x16, "
         "dragonfly:4x2x8x4"},
    Flag{"Machine", "--bandwidth", "RATE", "Of each link of a shorthand (default: 10GBps)"},
    Flag{"Machine", "--latency", "TIME", "Of each link of a shorthand (default: 1us)"},
    Flag{"Machine", "--speed", "RATE", "Of each core of a shorthand (default: 1Gf)"},
    Flag{"Machine", "--hostfile", "FILE", "The hosts to use, in order"},
    Flag{"Machine", "--per-node", "COUNT", "Ranks on each host (default: its cores)"},
    Flag{"Time", "--model", "NAME", "Of the network: smpi (default), lv08 or cm02"},
    Flag{"Time", "--compute", "MODE", "measured (default), or off for repeatable runs"},
    Flag{"Time", "--host-speed", "RATE", "What a core of this machine counts as (default: 1Gf)"},
    Flag{"Time", "--seed", "NUMBER", "Adds random delays to messages (default: 0, for none)"},
    Flag{"Time", "--jitter", "NUMBER", "Their median, in latencies of the message (default: 0.5)"},
    Flag{"Time", "--explore", "COUNT", "Tries so many seeds, and stops at the first failure"},
    Flag{"Job", "--summary", "FILE", "Writes the result as JSON"},
    Flag{"Job", "--report", "FILE", "Writes a page that shows where the time goes"},
    Flag{"Job", "--trace", "FILE", "Writes the calls and messages as JSON for Perfetto"},
    Flag{"Job", "--trace-events", "COUNT", "The most events to keep (default: 1048576)"},
    Flag{"Job", "--deputies", "MODE",
         "on (default), or off: ranks run small collectives themselves"},
    Flag{"Job", "--timeout", "SECONDS", "Ends a run after this much real time"},
};

template <class Number>
Number parse_number(std::string_view flag, const std::string& text, Number least, Number most) {
  Number number{};
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (fault != std::errc() || *end != '\0' || !(number >= least && number <= most)) {
    refuse("{} is \"{}\", but must be a {}number from {} to {}", flag, text,
           std::is_integral_v<Number> ? "whole " : "", least, most);
  }
  return number;
}

class Parser {
 public:
  Parser() {
    app_.set_help_flag();
    app_.get_formatter()->column_width(30);
    for (const Flag& flag : flags) declare(flag);
    for (const SettingInfo& setting : setting_table()) {
      declare({"Settings", flag_for(setting).c_str(), kind_name(setting.kind),
               std::string(setting.description).c_str()});
    }
  }

  /// Removes the leading flags from `arguments`. False if the help was asked for.
  bool take_flags(Arguments& arguments, std::vector<std::string>& lasting) {
    while (!arguments.empty() && arguments.front().starts_with('-')) {
      const std::string& word = arguments.front();
      arguments = arguments.subspan(1);
      if (word == "--") break;
      const std::string flag = word.substr(0, word.find('='));
      if (flag == "-h" || flag == "--help" || flag == "-help") return false;
      CLI::Option& option = find(flag);
      const std::string value =
          flag == word ? take_value(flag, option, arguments) : word.substr(flag.size() + 1);
      option.add_result(value);
      const std::string name = option.get_name() == "--np" ? "-n" : option.get_name();
      if (name != "--explore" && name != "--seed" && name != "--compute") {
        lasting.insert(lasting.end(), {name, value});
      }
    }
    return true;
  }

  std::optional<std::string> text(const std::string& flag) const {
    const std::vector<std::string>& values = app_.get_option(flag)->results();
    return values.empty() ? std::nullopt : std::optional(values.back());
  }

  template <class Number>
  std::optional<Number> number(const std::string& flag, Number least, Number most) const {
    const std::optional<std::string> value = text(flag);
    return value ? std::optional(parse_number(flag, *value, least, most)) : std::nullopt;
  }

  std::string help() const {
    const std::string text = app_.help();
    return "Runs an MPI program on a simulated machine.\n"
           "Usage: tutti sim -n COUNT --platform MACHINE [FLAGS] PROGRAM [ARGUMENTS]\n" +
           text.substr(text.find("\nMachine:"));
  }

 private:
  static std::string take_value(const std::string& flag, const CLI::Option& option,
                                Arguments& arguments) {
    if (is_bare_switch(option.get_name(), arguments)) return "on";
    if (arguments.empty()) refuse("{} must be followed by {}", flag, option.get_type_name());
    return std::exchange(arguments, arguments.subspan(1)).front();
  }

  void declare(const Flag& flag) {
    app_.add_option(flag.names, CLI::callback_t(), flag.description)
        ->group(flag.group)
        ->type_name(flag.value_name);
  }

  /// With one dash or two, as smpirun's scripts say -np and -platform.
  CLI::Option& find(const std::string& flag) {
    const std::string name = flag.substr(flag.starts_with("--") ? 2 : 1);
    CLI::Option* option = app_.get_option_no_throw((name.size() == 1 ? "-" : "--") + name);
    if (option == nullptr) refuse("there is no flag {}; see `tutti sim --help`", flag);
    return *option;
  }

  CLI::App app_;
};

void read_time_flags(const Parser& parser, SimOptions& options) {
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
  if (options.explore && options.measures_computation) {
    refuse("--explore needs --compute off, as a run with measured times cannot be replayed");
  }
  if (options.jitter && !options.explore && options.seed.value_or(0) == 0) {
    refuse("--jitter has no effect without a --seed above 0, or --explore");
  }
}

}  // namespace

std::optional<SimOptions> parse_sim_options(Arguments arguments) {
  Parser parser;
  SimOptions options;
  if (!parser.take_flags(arguments, options.lasting_flags)) {
    print(parser.help());
    return std::nullopt;
  }
  if (arguments.empty()) refuse("a program to run is missing; see `tutti sim --help`");
  if (std::ranges::count(arguments, ":") > 0) {
    refuse("`a : b` cannot be simulated; start a script that picks the program by $TUTTI_RANK");
  }
  if (!parser.text("--platform")) {
    refuse("--platform is missing; give a file, or a shorthand such as torus:8x8x8");
  }
  options.run.programs.push_back({.command = {arguments.begin(), arguments.end()}});
  options.run.timeout = parser.text("--timeout");
  for (const SettingInfo& setting : setting_table()) {
    if (const std::optional<std::string> value = parser.text(flag_for(setting))) {
      check_flag_value(setting, *value);
      options.run.settings[setting.variable()] = *value;
    }
  }
  options.ranks = parser.number("-n", 1, INT_MAX);
  options.per_node = parser.number("--per-node", 1, INT_MAX);
  options.platform = *parser.text("--platform");
  options.bandwidth = parser.text("--bandwidth");
  options.latency = parser.text("--latency");
  options.speed = parser.text("--speed");
  options.hostfile = parser.text("--hostfile");
  options.summary = parser.text("--summary");
  options.run.report = {parser.text("--report"), parser.text("--trace"),
                        parser.number("--trace-events", 1, report::most_trace_events)};
  options.run.report.check();
  const std::string deputies = parser.text("--deputies").value_or("on");
  if (deputies != "on" && deputies != "off")
    refuse("--deputies is \"{}\", but must be on or off", deputies);
  options.has_deputies = deputies == "on";
  read_time_flags(parser, options);
  return options;
}

}  // namespace tutti::cli
