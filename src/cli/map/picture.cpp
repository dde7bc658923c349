#include "cli/map/picture.hpp"

#include <fmt/core.h>

#include <climits>
#include <utility>

#include "cli/map/report.hpp"

namespace tutti::cli {
namespace {

using placement::Assignment;
using placement::Grid;
using placement::Placement;

constexpr int margin = 24;
constexpr int panel_width = 440;
constexpr int panel_top = 104;
constexpr int line_height = 20;
constexpr std::size_t longest_title = 88;
constexpr std::size_t longest_heading = 54;

struct Band {
  int most_hops;
  const char* colour;
  const char* label;
};

constexpr std::array bands{Band{0, "#b8bec6", "in a node"}, Band{1, "#2166ac", "1 hop"},
                           Band{2, "#e9a100", "2 hops"}, Band{4, "#d6301f", "3 or 4 hops"},
                           Band{INT_MAX, "#5c0a3c", "5 or more"}};

std::size_t band_of(int hops) {
  std::size_t band = 0;
  while (hops > bands[band].most_hops) ++band;
  return band;
}

/// Names come from files, so markup is escaped, and any byte but printable ASCII is spelt out.
std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < ' ' || code > '~') {
      result += fmt::format("%{:02X}", code);
    } else if (letter == '<' || letter == '>' || letter == '&') {
      result += fmt::format("&#{};", code);
    } else {
      result += letter;
    }
  }
  return result;
}

/// Cut short to fit its place.
std::string at_most(std::size_t letters, std::string text) {
  if (text.size() > letters) text.replace(letters - 3, text.size(), "...");
  return text;
}

std::string text_at(int x, int y, std::string_view style, std::string_view text) {
  return fmt::format("<text x=\"{}\" y=\"{}\" class=\"{}\">{}</text>\n", x, y, style,
                     escaped(text));
}

/// A pale colour. The steps share no factor with the range, so that neighbours differ.
std::string colour_of(int node) {
  const auto channel = [&](Count step) { return 176 + (node + 1) * step % 73; };
  return fmt::format("#{:02x}{:02x}{:02x}", channel(29), channel(47), channel(17));
}

/// The part of the grid that is drawn: planes of its last two axes, each cut down to its corner if
/// it is large. A line is broken into rows.
class View {
 public:
  explicit View(const Grid& grid) : cells_(grid.cells()), is_line_(grid.dimensions() < 2) {
    constexpr int line_columns = 16;
    row_stride_ = is_line_ ? std::min(cells_, line_columns) : grid.axes.back().length;
    plane_stride_ = is_line_ ? cells_ : grid.stride(grid.dimensions() - 3);
    planes_ = std::min(cells_ / plane_stride_, 4);
    const int across = std::min(planes_, 2);
    columns_ = std::min(row_stride_, 32 / across);
    rows_ = std::min(static_cast<int>(divide_up(plane_stride_, row_stride_)), 32 / across);
    // A plane has room for half an edge on each side, and a gap.
    pitch_ = std::min(48, panel_width / (across * (std::max(columns_, rows_) + 1)));
  }

  struct Spot {
    int x;
    int y;
  };

  int pitch() const { return pitch_; }
  int height() const { return (planes_ + 1) / 2 * (rows_ + 1) * pitch_; }
  /// The cells that are drawn, in ascending order.
  std::vector<int> cells() const {
    std::vector<int> shown;
    for (int index = 0; index < planes_ * rows_ * columns_; ++index) {
      const int cell = index / (rows_ * columns_) * plane_stride_ +
                       index / columns_ % rows_ * row_stride_ + index % columns_;
      if (cell < cells_) shown.push_back(cell);
    }
    return shown;
  }
  Spot centre(int cell) const {
    const int plane = cell / plane_stride_;
    const int column = plane % 2 * (columns_ + 1) + cell % row_stride_;
    const int row = plane / 2 * (rows_ + 1) + cell % plane_stride_ / row_stride_;
    return {(2 * column + 1) * pitch_ / 2, (2 * row + 1) * pitch_ / 2};
  }

 private:
  int cells_;
  bool is_line_;
  int row_stride_;
  int plane_stride_;
  int planes_;
  int rows_;
  int columns_;
  int pitch_;
};

class Painter {
 public:
  Painter(const Outcome& outcome, const Site& site)
      : outcome_(outcome), site_(site), grid_(outcome.grid.squeezed()), view_(grid_) {}

  std::string paint() const {
    const int width = 2 * panel_width + 3 * margin;
    const int height =
        panel_top + view_.height() + static_cast<int>(bands.size() + 2) * line_height;
    return fmt::format(
               "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" "
               "viewBox=\"0 0 {0} {1}\" font-family=\"sans-serif\" fill=\"#222\">\n"
               "<style>.title{{font-size:17px;font-weight:bold}} "
               ".head{{font-size:14px;font-weight:bold}} .note{{font-size:12px}}</style>\n"
               "<rect width=\"{0}\" height=\"{1}\" fill=\"#fff\"/>\n",
               width, height) +
           text_at(margin, 30, "title",
                   at_most(longest_title, describe_grid(outcome_.grid) + ", on " +
                                              describe_target(outcome_.target))) +
           text_at(margin, 50, "note", caption()) + panel(margin, "Before", outcome_.identity) +
           panel(2 * margin + panel_width, "After", outcome_.chosen) + "</svg>\n";
  }

