#include "sim/network/model.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sim/network/platform_settings.hpp"

namespace tutti::sim {
namespace {

constexpr double least_factor = 1e-9, most_factor = 1e9;

/// SimGrid's model of InfiniBand is its smpi, with penalties for flows that meet.
Model named_by_platform(std::string_view name) {
  if (lower_case(trim(name)) != "ib") return Model::named(trim(name));
  Model model = Model::named("smpi");
  model.left_out.emplace_back(
      "The platform's model IB runs as smpi, with no penalties for contention.");
  return model;
}

template <class Action>
void blaming(std::string_view file_name, const machine::Property& property, Action action) {
  try {
    action();
  } catch (const Error& error) {
    fail(ErrorClass::arg, "{}:{}: {}: {}", file_name, property.line, property.name, error.what());
  }
}

}  // namespace

Factors::Factors(std::string_view text) {
  for (std::string_view rest = text; !trim(rest).empty();) {
    std::string_view step = take_field(rest, ';');
    const bool has_size = step.find(':') != std::string_view::npos;
    const double bytes = has_size ? parse_amount(take_field(step, ':')) : -1;
    steps_.emplace_back(static_cast<Count>(bytes), parse_amount(step));
    if (steps_.back().second < least_factor || steps_.back().second > most_factor) {
      fail(ErrorClass::arg, "a factor must be from {} to {}", least_factor, most_factor);
    }
  }
  if (steps_.empty()) fail(ErrorClass::arg, "there is no factor");
  std::ranges::sort(steps_);
}

double Factors::at(Count bytes) const {
  const auto above = std::ranges::lower_bound(steps_, bytes, {}, &std::pair<Count, double>::first);
  return above == steps_.begin() ? 1 : std::prev(above)->second;
}

Model Model::named(std::string_view name) {
  if (lower_case(name) == "cm02") return {"cm02"};
  if (lower_case(name) == "lv08") return {"lv08", Factors("13.01"), Factors("0.97"), 20537};
  if (lower_case(name) != "smpi") {
    fail(ErrorClass::arg, "there is no model \"{}\", only smpi, lv08 and cm02", name);
  }
  return {"smpi",
          Factors("0:2.01467;257:1.95341;732:1.9503;1426:1.61075;3484:1.88101;5776:2.18796;"
                  "9376:2.59299;15424:3.48845;65472:11.6436"),
          Factors("0:0.812084;257:0.338112;732:0.341987;1426:0.608902;3484:0.77493;5776:1.08739;"
                  "9376:0.58729;15424:0.697866;65472:0.940694"),
          8775};
}

Model Model::configured(const std::optional<std::string>& name, std::string_view file_name,
                        std::span<const machine::Property> properties) {
  Model model = named(name.value_or("smpi"));
  for (const machine::Property& property : properties) {
    if (name || property.name != "network/model") continue;
    blaming(file_name, property, [&] { model = named_by_platform(property.value); });
  }
  for (const machine::Property& property : properties) {
    blaming(file_name, property, [&] { apply_setting(property.name, property.value, model); });
  }
  return model;
}

}  // namespace tutti::sim
