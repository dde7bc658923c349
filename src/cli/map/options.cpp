#include "cli/map/options.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <filesystem>
#include <span>

namespace tutti::cli {
namespace {

constexpr int most_suggested_dimensions = 6;
constexpr std::size_t most_dimensions = 32;

struct Flag {
  const char* name;
  const char* value_name;  ///< Null if it takes none.
  const char* description;
};

constexpr std::array flags{
    Flag{"--grid", "SIDES", "The grid to place, as in 16x16."},
    Flag{"--ranks", "N", "Suggest a grid of N ranks, in place of --grid."},
    Flag{"--dimensions", "D", "Of the suggested grid. Default: those of a mesh or torus, else 3."},
    Flag{"--periodic", "[LIST]", "All axes wrap round, or those with a 1, as in 1,0,1."},
    Flag{"--machine", "MACHINE",
         "As in flat:64, mesh:4x4, torus:8x8x4, fattree:8x16 or\n"
         "dragonfly:4x2x8x4; or a SimGrid platform file."},
    Flag{"--hostfile", "FILE", "The hosts that may be used, and their slots."},
    Flag{"--per-node", "K", "Slots on a host, in place of its cores or the hostfile's figure."},
    Flag{"--objective", "SCORE",
         "What ranks the candidates: hops (default), cut, longest or load."},
    Flag{"--json", nullptr, "Print JSON, with the node of each rank."},
    Flag{"--svg", "FILE", "Draw the grid before and after."},
    Flag{"--write-hostfile", "FILE", "Write the host of each rank, a line each."},
    Flag{"-h,--help", nullptr, "Print this."},
};

std::string help() {
  std::string text =
      "Usage: tutti map (--grid SIDES | --ranks N) --machine MACHINE [FLAGS]\n\n"
      "Places a Cartesian grid on a machine, as MPI_Cart_create does under --reorder.\n\n";
  for (const Flag& flag : flags) {
    std::string left = fmt::format("{} {}", flag.name, flag.value_name ? flag.value_name : "");
    for (const std::string& line : CLI::detail::split(flag.description, '\n')) {
      text += fmt::format("  {:<23}{}\n", std::exchange(left, {}), line);
    }
  }
  return text;
}

class Parser {
 public:
  explicit Parser(Arguments arguments) {
    app_.set_help_flag();
    app_.allow_extras();
    for (const Flag& flag : flags) {
      const int most = flag.value_name == nullptr ? 0 : 1;
      const int fewest = most == 1 && flag.value_name[0] != '[' ? 1 : 0;
      app_.add_option(flag.name, CLI::callback_t())->expected(fewest, most)->take_last();
    }
    try {
      app_.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::ParseError& error) {
      refuse("{}; see `tutti map --help`", error.what());
    }
    if (const std::vector<std::string> extras = app_.remaining(); !extras.empty()) {
      refuse("`tutti map` does not take \"{}\"; see `tutti map --help`", extras.front());
    }
  }

  bool given(const char* flag) const { return app_.count(flag) > 0; }
  /// Empty if the flag is absent, and `implied` if it stands alone.
  std::string value(const char* flag, const char* implied = "") const {
    if (!given(flag)) return {};
    std::string text = app_.get_option(flag)->results().back();
    if (text.empty()) text = implied;
    if (text.empty()) refuse("{} is given an empty value", flag);
    return text;
  }

 private:
  CLI::App app_;
};

/// `what` names the number in a refusal.
int parse_count(std::string_view what, std::string_view text, int most) {
  int number = 0;
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), number);
  const bool huge = fault == std::errc::result_out_of_range && !text.starts_with('-');
  if (huge || number > most) refuse("{} is {}, but can be at most {}", what, text, most);
  if (number < 1 || end != text.end()) {
    refuse("{} is \"{}\", but must be a whole number above 0", what, text);
  }
  return number;
}

/// The fields between any of `separators`, empty ones too.
std::vector<std::string_view> fields_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> fields;
  for (std::size_t start = 0; start <= text.size(); start += fields.back().size() + 1) {
    fields.push_back(text.substr(start, text.find_first_of(separators, start) - start));
  }
  return fields;
}

void read_grid(const std::string& text, MapOptions& options) {
  const std::vector<std::string_view> sides = fields_of(text, "xX");
  if (sides.size() > most_dimensions) refuse("--grid has more than {} sides", most_dimensions);
  Count cells = 1;
  for (const std::string_view side : sides) {
    options.lengths.push_back(parse_count("a side of --grid " + text, side, most_to_map));
    cells *= options.lengths.back();
    if (cells > most_to_map) refuse("--grid {} has more than {} ranks", text, most_to_map);
  }
  options.ranks = static_cast<int>(cells);
  options.dimensions = static_cast<int>(sides.size());
}

