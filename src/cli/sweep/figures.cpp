#include "cli/sweep/figures.hpp"

#include <algorithm>
#include <map>

#include "cli/sweep/tables.hpp"

namespace tutti::sweep {
namespace {

constexpr std::size_t most_curves = 8;

using Indices = std::vector<std::size_t>;

/// What each varying variable does in the figures.
struct Roles {
  std::optional<std::size_t> along;  ///< Nothing for the ranks.
  Indices in_curves, in_figures;
};

Roles assign_roles(const Results& results) {
  const auto count = [&](std::size_t index) { return results.variable(index).values.size(); };
  Roles roles;
  if (!results.has_several_ranks && !results.varying.empty()) {
    // The platform is the last choice, as it is no quantity.
    roles.along = std::ranges::max(
        results.varying, {}, [&](std::size_t index) { return index == 0 ? 0 : count(index); });
  }
  std::size_t curves = 1;
  for (const std::size_t index : results.varying) {
    if (index == roles.along) continue;
    const bool fits = roles.in_curves.empty() || curves * count(index) <= most_curves;
    (fits ? roles.in_curves : roles.in_figures).push_back(index);
    if (fits) curves *= count(index);
  }
  return roles;
}

Indices choices_of(const Point& point, const Indices& variables) {
  Indices choices;
  for (const std::size_t index : variables) choices.push_back(point.choices[index]);
  return choices;
}

std::string label_of(const Results& results, const Point& point, const Indices& variables) {
  Words parts;
  for (const std::size_t index : variables) {
    const std::string& value = results.value(point, index);
    parts.push_back(index == 0 ? value
                               : fmt::format("{} = {}", results.variable(index).name, value));
  }
  return join(parts, ", ");
}

/// Values stand at their numbers if they ascend and have one unit, and otherwise evenly.
void place_values(const Words& values, Plot& plot) {
  std::vector<Plot::Tick>& ticks = plot.x_ticks;
  std::optional<std::string_view> unit;
  bool are_numbers = true;
  plot.joins_marks = std::ranges::all_of(
      values, [](std::string_view value) { return take_number<double>(value).has_value(); });
  for (const std::string& value : values) {
    std::string_view rest = value;
    const double number = take_number<double>(rest).value_or(-1);
    are_numbers &= number >= 0 && number < 1e300 && rest == unit.value_or(rest) &&
                   (ticks.empty() || number > ticks.back().at);
    unit = rest;
    ticks.push_back({number, value});
  }
  if (are_numbers && !unit->empty()) plot.x_title += fmt::format(" ({})", *unit);
  for (std::size_t index = 0; index < ticks.size(); ++index) {
    if (are_numbers) ticks[index].label.resize(values[index].size() - unit->size());
    if (!are_numbers) ticks[index].at = static_cast<double>(index);
  }
}

/// A plot with its horizontal axis.
Plot make_frame(const Results& results, const Roles& roles) {
  Plot plot{.x_title = "Ranks"};
  if (roles.along) {
    plot.x_title = results.variable(*roles.along).name;
    place_values(results.variable(*roles.along).values, plot);
  } else {
    std::map<int, std::string> counts;
    for (const Point& point : results.grid.points)
      counts[point.ranks] = std::to_string(point.ranks);
    for (const auto& [ranks, label] : counts) plot.x_ticks.push_back({1.0 * ranks, label});
  }
  const std::vector<Plot::Tick>& ticks = plot.x_ticks;
  const bool is_even = ticks.size() > 2 && ticks.back().at - ticks[ticks.size() - 2].at <
                                               1.001 * (ticks[1].at - ticks[0].at);
  plot.is_x_logarithmic = ticks[0].at > 0 && !is_even;
  return plot;
}

std::string hint_for(const Results& results, const Row& row) {
  std::string hint = results.grid.describe(*row.point);
  if (row.seconds) hint += '\n' + spell_seconds(row.seconds->value);
  if (row.speedup) {
    hint += fmt::format(", speed-up {:.2f}, efficiency {:.0f}%", row.speedup->value,
                        100 * row.efficiency->value);
  }
  if (row.failed > 0) hint += fmt::format("\n{} of {} runs failed", row.failed, row.point->repeats);
  return hint;
}

using Curves = std::map<Indices, std::vector<const Row*>>;

Plot make_plot(const Results& results, const Roles& roles, const Curves& curves, Plot plot,
               std::optional<Estimate> Row::*figure, double factor) {
  const Indices labelled =
      roles.in_curves.empty() && roles.along != 0 ? Indices{0} : roles.in_curves;
  std::map<Indices, int> shapes;
  for (const auto& [choices, rows] : curves) {
    Plot::Curve& curve = plot.curves.emplace_back();
    curve.label = label_of(results, *rows[0]->point, labelled);
    // The first variable has the colours, and the others the shapes, if there are others.
    curve.colour = choices.empty() ? 0 : static_cast<int>(choices[0]);
    const Indices shaping(choices.begin() + (choices.size() > 1 ? 1 : 0), choices.end());
    curve.shape = shapes.emplace(shaping, shapes.size()).first->second;
    for (const Row* row : rows) {
      const Point& point = *row->point;
      curve.marks.push_back(
          {roles.along ? plot.x_ticks[point.choices[*roles.along]].at : point.ranks,
           row->*figure ? std::optional((row->*figure)->times(factor)) : std::nullopt,
           hint_for(results, *row), row->failed > 0});
    }
  }
  return plot;
}

/// Its name, and how many of it make a second.
std::pair<const char*, double> unit_of_time(const Curves& curves) {
  double longest = 0;
  for (const auto& [choices, rows] : curves) {
    for (const Row* row : rows) longest = std::max(longest, row->sample.mean);
  }
  if (longest >= 1 || longest == 0) return {"s", 1};
  return longest >= 1e-3 ? std::pair("ms", 1e3) : std::pair("µs", 1e6);
}

Figure make_figure(const Results& results, const Roles& roles, const Plot& frame,
                   const Curves& curves) {
  const auto [unit, factor] = unit_of_time(curves);
  Figure figure{label_of(results, *curves.begin()->second[0]->point, roles.in_figures),
                make_plot(results, roles, curves, frame, &Row::seconds, factor)};
  figure.time.y_title = fmt::format("Simulated time ({})", unit);
  figure.time.logarithm_base = 10;
  double base = 0;
  for (const auto& [choices, rows] : curves) {
    for (const Row* row : rows) {
      if (row->speedup && (base == 0 || row->base_ranks < base)) base = row->base_ranks;
    }
  }
  if (base == 0) return figure;
  const double last = frame.x_ticks.back().at;
  figure.speedup = make_plot(results, roles, curves, frame, &Row::speedup, 1);
  figure.speedup->y_title = results.is_weak() ? "Scaled speed-up" : "Speed-up";
  figure.speedup->logarithm_base = frame.is_x_logarithmic ? 2 : 0;
  figure.speedup->ideal = {{base, 1}, {last, last / base}};
  figure.efficiency = make_plot(results, roles, curves, frame, &Row::efficiency, 100);
  figure.efficiency->y_title = "Parallel efficiency (%)";
  figure.efficiency->ideal = {{base, 100}, {last, 100}};
  return figure;
}

}  // namespace

std::vector<Figure> make_figures(const Results& results) {
  const Roles roles = assign_roles(results);
  std::map<Indices, Curves> groups;
  for (const Row& row : results.rows) {
    Curves& curves = groups[choices_of(*row.point, roles.in_figures)];
    curves[choices_of(*row.point, roles.in_curves)].push_back(&row);
  }
  const Plot frame = make_frame(results, roles);
  std::vector<Figure> figures;
  for (const auto& [choices, curves] : groups) {
    figures.push_back(make_figure(results, roles, frame, curves));
  }
  return figures;
}

}  // namespace tutti::sweep
