#include "diagnosis/rank_set.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tutti::diagnosis {
namespace {

constexpr std::size_t most_named_runs = 3;

}  // namespace

RankSet RankSet::of(std::span<const int> ranks) {
  RankSet set;
  for (std::size_t first = 0, end = 0; first < ranks.size(); first = end) {
    const int stride = first + 1 < ranks.size() ? ranks[first + 1] - ranks[first] : 1;
    for (end = first + 1; end < ranks.size() && ranks[end] - ranks[end - 1] == stride;) ++end;
    // Any two ranks are evenly spaced, and the second may start a longer run.
    if (stride > 1 && end - first < 3) end = first + 1;
    set.runs.push_back({ranks[first], stride, static_cast<int>(end - first)});
  }
  return set;
}

bool RankSet::contains(int rank) const {
  return std::ranges::any_of(runs, [rank](const Run& run) {
    const int index = (rank - run.first) / run.stride;
    return index >= 0 && index < run.count && run.first + index * run.stride == rank;
  });
}

std::string name_ranks(std::span<const int> ranks) {
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  std::size_t named = 0;
  const RankSet set = RankSet::of(ranks);
  // One more run is no longer than "and 1 more".
  const std::size_t shown =
      set.runs.size() <= most_named_runs + 1 ? set.runs.size() : most_named_runs;
  for (const RankSet::Run& run : std::span(set.runs).first(shown)) {
    text += fmt::format("{}{}", named > 0 ? ", " : "", run.first);
    if (run.count > 1) text += fmt::format("-{}", run.first + (run.count - 1) * run.stride);
    if (run.count > 1 && run.stride > 1) text += fmt::format(" by {}", run.stride);
    named += static_cast<std::size_t>(run.count);
  }
  if (named < ranks.size()) text += fmt::format(" and {} more", ranks.size() - named);
  return text;
}

}  // namespace tutti::diagnosis
