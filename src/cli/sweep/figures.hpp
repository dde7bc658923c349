#pragma once

#include "cli/sweep/plot.hpp"
#include "cli/sweep/results.hpp"

namespace tutti::sweep {

/// Plots of the same curves.
struct Figure {
  std::string heading;  ///< The values that its curves share, if there are several figures.
  Plot time;
  std::optional<Plot> speedup, efficiency;
};

/// The ranks run along the horizontal axis or, if there is one count, the variable with the most
/// values. Curves that would crowd one figure are dealt over several.
std::vector<Figure> make_figures(const Results& results);

}  // namespace tutti::sweep
