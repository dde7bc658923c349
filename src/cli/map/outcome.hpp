#pragma once

#include "placement/contest.hpp"
#include "placement/grid.hpp"

namespace tutti::cli {

/// What `tutti map` has found.
struct Outcome {
  const placement::Target& target;
  placement::Objective objective;
  placement::Grid grid;
  placement::Placement chosen;
  placement::Placement identity;
  placement::Weight edges = 0;

  double mean_hops(const placement::Score& score) const {
    return edges == 0 ? 0 : static_cast<double>(score.hops) / static_cast<double>(edges);
  }
};

}  // namespace tutti::cli
