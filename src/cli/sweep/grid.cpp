#include "cli/sweep/grid.hpp"

#include <algorithm>
#include <climits>
#include <numeric>

#include "base/error.hpp"
#include "cli/flags/sim_flags.hpp"
#include "cli/sweep/inputs.hpp"
#include "cli/sweep/placeholders.hpp"
#include "cli/sweep/sizing.hpp"
#include "machine/shape.hpp"
#include "machine/units.hpp"
#include "os/environment.hpp"
#include "sim/network/presets.hpp"

namespace tutti::sweep {
namespace {

constexpr int measured_repeats = 3;
constexpr std::array<std::string_view, 3> output_flags{"report", "trace", "record"};

/// A rank count, and what runs at it.
struct Step {
  int ranks = 0;
  Words command;
};

/// Traces of different rank counts make one curve. Otherwise each is a value of a variable.
std::vector<Step> steps_of(Options& options) {
  std::vector<Step> steps;
  for (const int ranks : options.ranks) steps.push_back({ranks, options.command});
  if (!options.replays) return steps;
  for (const std::string& trace : options.command) {
    if (std::ranges::count(steps, Words{trace}, &Step::command) > 0) continue;
    steps.push_back({count_ranks_of_trace(trace), {trace}});
  }
  std::ranges::stable_sort(steps, {}, &Step::ranks);
  if (std::ranges::adjacent_find(steps, {}, &Step::ranks) != steps.end()) {
    Variable& traces = options.variables.emplace_back(Variable{Variable::Kind::trace, "replayed"});
    for (const Step& step : steps) traces.values.push_back(step.command[0]);
  }
  return steps;
}

/// Counts like an odometer. False after the last.
bool advance(std::vector<std::size_t>& choices, const std::vector<Variable>& variables) {
  for (std::size_t index = choices.size(); index-- > 0;) {
    if (variables[index].kind == Variable::Kind::trace) continue;
    if (++choices[index] < variables[index].values.size()) return true;
    choices[index] = 0;
  }
  return false;
}

void check_size(double runs) {
  if (runs > most_runs) refuse("{:.0f} runs are too many; the limit is {}", runs, most_runs);
}

using FlagValues = std::map<std::string, std::string>;

std::optional<std::string> take_value(FlagValues& flags, const std::string& name) {
  const auto node = flags.extract(name);
  return node ? std::optional(node.mapped()) : std::nullopt;
}

int count_hosts(int ranks, const FlagValues& flags) {
  for (const std::string name : {"per-node", "cores"}) {
    if (!flags.contains(name)) continue;
    return (ranks - 1) / number_between("--" + name, flags.at(name), 1, INT_MAX) + 1;
  }
  return ranks;
}

void take_outputs(FlagValues& flags, Point& point) {
  for (const std::string_view name : output_flags) {
    const std::optional<std::string> file = take_value(flags, std::string(name));
    if (!file) continue;
    if (file->find('/') != std::string::npos || file->starts_with('.') || *file == "run.json" ||
        *file == "summary.json" || *file == "output.txt") {
      refuse("--{0} is \"{1}\", but each run writes one in its own folder; give a name like {0}",
             name, *file);
    }
    point.outputs.emplace_back(fmt::format("--{}", name), *file);
  }
}

void choose_repeats(const Options& options, FlagValues& flags, Point& point) {
  point.measures_computing =
      !options.replays && (!flags.contains("compute") || flags.at("compute") != "off");
  point.repeats = options.repeats.value_or(point.measures_computing ? measured_repeats : 1);
  const bool needs_seeds = !point.measures_computing && point.repeats > 1;
  point.first_seed = needs_seeds ? 1 : 0;
  if (const std::optional<std::string> seed = take_value(flags, "seed")) {
    point.first_seed = number_between<std::uint64_t>("--seed", *seed, 0, INT64_MAX - most_runs);
    if (point.first_seed == 0 && needs_seeds) {
      refuse("with --seed 0 and no measured computing, all repeats would be the same");
    }
  }
}

Point make_point(const Options& options, const Step& step, const std::vector<std::size_t>& choices,
                 std::set<std::string>& used, std::set<std::string>& used_in_command) {
  Point point{.ranks = step.ranks, .choices = choices};
  Bindings bindings{{"n", std::to_string(step.ranks)}};
  FlagValues flags;
  for (std::size_t index = 0; index < choices.size(); ++index) {
    const Variable& variable = options.variables[index];
    const std::string& value = variable.values[choices[index]];
    if (variable.kind == Variable::Kind::parameter) bindings[variable.name] = value;
    if (variable.kind == Variable::Kind::flag) flags[variable.name] = value;
  }
  for (auto& [name, value] : flags) value = fill_in(value, bindings, used);
  for (const std::string& word : step.command) {
    point.command.push_back(options.replays ? word : fill_in(word, bindings, used_in_command));
  }
  point.machine = flags["platform"] =
      size_platform(flags["platform"], count_hosts(step.ranks, flags));
  if (!machine::Shape::is_shorthand(point.machine)) point.files.push_back(point.machine);
  if (flags.contains("hostfile")) point.files.push_back(flags["hostfile"]);
  take_outputs(flags, point);
  choose_repeats(options, flags, point);
  point.timeout = take_value(flags, "timeout");
  if (!options.replays) point.flags = {"-n", std::to_string(step.ranks)};
  for (const auto& [name, value] : flags)
    point.flags.insert(point.flags.end(), {"--" + name, value});
  point.flags.insert(point.flags.end(), options.switches.begin(), options.switches.end());
  return point;
}

void check_figure(std::string_view flag, const std::optional<std::string>& text,
                  double (*parse)(std::string_view)) {
  try {
    if (text) parse(*text);
  } catch (const Error& error) {
    refuse("{}: {}", flag, error.what());
  }
}

void check_flags(const Words& words) {
  const sim::SimOptions options = *cli::parse_sim_flags(Arguments(words).subspan(1));
  check_figure("--bandwidth", options.bandwidth, machine::parse_bandwidth);
  check_figure("--latency", options.latency, machine::parse_time);
  check_figure("--speed", options.speed, machine::parse_speed);
  check_figure("--model", options.model,
               [](std::string_view name) { return sim::Model::named(name).weight_bytes; });
  check_figure("--network", options.network,
               [](std::string_view name) { return sim::Preset::named(name).link().bandwidth; });
  if (!machine::Shape::is_shorthand(options.platform)) return;
  check_figure("--platform", options.platform, [](std::string_view text) -> double {
    return machine::Shape::parse(text).host_count();
  });
}

/// The variables that are known to change a run's result.
std::string spell_environment() {
  std::string text;
  const os::Environment environment = os::Environment::inherited();
  for (const auto& [name, value] : environment.variables()) {
    if (name.starts_with("TUTTI_") || name.starts_with("OMP_") || name.ends_with("_NUM_THREADS") ||
        name == "LD_PRELOAD") {
      text += fmt::format("\n{}={}", name, shell_word(value));
    }
  }
  return text;
}

void add_runs(Grid& grid) {
  double count = 0;
  for (const Point& point : grid.points) count += point.repeats;
  check_size(count);
  const std::string environment = spell_environment();
  for (std::size_t index = 0; index < grid.points.size(); ++index) {
    const Point& point = grid.points[index];
    for (int repeat = 1; repeat <= point.repeats; ++repeat) {
      Run run{index, repeat, point.first_seed == 0 ? 0 : point.first_seed + repeat - 1};
      if (repeat == 1) check_flags(grid.words_for(run, "."));
      Words words = grid.words_for(run, {});
      for (const auto& [flag, name] : point.outputs) words.insert(words.end(), {flag, name});
      run.folder = fmt::format("runs/n{}-{}-{}", point.ranks,
                               digest_of(command_line(words) + environment), repeat);
      grid.runs.push_back(std::move(run));
    }
  }
  std::ranges::stable_sort(grid.runs, {}, [&](const Run& run) {
    return std::pair(run.repeat, grid.points[run.point].ranks);
  });
}

}  // namespace

std::string Grid::describe(const Point& point) const {
  std::string text = fmt::format("-n {}, {}", point.ranks, point.machine);
  for (std::size_t index = 1; index < point.choices.size(); ++index) {
    const Variable& variable = options.variables[index];
    if (variable.values.size() == 1) continue;
    text += fmt::format(", {}={}", variable.name, variable.values[point.choices[index]]);
  }
  return text;
}

Words Grid::words_for(const Run& run, const std::string& folder) const {
  const Point& point = points[run.point];
  Words words{options.replays ? "replay" : "sim"};
  words.insert(words.end(), point.flags.begin(), point.flags.end());
  if (run.seed != 0) words.insert(words.end(), {"--seed", std::to_string(run.seed)});
  if (!folder.empty()) {
    if (point.timeout) words.insert(words.end(), {"--timeout", *point.timeout});
    for (const auto& [flag, name] : point.outputs) {
      words.insert(words.end(), {flag, fmt::format("{}/{}", folder, name)});
    }
    words.insert(words.end(), {"--summary", folder + "/summary.json"});
  }
  if (point.command[0].starts_with('-')) words.emplace_back("--");
  words.insert(words.end(), point.command.begin(), point.command.end());
  return words;
}

Grid make_grid(Options options) {
  Grid grid{std::move(options)};
  const std::vector<Step> steps = steps_of(grid.options);
  const std::vector<Variable>& variables = grid.options.variables;
  const bool has_trace_variable = variables.back().kind == Variable::Kind::trace;
  double count = has_trace_variable ? 1 : static_cast<double>(steps.size());
  for (const Variable& variable : variables) count *= static_cast<double>(variable.values.size());
  check_size(count * grid.options.repeats.value_or(1));

  std::set<std::string> used;
  std::set<std::string> used_in_command;
  std::vector<std::size_t> choices(variables.size());
  do {
    for (std::size_t step = 0; step < steps.size(); ++step) {
      if (has_trace_variable) choices.back() = step;
      grid.points.push_back(make_point(grid.options, steps[step], choices, used, used_in_command));
    }
  } while (advance(choices, variables));
  for (const Variable& variable : variables) {
    if (variable.kind == Variable::Kind::parameter && !used.contains(variable.name) &&
        !used_in_command.contains(variable.name)) {
      refuse("--param {0} is not used; write {{{0}}} among the program's arguments", variable.name);
    }
  }
  grid.arguments_follow_ranks = used_in_command.contains("n") && steps.size() > 1;
  add_runs(grid);
  return grid;
}

}  // namespace tutti::sweep