 private:
  std::string caption() const {
    std::string text =
        "A square is a rank, in the colour of its node. A line is an edge. Bars count edges.";
    if (const std::size_t shown = view_.cells().size(); std::cmp_less(shown, grid_.cells())) {
      text += fmt::format(" Drawn: {} of {} ranks.", shown, grid_.cells());
    }
    if (grid_.dimensions() > 2) text += " No edges between planes.";
    return text;
  }

  std::string panel(int left, std::string_view heading, const Placement& placement) const {
    const placement::Score& score = placement.score;
    const std::string title =
        at_most(longest_heading, fmt::format("{}: {}", heading, placement.strategy));
    return fmt::format("<g transform=\"translate({} {})\">\n", left, panel_top) +
           text_at(0, -22, "head", title) + edges(placement.nodes) + squares(placement.nodes) +
           text_at(0, view_.height() + 8, "head",
                   fmt::format("hops {}, cut {}, longest {}, load {}", score.hops, score.cut,
                               score.longest, score.load)) +
           histogram(placement.nodes, view_.height() + line_height) + "</g>\n";
  }

  std::string squares(const Assignment& nodes) const {
    const int side = view_.pitch() * 3 / 5;
    std::string text;
    for (const int cell : view_.cells()) {
      const View::Spot centre = view_.centre(cell);
      text += fmt::format(
          "<rect x=\"{0}\" y=\"{1}\" width=\"{2}\" height=\"{2}\" fill=\"{3}\">"
          "<title>rank {4} on {5}</title></rect>\n",
          centre.x - side / 2, centre.y - side / 2, side, colour_of(nodes[cell]), cell,
          escaped(site_.host_name(outcome_.target.host(nodes[cell]))));
    }
    return "<g stroke=\"#8a9099\" stroke-width=\"0.5\">\n" + text + "</g>\n";
  }

  /// Each cell draws its own half of an edge, so one that wraps round shows at both rims.
  std::string edges(const Assignment& nodes) const {
    std::array<std::string, bands.size()> paths;
    const int last = grid_.dimensions() - 1;
    for (const int cell : view_.cells()) {
      const View::Spot centre = view_.centre(cell);
      for (int axis = std::max(0, last - 1); axis <= last; ++axis) {
        for (const int direction : {-1, 1}) {
          const int other = neighbour(cell, axis, direction);
          if (other == undefined) continue;
          paths[band_of(outcome_.target.hops(nodes[cell], nodes[other]))] +=
              fmt::format("M{} {}{}{}", centre.x, centre.y, axis == last ? 'h' : 'v',
                          direction * (view_.pitch() + 1) / 2);
        }
      }
    }
    std::string text;
    for (std::size_t band = 0; band < bands.size(); ++band) {
      if (paths[band].empty()) continue;
      text +=
          fmt::format("<path stroke=\"{}\" stroke-width=\"{}\" d=\"{}\"/>\n", bands[band].colour,
                      std::max(1, view_.pitch() / (band == 0 ? 16 : 6)), paths[band]);
    }
    return text;
  }

  int neighbour(int cell, int axis, int direction) const {
    const int length = grid_.axes[axis].length;
    const int at = cell / grid_.stride(axis) % length;
    const int next = (at + direction + length) % length;
    if (next != at + direction && !grid_.axes[axis].is_ring()) return undefined;
    return cell + (next - at) * grid_.stride(axis);
  }

  std::string histogram(const Assignment& nodes, int top) const {
    constexpr int bar_left = 84;
    constexpr int longest_bar = panel_width - bar_left - 90;
    std::array<Count, bands.size()> counts{};
    grid_.graph().for_each_edge([&](int from, int to, placement::Weight /*weight*/) {
      ++counts[band_of(outcome_.target.hops(nodes[from], nodes[to]))];
    });
    std::string text;
    for (std::size_t band = 0; band < bands.size(); ++band, top += line_height) {
      const auto bar = static_cast<int>(
          divide_up(counts[band] * longest_bar, std::max<Count>(outcome_.edges, 1)));
      text += text_at(0, top + 12, "note", bands[band].label);
      text += fmt::format("<rect x=\"{}\" y=\"{}\" width=\"{}\" height=\"14\" fill=\"{}\"/>\n",
                          bar_left, top, bar + 2, bands[band].colour);
      text += text_at(bar_left + bar + 8, top + 12, "note", std::to_string(counts[band]));
    }
    return text;
  }

  const Outcome& outcome_;
  const Site& site_;
  Grid grid_;
  View view_;
};

}  // namespace

std::string draw_picture(const Outcome& outcome, const Site& site) {
  return Painter(outcome, site).paint();
}

}  // namespace tutti::cli
