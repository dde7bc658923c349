#include "machine/units.hpp"

#include <array>
#include <cmath>
#include <optional>
#include <span>

#include "machine/limits.hpp"
#include "machine/text.hpp"

namespace tutti::machine {
namespace {

using Prefixes = std::array<std::string_view, 8>;
constexpr Prefixes decimal{"k", "M", "G", "T", "P", "E", "Z", "Y"};
constexpr Prefixes binary{"Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "Zi", "Yi"};
constexpr Prefixes spelled{"kilo", "mega", "giga", "tera", "peta", "exa", "zetta", "yotta"};

struct Unit {
  std::string_view symbol;
  double size = 1;
  const Prefixes* prefixes = nullptr;
  double step = 1000;  ///< From one prefix to the next.
};

constexpr std::array<Unit, 4> bandwidth_units{{{"Bps", 1, &decimal},
                                               {"Bps", 1, &binary, 1024},
                                               {"bps", 0.125, &decimal},
                                               {"bps", 0.125, &binary, 1024}}};
constexpr std::array<Unit, 9> time_units{{{"w", 604800},
                                          {"d", 86400},
                                          {"h", 3600},
                                          {"m", 60},
                                          {"s", 1},
                                          {"ms", 1e-3},
                                          {"us", 1e-6},
                                          {"ns", 1e-9},
                                          {"ps", 1e-12}}};
/// SimGrid documents "zettaflops", and reads "zetaflops".
constexpr std::array<Unit, 3> speed_units{
    {{"f", 1, &decimal}, {"flops", 1, &spelled}, {"zetaflops", 1e21}}};

std::optional<double> size_of(std::string_view word, const Unit& unit) {
  if (word == unit.symbol) return unit.size;
  if (unit.prefixes == nullptr || !word.ends_with(unit.symbol)) return std::nullopt;
  word.remove_suffix(unit.symbol.size());
  double size = unit.size;
  for (const std::string_view prefix : *unit.prefixes) {
    size *= unit.step;
    if (prefix == word) return size;
  }
  return std::nullopt;
}

/// A bare number is in the base unit, as in SimGrid.
double parse_quantity(std::string_view text, std::span<const Unit> units, std::string_view kind,
                      std::string_view examples) {
  std::string_view rest = trim(text);
  if (rest.starts_with('+')) rest.remove_prefix(1);
  // A number that is out of range has a start that is not.
  std::string_view start = rest.substr(0, 3);
  if (std::isnan(take_number<double>(start).value_or(NAN))) {
    fail(ErrorClass::arg, "{} is not a {}; write one like {}", quote(text), kind, examples);
  }
  const double number = take_number<double>(rest).value_or(INFINITY);
  const std::string_view word = number == INFINITY ? "" : trim(rest);
  std::optional<double> size = word.empty() ? std::optional(1.0) : std::nullopt;
  for (const Unit& unit : units) {
    if (!size) size = size_of(word, unit);
  }
  if (!size) {
    fail(ErrorClass::arg, "{} has the unknown unit {}; write a {} like {}", quote(text),
         quote(word), kind, examples);
  }
  if (number < 0) fail(ErrorClass::arg, "{} is a {} below zero", quote(text), kind);
  if (!std::isfinite(number * *size)) {
    fail(ErrorClass::arg, "{} is out of range for a {}", quote(text), kind);
  }
  return number * *size;
}

double above_zero(double quantity, std::string_view text, std::string_view kind) {
  if (quantity == 0) fail(ErrorClass::arg, "{} is no {}: it must be above zero", quote(text), kind);
  return quantity;
}

double parse_rate(std::string_view text, std::span<const Unit> units, std::string_view kind,
                  std::string_view examples) {
  const double rate = parse_quantity(text, units, kind, examples);
  if (rate != 0 && (rate < least_rate || rate > most_rate)) {
    fail(ErrorClass::arg, "{} is out of range for a {}, which is from {}{} to {}{}", quote(text),
         kind, least_rate, units[0].symbol, most_rate, units[0].symbol);
  }
  return rate;
}

}  // namespace

double parse_bandwidth_or_zero(std::string_view text) {
  return parse_rate(text, bandwidth_units, "bandwidth", "10GBps, 100kBps, 1GiBps or 40Gbps");
}

double parse_bandwidth(std::string_view text) {
  return above_zero(parse_bandwidth_or_zero(text), text, "bandwidth");
}

double parse_time(std::string_view text) {
  return parse_quantity(text, time_units, "time", "1s, 2ms, 1.5us or 100ns");
}

double parse_latency(std::string_view text) {
  const double latency = parse_time(text);
  if (latency > most_latency) {
    fail(ErrorClass::arg, "{} is out of range for a latency, which is at most an hour",
         quote(text));
  }
  return latency;
}

double parse_speed_or_zero(std::string_view text) {
  return parse_rate(text, speed_units, "speed", "1Gf, 500Mf or 2teraflops");
}

double parse_speed(std::string_view text) {
  return above_zero(parse_speed_or_zero(text), text, "speed");
}

}  // namespace tutti::machine
