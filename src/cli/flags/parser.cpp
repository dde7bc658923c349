#include "cli/flags/parser.hpp"

#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "base/error.hpp"

namespace tutti::cli {
namespace {

constexpr const char* for_job = "For the job";
constexpr std::array job_flags{
    Flag{for_job, "--timeout", "SECONDS", "End it after this much real time (or MPIEXEC_TIMEOUT)"},
    Flag{for_job, "--report", "FILE", "Write a page that shows where the time goes"},
    Flag{for_job, "--trace", "FILE", "Write the calls and messages as JSON for Perfetto"},
    Flag{for_job, "--trace-events", "COUNT", "The most events to keep (default: 1048576)"},
    Flag{for_job, "--record", "FILE", "Write the calls and the computing for `tutti replay`"},
};

/// Leaves out CLI11's notes on counts, as the names of the values say it all.
class HelpFormatter : public CLI::Formatter {
  std::string make_option_opts(const CLI::Option* option) const override {
    return " " + option->get_type_name();
  }
  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return {};
  }
};

/// Throws a CommandError that names the setting's flag if `value` is bad.
void check_flag_value(const SettingInfo& setting, const std::string& value) {
  if (value.empty()) return;  // As an empty variable, it stands for the default.
  try {
    Settings().set(setting.name, value);
  } catch (const Error& error) {
    std::string message = error.what();
    const std::string variable = setting.variable();
    if (message.starts_with(variable)) message.replace(0, variable.size(), flag_for(setting));
    throw CommandError(status_usage, message);
  }
}

bool is_value_of(const SettingInfo& setting, const std::string& word) {
  try {
    check_flag_value(setting, word);
    return true;
  } catch (const CommandError&) {
    return false;
  }
}

bool looks_like_program(const std::string& word) {
  if (word.find('/') != std::string::npos || access(word.c_str(), X_OK) == 0) return true;
  const char* search = std::getenv("PATH");
  for (std::string_view rest = search != nullptr ? search : ""; !rest.empty();) {
    const std::string path = fmt::format("{}/{}", take_field(rest, ':'), word);
    if (access(path.c_str(), X_OK) == 0) return true;
  }
  return false;
}

/// Whether `flag`, as in --single-copy, is a switch that stands alone and so means "on": the words
/// after it start with another flag or the program, and not with a value, be it a misspelt one.
bool is_bare_switch(std::string_view flag, Arguments rest) {
  const auto setting = std::ranges::find(setting_table(), flag, flag_for);
  if (setting == setting_table().end() || setting->kind != SettingKind::flag) return false;
  if (rest.empty() || rest[0].starts_with('-')) return true;
  if (rest.size() == 1 || rest[1] == ":") return rest[0] != "on" && rest[0] != "off";
  return !is_value_of(*setting, rest[0]) && looks_like_program(rest[0]);
}

int count_words(std::string_view text) {
  return text.empty() ? 0 : 1 + static_cast<int>(std::ranges::count(text, ' '));
}

bool has_name(std::string_view names, std::string_view name) {
  while (!names.empty()) {
    if (take_field(names, ',') == name) return true;
  }
  return false;
}

launch::Timeout read_timeout(const char* source, std::string_view text) {
  constexpr double longest = 1e9;  // Well within what the clock can count.
  const double seconds = parse_number<double>(text).value_or(-1);
  if (seconds == 0) return std::nullopt;
  if (seconds > 0) return std::chrono::duration<double>(std::min(seconds, longest));
  refuse("{} is \"{}\", but must be a number of seconds, or 0 for no limit", source, text);
}

}  // namespace

FlagParser::FlagParser(std::string command, std::string usage, std::span<const Flag> flags,
                       std::span<const Synonym> synonyms)
    : app_(std::make_unique<CLI::App>(std::move(usage), std::move(command))),
      flags_(flags.begin(), flags.end()),
      synonyms_(synonyms) {
  app_->set_help_flag();
  flags_.push_back(
      {flags.empty() ? "Flags" : flags.back().group, "-h,--help", "", "Print this help"});
}

FlagParser::~FlagParser() = default;

void FlagParser::declare(const Flag& flag) {
  CLI::Option* option = app_->add_option(flag.names, CLI::callback_t(), flag.description);
  option->group(flag.group)
      ->type_name(flag.values)
      ->type_size(count_words(flag.values))
      ->take_all();
}

void FlagParser::declare(const SettingInfo& setting) {
  declare({"Settings", flag_for(setting).c_str(), kind_name(setting.kind),
           std::string(setting.description).c_str()});
}

const CLI::Option* FlagParser::find(const std::string& name) {
  if (const CLI::Option* known = app_->get_option_no_throw(name)) return known;
  for (const Flag& flag : flags_) {
    if (has_name(flag.names, name)) declare(flag);
  }
  for (const SettingInfo& setting : settings_) {
    if (flag_for(setting) == name) declare(setting);
  }
  return app_->get_option_no_throw(name);
}

void FlagParser::print_help() {
  for (CLI::Option* option : app_->get_options()) app_->remove_option(option);
  for (const Flag& flag : flags_) declare(flag);
  for (const SettingInfo& setting : settings_) declare(setting);
  app_->formatter(std::make_shared<HelpFormatter>());
  app_->get_formatter()->column_width(36);
  print(app_->help());
}

void FlagParser::add_job_flags() {
  flags_.insert(flags_.end(), job_flags.begin(), job_flags.end());
  settings_ = setting_table();
}

