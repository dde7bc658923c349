#pragma once

#include <string>
#include <vector>

#include "cli/sweep/statistics.hpp"

namespace tutti::sweep {

/// A line chart with error bars.
struct Plot {
  struct Mark {
    double x = 0;
    std::optional<Estimate> y;  ///< Nothing breaks the line.
    std::string hint;
    bool has_failed = false;
  };
  struct Curve {
    std::string label;
    int colour = 0;
    int shape = 0;  ///< Of the markers and the dashes.
    std::vector<Mark> marks;
  };
  struct Tick {
    double at = 0;
    std::string label;
  };

  std::string x_title, y_title;
  std::vector<Tick> x_ticks;  ///< Ascending, and at least one. Those that do not fit are left out.
  bool is_x_logarithmic = false;
  bool joins_marks = true;
  /// Of the vertical axis, or 0 if that is linear from zero.
  int logarithm_base = 0;
  std::vector<Curve> curves;
  std::vector<std::pair<double, double>> ideal;  ///< Empty, or the ends of a straight line.
};

/// An SVG picture with its legend. It is black on white, unless a page's style sheet says
/// otherwise.
std::string draw(const Plot& plot);

}  // namespace tutti::sweep
