#include "cli/tune/tune.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <filesystem>

#include "cli/environment.hpp"
#include "cli/probe.hpp"
#include "cli/tune/search.hpp"
#include "cli/user_files.hpp"
#include "host/bootstrap/cpus.hpp"
#include "host/bootstrap/tuning_profile.hpp"

namespace tutti::cli {
namespace {

constexpr std::string_view tune_usage =
    R"(Measures how this machine best moves messages, and writes a profile that later runs use.
Usage: tutti tune [--output FILE] [--rounds N]

  -o,--output FILE  Write the profile there, for --tuning-profile. Default: in ~/.config/tutti,
                    where every host with this processor finds it.
  --rounds N        How often each value is timed (default: 9).

It takes 10 to 30 seconds, in which nothing else should run.
)";

struct TuneOptions {
  std::string output;
  int rounds = 9;
};

int parse_rounds(std::string_view text) {
  constexpr int most_rounds = 1000;
  int rounds = 0;
  const char* end = std::from_chars(text.begin(), text.end(), rounds).ptr;
  if (end != text.end() || rounds < 1 || rounds > most_rounds) {
    refuse("--rounds is \"{}\", but must be a whole number from 1 to {}", text, most_rounds);
  }
  return rounds;
}

TuneOptions parse_tune_options(Arguments arguments) {
  TuneOptions options;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    std::string_view value = *word;
    const std::string_view flag = host::take_field(value, '=');
    if (flag != "-o" && flag != "--output" && flag != "--rounds") {
      refuse("`tutti tune` does not take \"{}\"; see `tutti tune --help`", *word);
    }
    if (flag == *word && word + 1 != arguments.end()) value = *++word;
    if (value.empty()) refuse("{} needs a value", flag);
    if (flag == "--rounds") {
      options.rounds = parse_rounds(value);
    } else {
      options.output = value;
    }
  }
  return options;
}

/// The profile is for all later runs, so this shell's settings must have no part in it.
void forget_settings() {
  for (const SettingInfo& setting : setting_table()) {
    const std::string variable = setting.variable();
    const char* value = std::getenv(variable.c_str());
    if (value != nullptr && *value != '\0') {
      complain(fmt::format("warning: tuning ignores {}, but it comes before the profile in a run",
                           variable));
    }
    unsetenv(variable.c_str());
  }
}

std::vector<double> time_transfers(const Settings& settings) {
  std::vector<std::string> flags{"--tuning-profile", "none"};
  for (const SettingInfo& setting : setting_table()) {
    if (std::ranges::count(host::tunable_settings, setting.name) == 0) continue;
    flags.push_back(fmt::format("{}={}", flag_for(setting), settings.get(setting.name)));
  }
  const std::string output = run_probe("tuning-probe", flags);
  std::vector<double> times;
  for (std::string_view rest = output; !rest.empty();) {
    times.push_back(std::strtod(std::string(host::take_field(rest, '\n')).c_str(), nullptr));
  }
  if (times.empty() || std::ranges::min(times) <= 0) {
    throw CommandError(1, "the measurements are incomplete");
  }
  return times;
}

/// Says on standard error what it found, since the profile may go to standard output.
std::string measure_profile(int rounds) {
  constexpr int fewest_sound_rounds = 4;
  if (rounds < fewest_sound_rounds) {
    complain(fmt::format("warning: with fewer than {} rounds, noise may win", fewest_sound_rounds));
  }
  forget_settings();
  const auto [settings, speed_up] = search_settings(time_transfers, rounds);
  for (const std::string_view name : host::tunable_settings) {
    const std::string usual = Settings().get(name);
    if (settings.get(name) == usual) continue;
    complain(fmt::format("{} = {}, in place of {}", name, settings.get(name), usual));
  }
  complain(
      speed_up
          ? fmt::format("that is {:.0f}% faster than the defaults, over sizes from 8 KiB to 8 MiB",
                        100 * (*speed_up - 1))
          : "no value is clearly faster than the defaults");
  return host::profile_text(settings);
}

// A job that starts meanwhile must find the old profile or the new one, whole.
void measure_into_file(const std::string& path, int rounds) {
  std::error_code error;
  const std::filesystem::path target = std::filesystem::weakly_canonical(path, error);
  const std::string draft = fmt::format("{}.{:x}", target.string(), host::random_bits());
  if (!error &&
      access(target.parent_path().empty() ? "." : target.parent_path().c_str(), W_OK) != 0) {
    error.assign(errno, std::generic_category());
  }
  if (error) refuse("cannot write {}: {}", path, error.message());
  const std::string text = measure_profile(rounds);
  try {
    OutputFile(draft).replace_with(text);
    std::filesystem::rename(draft, target);
  } catch (const std::exception&) {
    std::filesystem::remove(draft, error);
    throw;
  }
}

void write_own_profile(int rounds) {
  const std::filesystem::path path = host::own_profile_path(std::getenv);
  if (path.empty()) refuse("HOME is not set, so the profile needs --output FILE");
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  if (error) refuse("cannot make {}: {}", path.parent_path().string(), error.message());
  measure_into_file(path, rounds);
  complain(fmt::format("later runs use {}", path.string()));
}

bool can_be_replaced(const std::string& path) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  // /dev/stdout may lead to a log.
  return !path.starts_with("/dev/std") && !path.starts_with("/dev/fd/") &&
         (!exists(status) || is_regular_file(status));
}

}  // namespace

void tune(Arguments arguments) {
  const auto asks_for_help = [](const std::string& word) {
    return word == "-h" || word == "--help";
  };
  if (std::ranges::any_of(arguments, asks_for_help)) return print(tune_usage);
  const TuneOptions options = parse_tune_options(arguments);
  if (host::count_usable_cores() < 2) {
    throw CommandError(1, "tuning needs two cores, and this process may use only one");
  }
  if (options.output.empty()) return write_own_profile(options.rounds);
  if (can_be_replaced(options.output)) return measure_into_file(options.output, options.rounds);
  const OutputFile file(options.output);
  file.replace_with(measure_profile(options.rounds));
}

}  // namespace tutti::cli
