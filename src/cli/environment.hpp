#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/settings.hpp"

namespace tutti::cli {

using Variables = std::map<std::string, std::string>;

/// The environment of a process that is yet to start.
class Environment {
 public:
  /// A copy of this process's own.
  static Environment inherited();

  /// Null if the variable is not set.
  const char* find(const std::string& name) const;
  void set(const std::string& name, const std::string& value) { variables_[name] = value; }
  void set_all(const Variables& variables);
  void unset(const std::string& name) { variables_.erase(name); }

  const Variables& variables() const { return variables_; }
  /// Each as NAME=VALUE.
  std::vector<std::string> assignments() const;

 private:
  Variables variables_;
};

/// The settings that a rank would get. Throws a CommandError if a value is bad.
Settings settings_in(const Environment& environment);

/// Warns of each TUTTI_* variable that is no setting but nearly spells one. Others may be the
/// user's own, and pass in silence.
void warn_of_misspelt_settings(const Environment& environment);

/// As in --eager-limit.
std::string flag_for(const SettingInfo& setting);
/// Throws a CommandError that names the setting's flag if `value` is bad.
void check_flag_value(const SettingInfo& setting, const std::string& value);
/// Whether `flag`, as in --single-copy, is a switch that stands alone and so means "on": the words
/// after it start with another flag or the program, and not with a value, be it a misspelt one.
bool is_bare_switch(std::string_view flag, std::span<const std::string> rest);
/// What the help and the manual call a value of this kind.
const char* kind_name(SettingKind kind);

}  // namespace tutti::cli
