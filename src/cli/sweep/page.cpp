#include "cli/sweep/page.hpp"

#include <algorithm>
#include <map>

#include "cli/sweep/figures.hpp"
#include "cli/sweep/tables.hpp"
#include "profile/wording.hpp"

namespace tutti::sweep {
namespace {

#include "sweep_page.inc"

using profile::escape_html;
using profile::spell_count;

constexpr int most_failures_shown = 20;

std::string spell_summary(const Results& results) {
  const auto [least, most] = std::ranges::minmax(results.grid.points, {}, &Point::ranks);
  std::string text =
      results.has_several_ranks
          ? fmt::format("{} scaling from {} to {}", results.is_weak() ? "Weak" : "Strong",
                        least.ranks, spell_count(most.ranks, "rank"))
          : spell_count(most.ranks, "rank");
  text += fmt::format(" · {} at {}", spell_count(results.succeeded, "simulated run"),
                      spell_count(std::ssize(results.rows), "point"));
  if (results.succeeded == 0) return text;
  if (!results.grid.options.replays &&
      std::ranges::none_of(results.grid.points, &Point::measures_computing)) {
    text += " · computing is not measured";
  }
  return text +
         (results.with_region > 0 ? " · times of the marked region" : " · times of whole runs");
}

std::string failure_notice(const Results& results) {
  if (results.failed == 0) return {};
  std::string items;
  for (int shown = 0; const Run& run : results.grid.runs) {
    if (!run.result || run.has_succeeded() || shown++ >= most_failures_shown) continue;
    items += fmt::format("<li>{}: {} (<a href=\"{}/output.txt\">output</a>)</li>\n",
                         escape_html(results.grid.describe(results.grid.points[run.point])),
                         escape_html(run.result->failure), run.folder);
  }
  if (results.failed > most_failures_shown) items += "<li>The others are in runs.csv.</li>";
  return fmt::format(
      "<div class=\"notice failure\"><b>{} of {} failed.</b> The means are of the "
      "others.<ul>{}</ul></div>\n",
      results.failed, spell_count(std::ssize(results.grid.runs), "run"), items);
}

std::string spell_notices(const Results& results) {
  std::string html = failure_notice(results);
  if (results.missing() > 0) {
    html += fmt::format(
        "<p class=\"notice\"><b>The sweep is not complete.</b> It lacks {} of {}, "
        "which the same command adds.</p>\n",
        results.missing(), spell_count(std::ssize(results.grid.runs), "run"));
  }
  for (const std::string& caution : results.cautions) {
    html += fmt::format("<p class=\"notice\">{}</p>\n", escape_html(caution));
  }
  if (results.left_out.empty()) return html;
  html += "<div class=\"notice\"><b>What the times leave out</b><ul>";
  for (const std::string& sentence : results.left_out) {
    html += fmt::format("<li>{}</li>\n", escape_html(sentence));
  }
  return html + "</ul></div>\n";
}

std::string as_address(std::string_view svg) {
  std::string address = "data:image/svg+xml,";
  for (const unsigned char byte : svg) {
    const bool is_plain = byte >= ' ' && byte < 0x7f &&
                          std::string_view("\"#%&<>").find(byte) == std::string_view::npos;
    address += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return address;
}

std::string spell_plot(const char* title, const Plot& plot) {
  const std::string svg = draw(plot);
  return fmt::format(
      "<figure><figcaption><b>{}</b><a download=\"{}.svg\" href=\"{}\">Save as SVG</a>"
      "</figcaption>\n{}</figure>\n",
      title, lower_case(title), as_address(svg), svg);
}

std::string explain_bars(const Results& results) {
  const std::vector<Point>& points = results.grid.points;
  const int repeats = std::ranges::max(points, {}, &Point::repeats).repeats;
  if (repeats == 1) return "Each point is one run, so there are no error bars.";
  Words causes;
  if (std::ranges::any_of(points, &Point::measures_computing)) {
    causes.emplace_back("in the measured time of their computing");
  }
  if (std::ranges::any_of(points, &Point::first_seed)) {
    causes.emplace_back("in the seed of the random delays that lengthen their messages");
  }
  const bool are_all_there = results.succeeded == repeats * std::ssize(points);
  return fmt::format(
      "Points are means of {}{} runs, which differ {}. Bars are 95% confidence intervals of the "
      "mean, by Student’s t, and may be smaller than the marker. They do not hold the error of the "
      "model.",
      are_all_there ? "" : "up to ", repeats, join(causes, " and "));
}

std::string explain_speedup(const Results& results) {
  if (!results.has_several_ranks) return {};
  return fmt::format(" With T the mean time and n₀ the fewest ranks of the same curve, {}",
                     results.is_weak() ? "efficiency is T(n₀) / T(n), and scaled speed-up is that "
                                         "times n / n₀."
                                       : "speed-up is T(n₀) / T(n), and efficiency is that over "
                                         "n / n₀.");
}

std::string spell_figures(const Results& results) {
  if (results.succeeded == 0) return {};
  std::string html = "<section>";
  for (const Figure& figure : make_figures(results)) {
    if (!figure.heading.empty()) html += fmt::format("<h2>{}</h2>", escape_html(figure.heading));
    html += "<div class=\"plots\">" + spell_plot("Time", figure.time);
    if (figure.speedup) html += spell_plot("Speed-up", *figure.speedup);
    if (figure.efficiency) html += spell_plot("Efficiency", *figure.efficiency);
    html += "</div>\n";
  }
  return fmt::format("{}<p class=\"note\">{}{}</p></section>", html, explain_bars(results),
                     explain_speedup(results));
}

std::string spell_table(const Results& results) {
  const Table table(results);
  const auto spell_cells = [&](const char* tag, const Words& cells) {
    std::string html;
    for (std::size_t index = 0; index < cells.size(); ++index) {
      html +=
          fmt::format("<{0}{1}>{2}</{0}>", tag, index < table.text_columns ? " class=\"name\"" : "",
                      escape_html(cells[index]));
    }
    return html;
  };
  std::string html = fmt::format("<thead><tr>{}</tr></thead>\n", spell_cells("th", table.headings));
  for (std::size_t index = 0; index < results.rows.size(); ++index) {
    const Row& row = results.rows[index];
    const bool starts_curve = index > 0 && results.has_several_ranks &&
                              row.point->choices != results.rows[index - 1].point->choices;
    html += fmt::format("<tr class=\"{} {}\">{}</tr>\n", starts_curve ? "first" : "",
                        row.failed > 0 ? "failed" : "", spell_cells("td", table.cells[index]));
  }
  return html;
}

}  // namespace

std::string make_page(const Results& results, const std::string& typed) {
  const std::map<std::string_view, std::string> parts{
      {"style", std::string(page_css)},
      {"program", escape_html(join(results.grid.options.command, " "))},
      {"summary", spell_summary(results)},
      {"notices", spell_notices(results)},
      {"figures", spell_figures(results)},
      {"table", spell_table(results)},
      {"command", escape_html(typed)},
      {"version", std::string(trim(cli::version_line))}};
  std::string page;
  std::string_view rest = page_html;
  for (std::size_t mark = 0; (mark = rest.find("{{")) != std::string_view::npos;) {
    const std::size_t end = rest.find("}}", mark);
    page.append(rest.substr(0, mark)).append(parts.at(rest.substr(mark + 2, end - mark - 2)));
    rest.remove_prefix(end + 2);
  }
  return as_utf8(page.append(rest));
}

}  // namespace tutti::sweep
