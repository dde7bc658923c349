#include "cli/sweep/tables.hpp"

#include <algorithm>
#include <functional>

#include "profile/wording.hpp"

namespace tutti::sweep {
namespace {

constexpr std::string_view point_columns = "ranks,machine,command";
constexpr std::string_view run_columns =
    "repeat,run_seed,status,seconds,timed,simulated_seconds,computing_seconds,waiting_seconds,"
    "messages,bytes,real_seconds,failure,left_out,folder";
constexpr std::string_view mean_columns =
    "runs,failed,seconds,seconds_low,seconds_high,seconds_deviation,base_ranks,speedup,speedup_low,"
    "speedup_high,efficiency,efficiency_low,efficiency_high";

/// A spreadsheet would take some texts for formulas, even in quotes.
std::string csv_field(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0 && !parse_number<double>(text)) text.insert(0, "'");
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string csv_header(const Results& results, std::string_view columns) {
  std::string line;
  for (const Variable& variable : results.grid.options.variables) line += variable.name + ',';
  return fmt::format("{}{},{}\n", line, point_columns, columns);
}

std::string csv_point(const Results& results, const Point& point) {
  std::string line;
  for (std::size_t index = 0; index < point.choices.size(); ++index) {
    line += csv_field(results.value(point, index)) + ',';
  }
  return fmt::format("{}{},{},{}", line, point.ranks, csv_field(point.machine),
                     csv_field(command_line(point.command)));
}

std::string csv_estimate(const std::optional<Estimate>& estimate) {
  if (!estimate) return ",,";
  if (!estimate->interval) return fmt::format("{:.9g},,", estimate->value);
  return fmt::format("{:.9g},{:.9g},{:.9g}", estimate->value, estimate->interval->low,
                     estimate->interval->high);
}

/// The fields from `status` to `left_out`.
std::string csv_result(const std::optional<Result>& result) {
  if (!result) return ",,,,,,,,,,";
  if (result->status != 0) {
    return fmt::format("{},,,,,,,,,{},", result->status, csv_field(result->failure));
  }
  return fmt::format("0,{:.9g},{},{:.9g},{:.9g},{:.9g},{},{},{:.3f},,{}", result->seconds,
                     result->has_region ? "region" : "run", result->simulated_seconds,
                     result->computing_seconds, result->waiting_seconds, result->messages,
                     result->bytes, result->real_seconds, csv_field(join(result->left_out, " ")));
}

std::string spell_factor(double factor) {
  return fmt::format("{:.{}f}", factor, factor >= 99.95 ? 0 : factor >= 9.995 ? 1 : 2);
}

std::string spell_interval(const std::optional<Estimate>& time) {
  if (!time || !time->interval || time->value <= 0) return {};
  const std::string share = profile::spell_share(time->interval->high - time->value, time->value);
  return share.starts_with('<') ? share : "±" + share;
}

std::string spell_runs(const Row& row) {
  if (row.sample.count == row.point->repeats) return std::to_string(row.sample.count);
  return fmt::format("{} of {}", row.sample.count, row.point->repeats);
}

/// In characters of UTF-8.
std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0) != 0x80; });
}

using Cell = std::function<std::string(const Row&)>;

/// Leaves the column out if it would be empty.
void add_column(Table& table, const Results& results, const std::string& heading,
                const Cell& cell) {
  if (std::ranges::all_of(results.rows, [&](const Row& row) { return cell(row).empty(); })) return;
  table.headings.push_back(heading);
  for (std::size_t index = 0; index < results.rows.size(); ++index) {
    table.cells[index].push_back(cell(results.rows[index]));
  }
}

void add_figures(Table& table, const Results& results) {
  const auto add = [&](const char* heading, const Cell& cell) {
    add_column(table, results, heading, cell);
  };
  add("Ranks", [](const Row& row) { return std::to_string(row.point->ranks); });
  add("Runs", spell_runs);
  add("Time", [](const Row& row) -> std::string {
    if (row.seconds) return spell_seconds(row.seconds->value);
    return row.failed > 0 ? "failed" : "not run";
  });
  add("95% CI", [](const Row& row) { return spell_interval(row.seconds); });
  add("Speed-up",
      [](const Row& row) { return row.speedup ? spell_factor(row.speedup->value) : ""; });
  add("Efficiency", [](const Row& row) {
    return row.efficiency ? profile::spell_share(row.efficiency->value, 1) : "";
  });
  add("Waiting",
      [](const Row& row) { return row.waiting ? profile::spell_share(*row.waiting, 1) : ""; });
}

}  // namespace

void check_column_names(const Options& options) {
  const std::string taken = fmt::format(",{},{},{},", point_columns, run_columns, mean_columns);
  for (const Variable& variable : options.variables) {
    if (variable.kind == Variable::Kind::parameter &&
        taken.find(',' + variable.name + ',') != std::string::npos) {
      refuse("--param {} has the name of a column of the results; rename it", variable.name);
    }
  }
}

std::string runs_csv(const Results& results) {
  std::vector<const Run*> runs;
  for (const Run& run : results.grid.runs) runs.push_back(&run);
  std::ranges::stable_sort(runs, {}, &Run::point);
  std::string text = csv_header(results, run_columns);
  for (const Run* run : runs) {
    text += fmt::format("{},{},{},{},{}\n", csv_point(results, results.grid.points[run->point]),
                        run->repeat, run->seed, csv_result(run->result),
                        run->result ? run->folder : "");
  }
  return text;
}

std::string means_csv(const Results& results) {
  std::string text = csv_header(results, mean_columns);
  for (const Row& row : results.rows) {
    text += fmt::format("{},{},{},{},{},{},{},{}\n", csv_point(results, *row.point),
                        row.sample.count, row.failed, csv_estimate(row.seconds),
                        row.sample.count > 1 ? fmt::format("{:.9g}", row.sample.deviation) : "",
                        row.speedup ? std::to_string(row.base_ranks) : "",
                        csv_estimate(row.speedup), csv_estimate(row.efficiency));
  }
  return text;
}

std::string spell_seconds(double seconds) { return profile::spell_time(seconds * 1e9); }

Table::Table(const Results& results) : cells(results.rows.size()) {
  add_column(*this, results, "Machine", [](const Row& row) { return row.point->machine; });
  for (const std::size_t index : results.varying) {
    if (index == 0) continue;
    add_column(*this, results, results.variable(index).name,
               [&](const Row& row) { return results.value(*row.point, index); });
  }
  if (results.grid.arguments_follow_ranks) {
    add_column(*this, results, "Arguments", [](const Row& row) {
      return command_line(Arguments(row.point->command).subspan(1));
    });
  }
  text_columns = headings.size();
  add_figures(*this, results);
}

std::string Table::as_text() const {
  std::vector<Words> lines{headings};
  lines.insert(lines.end(), cells.begin(), cells.end());
  std::vector<std::size_t> widths(headings.size());
  for (const Words& line : lines) {
    for (std::size_t index = 0; index < line.size(); ++index) {
      widths[index] = std::max(widths[index], width_of(line[index]));
    }
  }
  std::string text;
  for (Words& line : lines) {
    for (std::size_t index = 0; index < line.size(); ++index) {
      std::string& cell = line[index];
      std::ranges::replace_if(
          cell, [](unsigned char byte) { return byte < ' '; }, '?');
      cell.insert(index < text_columns ? cell.size() : 0, widths[index] - width_of(cell), ' ');
    }
    text += fmt::format("{}\n", trim(join(line, "  ")));
  }
  return text;
}

}  // namespace tutti::sweep