void FlagParser::read_job_flags(launch::RunOptions& options) const {
  for (const char* name : {"MPIEXEC_TIMEOUT", "I_MPI_JOB_TIMEOUT"}) {
    if (given("--timeout") || options.timeout || !options.programs.empty() ||
        os::variable(name).empty())
      continue;
    options.timeout = read_timeout(name, os::variable(name));
  }
  if (given("--timeout")) options.timeout = read_timeout("--timeout", values("--timeout").back());
  update("--report", options.report.page);
  update("--trace", options.report.trace);
  update("--record", options.report.record);
  if (const auto events = number("--trace-events", 1, profile::most_trace_events)) {
    options.report.events = events;
  }
  for (const SettingInfo& setting : setting_table()) {
    for (const std::string& value : values(flag_for(setting))) {
      check_flag_value(setting, value);
      options.settings[setting.variable()] = value;
    }
  }
}

/// `names` has a word for each value.
Words FlagParser::take_values(const std::string& word, std::string_view names, Arguments& rest) {
  const std::size_t equals = word.find('=');
  const std::string flag = word.substr(0, equals);
  const auto wanted = static_cast<std::size_t>(count_words(names));
  Words values;
  if (equals != std::string::npos) {
    values.push_back(word.substr(equals + 1));
  } else if (is_bare_switch(flag.starts_with("--") ? flag : '-' + flag, rest) ||
             (names.starts_with('[') && (rest.empty() || rest[0].starts_with('-')))) {
    values.emplace_back("on");
  }
  if (values.size() > wanted) refuse("{} takes no value", flag);
  last_value_.clear();
  while (values.size() < wanted) {
    if (const std::size_t split = values.empty() ? 0 : values[0].find('=') + 1; split > 0) {
      values = {values[0].substr(0, split - 1), values[0].substr(split)};  // NAME=VALUE
      continue;
    }
    if (rest.empty()) refuse("{} must be followed by {}", flag, names);
    values.push_back(std::exchange(rest, rest.subspan(1)).front());
    last_value_ = fmt::format(", as {} took \"{}\" for its value", flag, values.back());
  }
  return values;
}

/// CLI11 would read -np as -n p, and only the number of values tells where the program's name is.
void FlagParser::take_flag(const std::string& word, Arguments& rest) {
  const std::string flag = word.substr(0, word.find('='));
  const std::string name = flag.substr(flag.starts_with("--") ? 2 : 1);
  if (const CLI::Option* option =
          name.empty() ? nullptr : find((name.size() == 1 ? "-" : "--") + name)) {
    Words& taken = taken_.emplace_back(take_values(word, option->get_type_name(), rest));
    taken.insert(taken.begin(), option->get_name());
    return;
  }
  const auto synonym = std::ranges::find_if(
      synonyms_, [&](const Synonym& own) { return has_name(own.names, name); });
  if (synonym == synonyms_.end())
    refuse("there is no flag {}; see `{} --help`", flag, app_->get_name());
  std::string_view meaning = synonym->meaning;
  if (!meaning.empty() && !meaning.starts_with('-'))
    refuse("{} is not supported; {}", flag, meaning);
  const Words values = take_values(word, synonym->values, rest);
  while (!meaning.empty()) {
    const std::string_view own = take_field(meaning, ' ');
    if (own.starts_with('-')) {
      find(std::string(own));
      taken_.emplace_back();
    }
    taken_.back().push_back(fmt::format(fmt::runtime(own), values.empty() ? "" : values[0]));
  }
}

bool FlagParser::take_flags(Arguments& arguments) {
  taken_.clear();
  last_value_.clear();
  while (!arguments.empty() && arguments.front().starts_with('-')) {
    const std::string& word = std::exchange(arguments, arguments.subspan(1)).front();
    if (word == "--") break;
    take_flag(word, arguments);
  }
  Words words;
  for (const Words& flag : taken_) words.insert(words.end(), flag.begin(), flag.end());
  std::ranges::reverse(words);  // CLI11 takes them from the back.
  app_->parse(words);
  if (!given("--help")) return true;
  print_help();
  return false;
}

bool FlagParser::parse(Arguments& arguments, std::size_t most) {
  if (!take_flags(arguments)) return false;
  if (arguments.size() <= most) return true;
  refuse("`{0}` does not take \"{1}\"; see `{0} --help`", app_->get_name(), arguments[most]);
}

const Words& FlagParser::values(const std::string& flag) const {
  static const Words none;
  const CLI::Option* option = app_->get_option_no_throw(flag);
  return option != nullptr ? option->results() : none;
}

std::optional<std::string> FlagParser::text(const std::string& flag) const {
  return given(flag) ? std::optional(values(flag).back()) : std::nullopt;
}

void FlagParser::update(const std::string& flag, std::optional<std::string>& value) const {
  if (given(flag)) value = text(flag);
}

void FlagParser::refuse_missing_program() const {
  refuse("a program to run is missing{}; see `{} --help`", last_value_, app_->get_name());
}

std::string flag_for(const SettingInfo& setting) {
  std::string flag = fmt::format("--{}", setting.name);
  std::replace(flag.begin(), flag.end(), '_', '-');
  return flag;
}

const char* kind_name(SettingKind kind) {
  switch (kind) {
    case SettingKind::flag: return "switch";
    case SettingKind::number: return "number";
    case SettingKind::bytes: return "size";
    case SettingKind::text: break;
  }
  return "text";
}

}  // namespace tutti::cli
