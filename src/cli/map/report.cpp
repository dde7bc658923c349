#include "cli/map/report.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/map/options.hpp"

namespace tutti::cli {
namespace {

using Json = nlohmann::ordered_json;
using placement::Grid;
using placement::Score;

std::vector<int> lengths_of(const Grid& grid) {
  std::vector<int> lengths;
  for (const Grid::Axis& axis : grid.axes) lengths.push_back(axis.length);
  return lengths;
}

std::string_view name_of(placement::Objective objective) {
  return objective_names[static_cast<std::size_t>(objective)];
}

std::string table_row(const Outcome& outcome, std::string_view name, const Score& score) {
  return fmt::format("{:<9}{:>11}{:>11.3f}{:>11}{:>9}{:>9}\n", name, score.hops,
                     outcome.mean_hops(score), score.cut, score.longest, score.load);
}

Json to_json(const Score& score) {
  return {
      {"hops", score.hops}, {"cut", score.cut}, {"longest", score.longest}, {"load", score.load}};
}

}  // namespace

std::string describe_grid(const Grid& grid) {
  std::string periods;
  for (const Grid::Axis& axis : grid.axes) periods += axis.periodic ? ",1" : ",0";
  std::string sides = placement::spell_sides(lengths_of(grid));
  if (periods.find('1') == std::string::npos) return sides;
  if (periods.find('0') == std::string::npos) return sides + ", periodic";
  return fmt::format("{}, periodic {}", sides, periods.substr(1));
}

std::string describe_target(const placement::Target& target) {
  constexpr std::size_t longest_list = 60;
  std::string text = target.shape().shorthand();
  if (target.has_zones() && text.size() > longest_list) {
    text = fmt::format("{} zones", target.shape().zones.size());
  }
  if (target.size() < target.shape().host_count()) {
    text = fmt::format("{} nodes of {}", target.size(), text);
  }
  const int fewest = target.smallest_capacity();
  const int most = target.largest_capacity();
  return fmt::format("{}, {}{} slot{} a node", text,
                     fewest < most ? fmt::format("{} to ", fewest) : "", most, most > 1 ? "s" : "");
}

std::string text_report(const Outcome& outcome) {
  return fmt::format("Grid:      {} ({} ranks, {} edges)\n", describe_grid(outcome.grid),
                     outcome.grid.cells(), outcome.edges) +
         fmt::format("Machine:   {}\nObjective: {}\nStrategy:  {}\n\n",
                     describe_target(outcome.target), name_of(outcome.objective),
                     outcome.chosen.strategy) +
         fmt::format("{:>20}{:>11}{:>11}{:>9}{:>9}\n", "hops", "mean hops", "cut", "longest",
                     "load") +
         table_row(outcome, "identity", outcome.identity.score) +
         table_row(outcome, "placed", outcome.chosen.score);
}

std::string json_report(const Outcome& outcome) {
  Json periods = Json::array();
  for (const Grid::Axis& axis : outcome.grid.axes) periods.push_back(axis.periodic);
  Json hosts = Json::array();
  for (const int node : outcome.chosen.nodes) hosts.push_back(outcome.target.host(node));
  Json report;
  report["grid"] = lengths_of(outcome.grid);
  report["periodic"] = std::move(periods);
  report["edges"] = outcome.edges;
  report["machine"] = outcome.target.shape().shorthand();
  report["objective"] = name_of(outcome.objective);
  report["strategy"] = outcome.chosen.strategy;
  report["score"] = to_json(outcome.chosen.score);
  report["identity"] = to_json(outcome.identity.score);
  report["node"] = std::move(hosts);
  return report.dump() + '\n';
}

}  // namespace tutti::cli