void read_size(const Parser& parser, MapOptions& options) {
  if (parser.given("--grid") == parser.given("--ranks")) {
    refuse("give either --grid, as in 16x16, or --ranks; see `tutti map --help`");
  }
  if (parser.given("--grid")) {
    if (parser.given("--dimensions")) refuse("--dimensions goes with --ranks, not with --grid");
    return read_grid(parser.value("--grid"), options);
  }
  options.ranks = parse_count("--ranks", parser.value("--ranks"), most_to_map);
  if (parser.given("--dimensions")) {
    options.dimensions =
        parse_count("--dimensions", parser.value("--dimensions"), most_suggested_dimensions);
  }
}

void read_periods(const Parser& parser, MapOptions& options) {
  const std::string text = parser.given("--periodic") ? parser.value("--periodic", "1") : "0";
  for (const std::string_view field : fields_of(text, ",")) {
    options.periods.push_back(field == "1" || field == "true");
    if (!options.periods.back() && field != "0" && field != "false") {
      refuse("--periodic is \"{}\", but must be a 0 or 1 for each axis, as in 1,0,1", text);
    }
  }
  const auto count = static_cast<int>(options.periods.size());
  if (count == 1) return;
  if (!options.dimensions) options.dimensions = std::min(count, most_suggested_dimensions);
  if (count != *options.dimensions) {
    refuse("--periodic lists {} axes, but the grid has {}", count, *options.dimensions);
  }
}

placement::Objective parse_objective(const std::string& text) {
  const auto* found = std::ranges::find(objective_names, text);
  if (found == objective_names.end()) {
    refuse("--objective is \"{}\", but must be hops, cut, longest or load", text);
  }
  return static_cast<placement::Objective>(found - objective_names.begin());
}

/// Also by way of links, and if the file is still to be made. A pipe or a terminal loses nothing.
bool is_same_file(const std::string& first, const std::string& second) {
  namespace files = std::filesystem;
  if (first.empty() || second.empty()) return false;
  std::error_code fault;
  if (files::exists(first, fault)) {
    return files::is_regular_file(first, fault) && files::equivalent(first, second, fault);
  }
  const auto resolved = [&](const std::string& path) {
    return files::weakly_canonical(files::absolute(path, fault), fault);
  };
  return !resolved(first).empty() && resolved(first) == resolved(second);
}

void refuse_overwriting(const MapOptions& options) {
  constexpr std::size_t outputs = 2;
  const std::array<std::pair<std::string_view, std::string>, 4> paths{
      {{"--svg", options.svg_path},
       {"--write-hostfile", options.hostfile_path},
       {"--hostfile", options.hostfile},
       {"--machine", options.has_platform_file() ? options.machine : ""}}};
  for (std::size_t output = 0; output < outputs; ++output) {
    for (const auto& [flag, path] : std::span(paths).subspan(output + 1)) {
      if (!is_same_file(paths[output].second, path)) continue;
      refuse("{} and {} name the same file, {}; give each its own", paths[output].first, flag,
             path);
    }
  }
}

}  // namespace

// A word before a colon is a misspelt shorthand more likely than a file, which ./ can still name.
bool MapOptions::has_platform_file() const {
  const std::size_t colon = machine.find(':');
  return !machine.empty() && (colon == std::string::npos || machine.find_first_of("./") < colon);
}

std::optional<MapOptions> parse_map_options(Arguments arguments) {
  const Parser parser(arguments);
  if (parser.given("--help")) {
    print(help());
    return std::nullopt;
  }
  MapOptions options{.machine = parser.value("--machine"),
                     .hostfile = parser.value("--hostfile"),
                     .json = parser.given("--json"),
                     .svg_path = parser.value("--svg"),
                     .hostfile_path = parser.value("--write-hostfile")};
  read_size(parser, options);
  read_periods(parser, options);
  if (options.machine.empty() && options.hostfile.empty()) {
    refuse("give --machine, as in torus:8x8x4, or --hostfile; see `tutti map --help`");
  }
  if (parser.given("--per-node")) {
    options.per_node = parse_count("--per-node", parser.value("--per-node"), most_to_map);
  }
  if (parser.given("--objective")) options.objective = parse_objective(parser.value("--objective"));
  refuse_overwriting(options);
  return options;
}

}  // namespace tutti::cli
