#include "cli/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "cli/command.hpp"
#include "host/bootstrap/system.hpp"

namespace tutti::cli {
namespace {

constexpr std::string_view variable_prefix = "TUTTI_";

/// Levenshtein's distance, in which the case of a letter does not count.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const bool same = std::toupper(static_cast<unsigned char>(letter)) == to[column - 1];
      const std::size_t replaced = diagonal + (same ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

/// The setting's variable that `name` is, or is closest to. Empty if none is close.
std::string nearest_setting(const std::string& name) {
  constexpr std::size_t max_slips = 3;
  std::string nearest;
  std::size_t least = max_slips + 1;
  for (const SettingInfo& setting : setting_table()) {
    const std::string variable = setting.variable();
    const bool cut_short = variable.starts_with(name + "_");
    const std::size_t distance = cut_short ? max_slips : edit_distance(name, variable);
    // Any two short names are a few slips apart.
    if (distance >= least || (!cut_short && 2 * distance > setting.name.size())) continue;
    least = distance;
    nearest = variable;
  }
  return nearest;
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
    const std::string path = fmt::format("{}/{}", host::take_field(rest, ':'), word);
    if (access(path.c_str(), X_OK) == 0) return true;
  }
  return false;
}

}  // namespace

Environment Environment::inherited() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view value = *entry;
    const std::string_view name = host::take_field(value, '=');
    environment.variables_.emplace(name, value);
  }
  return environment;
}

const char* Environment::find(const std::string& name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? nullptr : found->second.c_str();
}

void Environment::set_all(const Variables& variables) {
  for (const auto& [name, value] : variables) set(name, value);
}

std::vector<std::string> Environment::assignments() const {
  std::vector<std::string> result;
  for (const auto& [name, value] : variables_) result.push_back(fmt::format("{}={}", name, value));
  return result;
}

Settings settings_in(const Environment& environment) {
  try {
    return Settings::from_environment([&](const char* name) { return environment.find(name); });
  } catch (const Error& error) {
    throw CommandError(status_usage, error.what());
  }
}

void warn_of_misspelt_settings(const Environment& environment) {
  for (const auto& [name, value] : environment.variables()) {
    if (!name.starts_with(variable_prefix)) continue;
    const std::string nearest = nearest_setting(name);
    if (nearest.empty() || nearest == name) continue;
    complain(fmt::format("warning: {} is not a setting; did you mean {}?", name, nearest));
  }
}

std::string flag_for(const SettingInfo& setting) {
  std::string flag = fmt::format("--{}", setting.name);
  std::replace(flag.begin(), flag.end(), '_', '-');
  return flag;
}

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

bool is_bare_switch(std::string_view flag, std::span<const std::string> rest) {
  const auto setting = std::ranges::find(setting_table(), flag, flag_for);
  if (setting == setting_table().end() || setting->kind != SettingKind::flag) return false;
  if (rest.empty() || rest[0].starts_with('-')) return true;
  if (rest.size() == 1 || rest[1] == ":") return rest[0] != "on" && rest[0] != "off";
  return !is_value_of(*setting, rest[0]) && looks_like_program(rest[0]);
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
