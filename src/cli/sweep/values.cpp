#include "cli/sweep/values.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "profile/json_text.hpp"

namespace tutti::sweep {
namespace {

constexpr std::string_view unit_letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwyz";

struct Quantity {
  double number = 0;
  std::string_view unit;
};

std::optional<Quantity> take_quantity(std::string_view& text) {
  const std::optional<double> number = take_number<double>(text);
  if (!number || !std::isfinite(*number)) return std::nullopt;
  const std::string_view unit = text.substr(0, text.find_first_not_of(unit_letters));
  text.remove_prefix(unit.size());
  return Quantity{*number, unit};
}

/// Nothing if the item is not meant as a range, as ../site.xml is not.
std::optional<Words> expand_range(std::string_view flag, std::string_view item) {
  const std::size_t dots = item.find("..");
  if (dots == std::string_view::npos || item.find('/') != std::string_view::npos) return {};
  std::string_view left = item.substr(0, dots);
  std::string_view rest = item.substr(dots + 2);
  const std::optional<Quantity> first = take_quantity(left);
  if (!first || !left.empty()) return {};
  const std::optional<Quantity> last = take_quantity(rest);
  const bool adds = rest.starts_with('+');
  std::optional<Quantity> step = Quantity{2};
  if (adds || rest.starts_with('x')) step = take_quantity(rest = rest.substr(1));
  if (!last || !step || !rest.empty()) {
    refuse("{}: \"{}\" is no range; write one like 8..512, 8..512x4 or 10..50+10", flag, item);
  }
  const std::string_view unit = last->unit;
  if ((!first->unit.empty() && first->unit != unit) ||
      (!step->unit.empty() && step->unit != unit)) {
    refuse("{}: the numbers of \"{}\" must have the same unit", flag, item);
  }
  if (last->number < first->number) refuse("{}: \"{}\" must go upward", flag, item);
  if (adds ? step->number <= 0 : step->number <= 1 || first->number <= 0) {
    refuse("{}: \"{}\" never reaches its end; a range doubles, unless it has a step as in 0..8+2",
           flag, item);
  }
  Words values;
  for (double index = 0;; ++index) {
    const double value =
        adds ? first->number + index * step->number : first->number * std::pow(step->number, index);
    if (value > last->number + 1e-13 * std::abs(last->number)) return values;
    if (values.size() == most_runs) refuse("{}: \"{}\" has over {} values", flag, item, most_runs);
    values.push_back(fmt::format("{:.14g}{}", value, unit));
  }
}

Words split_at_commas(std::string_view list) {
  Words items(1);
  for (; !list.empty(); list.remove_prefix(1)) {
    if (list.starts_with(',')) {
      items.emplace_back();
      continue;
    }
    if (list.starts_with("\\,")) list.remove_prefix(1);
    items.back() += list.front();
  }
  return items;
}

}  // namespace

void add_values(std::string_view flag, std::string_view list, Words& values) {
  std::set<std::string> known(values.begin(), values.end());
  const Words items = split_at_commas(list);
  const bool has_units =
      flag.ends_with("bandwidth") || flag.ends_with("latency") || flag.ends_with("speed");
  const std::string_view last = trim(items.back());
  const std::string_view unit =
      has_units ? last.substr(last.find_last_not_of(unit_letters) + 1) : "";
  for (const std::string& spaced : items) {
    std::string item(trim(spaced));
    // As in 1,10GBps.
    if (parse_number<double>(item)) item += unit;
    if (item.empty()) refuse("{}: \"{}\" has an empty value", flag, list);
    for (const std::string& value : expand_range(flag, item).value_or(Words{item})) {
      if (known.insert(value).second) values.push_back(value);
    }
    if (values.size() > most_runs) refuse("{} has over {} values", flag, most_runs);
  }
}

std::string join(const Words& words, std::string_view separator) {
  std::string text;
  for (const std::string& word : words) {
    if (&word != words.data()) text += separator;
    text += word;
  }
  return text;
}

std::string command_line(Arguments words) {
  Words quoted;
  std::ranges::transform(words, std::back_inserter(quoted), shell_word);
  return join(quoted, " ");
}

std::string as_utf8(const std::string& text) {
  return profile::Json::parse(profile::json_text(text)).get<std::string>();
}

}  // namespace tutti::sweep
