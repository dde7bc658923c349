#include "cli/sweep/results.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace tutti::sweep {
namespace {

/// The standard deviation over the mean. An idle machine stays well below it.
constexpr double most_spread = 0.2;

void add_rows(Results& results) {
  const Grid& grid = results.grid;
  struct Tally {
    std::vector<double> seconds;
    double waiting = 0, whole = 0;
    int failed = 0;
  };
  std::vector<Tally> tallies(grid.points.size());
  for (const Run& run : grid.runs) {
    Tally& tally = tallies[run.point];
    if (run.result && !run.has_succeeded()) ++tally.failed;
    if (!run.has_succeeded()) continue;
    tally.seconds.push_back(run.result->seconds);
    tally.waiting += run.result->waiting_seconds;
    tally.whole += run.result->waiting_seconds + run.result->computing_seconds;
    results.with_region += run.result->has_region ? 1 : 0;
  }
  for (std::size_t index = 0; index < tallies.size(); ++index) {
    const Tally& tally = tallies[index];
    Row row{&grid.points[index], Sample::of(tally.seconds), tally.failed};
    if (row.sample.count > 0) row.seconds = estimate_mean(row.sample);
    if (tally.whole > 0) row.waiting = tally.waiting / tally.whole;
    results.succeeded += row.sample.count;
    results.failed += row.failed;
    results.has_several_ranks |= row.point->ranks != grid.points[0].ranks;
    results.rows.push_back(row);
  }
}

/// The base of a curve is its first point that took any time.
void add_speedups(Results& results) {
  const Row* base = nullptr;
  for (Row& row : results.rows) {
    if (base != nullptr && base->point->choices != row.point->choices) base = nullptr;
    if (row.sample.mean <= 0) continue;
    if (base == nullptr) base = &row;
    const Estimate ratio = base == &row ? Estimate{1} : estimate_ratio(base->sample, row.sample);
    row.base_ranks = base->point->ranks;
    const double growth = static_cast<double>(row.point->ranks) / row.base_ranks;
    row.speedup = results.is_weak() ? ratio.times(growth) : ratio;
    row.efficiency = row.speedup->times(1 / growth);
  }
}

/// Sentences that differ only in their figures count as one, which the last run speaks for.
Words gather_left_out(const Grid& grid) {
  struct Kind {
    std::string sentence;
    const Run* run = nullptr;
    bool differs = false;
  };
  std::map<std::string, Kind> kinds;
  for (const Run& run : grid.runs) {
    for (const std::string& sentence : run.has_succeeded() ? run.result->left_out : Words()) {
      std::string key;
      for (std::string_view rest = sentence; !rest.empty();) {
        const std::string_view word = take_field(rest, ' ');
        const bool is_figure = word.find_first_of("0123456789") != std::string_view::npos;
        if (is_figure) take_field(rest, ' ');  // Its unit.
        key += is_figure ? "#" : word;
      }
      Kind& kind = kinds[key];
      kind = {sentence, &run, kind.differs || (kind.run != nullptr && kind.sentence != sentence)};
    }
  }
  Words sentences;
  for (const auto& [key, kind] : kinds) {
    sentences.push_back(kind.differs ? fmt::format("{} (at {}; other runs have other figures)",
                                                   kind.sentence,
                                                   grid.describe(grid.points[kind.run->point]))
                                     : kind.sentence);
  }
  return sentences;
}

bool is_unsteady(const Row& row) {
  return row.point->measures_computing && row.sample.deviation > most_spread * row.sample.mean;
}

void add_cautions(Results& results) {
  if (results.with_region > 0 && results.with_region < results.succeeded) {
    results.cautions.push_back(
        fmt::format("Only {} of {} runs marked a region. The others' times are of the whole run.",
                    results.with_region, results.succeeded));
  }
  if (results.grid.arguments_follow_ranks && !results.grid.options.scaling) {
    results.cautions.emplace_back(
        "The arguments depend on n, but the efficiency is that of strong scaling. If the problem "
        "grows with n, add --scaling weak.");
  }
  if (const auto count = std::ranges::count_if(results.rows, is_unsteady); count > 0) {
    results.cautions.push_back(
        fmt::format("At {} of {} points, the repeats spread by over {:.0f}%. Other work on this "
                    "machine may have "
                    "disturbed the measured computing; --fresh runs them again.",
                    count, results.rows.size(), 100 * most_spread));
  }
  std::set<int> bases;
  for (const Row& row : results.rows) {
    if (row.speedup) bases.insert(row.base_ranks);
  }
  if (bases.size() > 1) {
    results.cautions.emplace_back(
        "The curves start at different rank counts, so their speed-ups have different bases.");
  }
}

}  // namespace

Results::Results(const Grid& runs_of) : grid(runs_of), left_out(gather_left_out(runs_of)) {
  for (std::size_t index = 0; index < grid.options.variables.size(); ++index) {
    if (variable(index).values.size() > 1) varying.push_back(index);
  }
  add_rows(*this);
  if (has_several_ranks) add_speedups(*this);
  add_cautions(*this);
}

}  // namespace tutti::sweep
