#include "cli/info.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "cli/environment.hpp"
#include "cli/installation.hpp"
#include "cli/stand_in.hpp"
#include "host/bootstrap/cpus.hpp"
#include "host/bootstrap/tuning_profile.hpp"

namespace tutti::cli {
namespace {

constexpr std::string_view info_usage = R"(Usage: tutti info [--markdown | PROGRAM]

Prints the version, the ABIs and the settings in force.
  PROGRAM     Say instead which ABI a program or a shared library wants, and what it would lack.
  --markdown  Print the manual's table of settings instead.
)";

/// Part of the output, as the script replaces the manual's page from the table to its end.
constexpr std::string_view table_footer = R"(
## Adding a setting

Settings are declared in `src/base/settings.hpp`. After a change there, build, and run
`scripts/document-settings` to rewrite this page from the table on; a test fails until you do.
)";

std::string summary() {
  const Environment environment = Environment::inherited();
  warn_of_misspelt_settings(environment);
  Settings settings = settings_in(environment);
  const FindVariable find = [&](const char* name) { return environment.find(name); };
  std::string profile = host::profile_in_force(settings, find);
  try {
    settings = host::tuned_settings(find);
  } catch (const Error& error) {
    profile = fmt::format("faulty, so no job will start: {}", error.what());
  }
  const Settings defaults;
  std::string text = fmt::format(
      "{}ABI:          MPI 5.0 standard ABI (libmpi_abi.so.1)\n"
      "Also runs:    MPICH's (libmpi.so.12) and Open MPI's (libmpi.so.40)\n"
      "Folder:       {}\n"
      "Usable cores: {}\n"
      "Profile:      {}\n\nSettings:\n",
      version_line, installation_prefix(), host::count_usable_cores(),
      profile.empty() ? "none" : profile);
  for (const SettingInfo& setting : setting_table()) {
    const std::string value = settings.get(setting.name);
    text += fmt::format("  {}={}", setting.variable(), value);
    if (value != defaults.get(setting.name)) {
      text += fmt::format("  (default: {})",
                          setting.default_value.empty() ? "none" : setting.default_value);
    }
    text += '\n';
  }
  return text;
}

std::string markdown_table() {
  std::string text = "| Variable | Flag | Kind | Default | Meaning |\n|---|---|---|---|---|\n";
  for (const SettingInfo& setting : setting_table()) {
    text += fmt::format("| `{}` | `{}` | {} | {} | {} |\n", setting.variable(), flag_for(setting),
                        kind_name(setting.kind), setting.default_value, setting.description);
  }
  return text.append(table_footer);
}

}  // namespace

void print_info(Arguments arguments) {
  if (arguments.empty()) return print(summary());
  const std::string& last = arguments.back();
  if (last == "--help" || last == "-h") return print(info_usage);
  if (last == "--markdown" && arguments.size() == 1) return print(markdown_table());
  if (arguments.size() == 1 && !last.starts_with('-')) {
    const Needs needs = find_needs(last);
    print(needs.report);
    if (!needs.are_met) throw CommandError(1, fmt::format("{} cannot run on Tutti as it is", last));
    return;
  }
  refuse("`tutti info` does not take \"{}\"; see `tutti info --help`",
         last == "--markdown" ? arguments.front() : last);
}

}  // namespace tutti::cli
