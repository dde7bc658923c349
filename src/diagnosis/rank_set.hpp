#pragma once

#include <compare>
#include <span>
#include <string>
#include <tuple>
#include <vector>

namespace tutti::diagnosis {

/// Ranks of MPI_COMM_WORLD, as evenly spaced runs.
struct RankSet {
  struct Run {
    int first = 0;
    int stride = 1;  ///< Never zero; may be negative.
    int count = 0;

    friend auto operator<=>(const Run&, const Run&) = default;
    static auto fields(auto& self) { return std::tie(self.first, self.stride, self.count); }
  };

  std::vector<Run> runs;

  /// `ranks` ascend.
  static RankSet of(std::span<const int> ranks);

  bool empty() const { return runs.empty(); }
  bool contains(int rank) const;

  friend auto operator<=>(const RankSet&, const RankSet&) = default;
  static auto fields(auto& self) { return std::tie(self.runs); }
};

/// As in "rank 3" or "ranks 0-4, 7, 10-20 by 2 and 9 more". `ranks` ascend.
std::string name_ranks(std::span<const int> ranks);

}  // namespace tutti::diagnosis
