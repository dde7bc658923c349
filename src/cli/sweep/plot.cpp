#include "cli/sweep/plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "cli/sweep/values.hpp"
#include "profile/wording.hpp"

namespace tutti::sweep {
namespace {

// In pixels.
constexpr double picture_width = 400;
constexpr double frame_left = 58, frame_right = 390, frame_top = 12, frame_bottom = 262;
constexpr double inset = 16;
constexpr double legend_top = 318, legend_line = 17, legend_key = 32;
constexpr double letter_width = 6.7;

/// After Okabe and Ito, whose colours stay apart for the colour-blind.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                             "#e69f00", "#56b4e9", "#6b4fbb", "#555555"};
constexpr std::array markers{"m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
                             "m-3.2-3.2h6.4v6.4h-6.4z", "m0-4.4l4.2 7.2h-8.4z",
                             "m0-4.5l4.5 4.5l-4.5 4.5l-4.5-4.5z", "m0 4.4l4.2-7.2h-8.4z"};
constexpr std::array dashes{"none", "6 3", "1.5 3", "8 3 1.5 3"};
constexpr const char* ideal_style = R"(class="ideal" stroke="#888" stroke-dasharray="3 3")";
constexpr const char* cross = "m-4-4l8 8m0-8l-8 8";

/// XML allows neither control characters nor bytes that are no UTF-8.
std::string escape_xml(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char byte) { return byte < ' ' && byte != '\n'; }, '?');
  return profile::escape_html(as_utf8(text));
}

/// Cuts the middle out of a long text, between two characters of UTF-8.
std::string shorten(std::string text, std::size_t most) {
  if (text.size() <= most) return text;
  const auto back_up = [&](std::size_t at) {
    while (at > 0 && (static_cast<unsigned char>(text[at]) & 0xc0) == 0x80) --at;
    return at;
  };
  return text.substr(0, back_up(most / 2)) + "…" + text.substr(back_up(text.size() - most / 2 + 1));
}

double pixels_of(std::string_view text) { return letter_width * static_cast<double>(text.size()); }

struct Scale {
  double low = 0, high = 1;
  bool is_logarithmic = false;
  double from = 0, to = 1;

  double operator()(double value) const {
    if (low == high) return (from + to) / 2;
    value = std::clamp(value, low, high);
    const double share = is_logarithmic ? std::log(value / low) / std::log(high / low)
                                        : (value - low) / (high - low);
    return from + share * (to - from);
  }
};

/// Round numbers from zero to `high` or beyond.
std::vector<double> linear_ticks(double high) {
  if (high <= 0) high = 1;
  const double power = std::pow(10, std::floor(std::log10(high / 6)));
  double step = 10 * power;
  for (const double digit : {5, 2, 1}) {
    if (6 * digit * power >= high) step = digit * power;
  }
  std::vector<double> ticks{0};
  while (ticks.back() < high * (1 - 1e-9))
    ticks.push_back(step * static_cast<double>(ticks.size()));
  return ticks;
}

/// Round numbers that enclose the range.
std::vector<double> logarithmic_ticks(double low, double high, int base) {
  const double powers = std::log(high / low) / std::log(base);
  const std::vector<double> digits =
      base == 10 && powers < 2.7 ? std::vector{1.0, 2.0, 5.0} : std::vector{1.0};
  const int stride = 1 + static_cast<int>(powers / 9);
  std::vector<double> ticks;
  for (double power = stride * std::floor(std::log(low) / std::log(base) / stride + 1e-9);;
       power += stride) {
    for (const double digit : digits) {
      const double tick = digit * std::pow(base, power);
      if (tick <= low * (1 + 1e-9)) ticks.clear();
      ticks.push_back(tick);
      if (tick >= high * (1 - 1e-9) && ticks.size() > 1) return ticks;
    }
  }
}

std::vector<double> vertical_ticks(const Plot& plot) {
  std::vector<double> values;
  for (const auto& [x, y] : plot.ideal) values.push_back(y);
  for (const Plot::Curve& curve : plot.curves) {
    for (const Plot::Mark& mark : curve.marks) {
      if (!mark.y) continue;
      const double value = mark.y->value;
      values.push_back(value);
      if (!mark.y->interval) continue;
      // The interval of two runs can be so wide that it would flatten the curves.
      values.push_back(std::max(mark.y->interval->low, value / 2));
      values.push_back(std::min(mark.y->interval->high, value * 2));
    }
  }
  if (values.empty()) return linear_ticks(1);
  const auto [low, high] = std::ranges::minmax(values);
  // Within a narrow range, a logarithmic axis has too few round numbers.
  if (plot.logarithm_base == 0 || low <= 0 || (plot.logarithm_base == 10 && high < 5 * low)) {
    return linear_ticks(high);
  }
  return logarithmic_ticks(low, high, plot.logarithm_base);
}

class Drawing {
 public:
  explicit Drawing(const Plot& plot)
      : plot_(plot),
        y_ticks_(vertical_ticks(plot)),
        x_{plot.x_ticks.front().at, plot.x_ticks.back().at, plot.is_x_logarithmic,
           frame_left + inset, frame_right - inset},
        y_{y_ticks_.front(), y_ticks_.back(), y_ticks_.front() > 0, frame_bottom, frame_top} {
    // So that a marker at the end of the range does not sit on the frame.
    y_.to += 8;
    if (y_.is_logarithmic) y_.from -= 8;
    for (const Plot::Curve& curve : plot.curves) {
      legend_column_ = std::max(legend_column_, legend_key + pixels_of(curve.label));
    }
  }

  std::string draw() {
    draw_vertical_axis();
    draw_horizontal_axis();
    if (!plot_.ideal.empty()) {
      put(R"(<path {} d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)", ideal_style, x_(plot_.ideal[0].first),
          y_(plot_.ideal[0].second), x_(plot_.ideal[1].first), y_(plot_.ideal[1].second));
    }
    for (const Plot::Curve& curve : plot_.curves) draw_curve(curve);
    if (!plot_.ideal.empty()) {
      const std::string key = add_to_legend("ideal");
      put(R"(<path {} d="{}m-12 0h24"/>)", ideal_style, key);
    }
    if (failures_ > 0) {
      const std::string key = add_to_legend("a run failed");
      put(R"(<path class="frame" stroke="#222" stroke-width="1.6" d="{}{}"/>)", key, cross);
    }
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {} {}" role="img" aria-label="{}" )"
        R"(font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#222">{}</svg>)",
        picture_width, legend_y_ + 10, escape_xml(plot_.y_title + " against " + plot_.x_title),
        body_);
  }

 private:
  template <class... Values>
  void put(fmt::format_string<Values...> format, const Values&... values) {
    body_ += fmt::vformat(format, fmt::make_format_args(values...));
    body_ += '\n';
  }

  void put_text(double x, double y, const char* anchor, const std::string& text) {
    put(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
        escape_xml(text));
  }

  void draw_vertical_axis() {
    for (const double tick : y_ticks_) {
      put(R"(<path class="rule" stroke="#e4e4e4" d="M{} {:.1f}H{}"/>)", frame_left, y_(tick),
          frame_right);
      const bool is_fraction = y_.is_logarithmic && plot_.logarithm_base == 2 && tick < 1;
      put_text(frame_left - 6, y_(tick) + 4, "end",
               is_fraction ? fmt::format("1/{:.0f}", 1 / tick) : fmt::format("{:.6g}", tick));
    }
    put(R"svg(<text transform="translate(13 {}) rotate(-90)" text-anchor="middle">{}</text>)svg",
        (frame_top + frame_bottom) / 2, escape_xml(plot_.y_title));
  }

  void draw_horizontal_axis() {
    put(R"(<path class="frame" fill="none" stroke="#222" d="M{} {}V{}H{}"/>)", frame_left,
        frame_top, frame_bottom, frame_right);
    double free_from = 0;
    for (const Plot::Tick& tick : plot_.x_ticks) {
      const std::string label = shorten(tick.label, 16);
      const double half = pixels_of(label) / 2;
      const double middle = std::min(x_(tick.at), picture_width - half);
      put(R"(<path class="frame" stroke="#222" d="M{:.1f} {}v4"/>)", x_(tick.at), frame_bottom);
      if (middle - half < free_from) continue;
      put_text(middle, frame_bottom + 17, "middle", label);
      free_from = middle + half + 5;
    }
    put_text((frame_left + frame_right) / 2, frame_bottom + 35, "middle",
             shorten(plot_.x_title, 50));
  }

  /// Returns the move to the middle of the entry's key.
  std::string add_to_legend(const std::string& whole) {
    const std::string label = shorten(whole, 52);
    const double width = std::max(legend_key + pixels_of(label), legend_column_);
    if (legend_x_ > 0 && legend_x_ + width > picture_width - inset) {
      legend_x_ = 0;
      legend_y_ += legend_line;
    }
    const double left = inset + std::exchange(legend_x_, legend_x_ + width + 8);
    put(R"(<text x="{:.1f}" y="{:.1f}" stroke="none" fill="#222">{}</text>)", left + legend_key - 2,
        legend_y_ + 4, escape_xml(label));
    return fmt::format("M{:.1f} {:.1f}", left + 12, legend_y_);
  }

  void draw_bar(double x, Estimate::Interval interval) {
    const auto [low, high] = interval;
    // One that leaves the plot has no cap there.
    put(R"(<path stroke-width="1" d="M{:.1f} {:.1f}{}V{:.1f}{}"/>)", x, y_(low),
        low >= y_.low ? "m-3 0h6m-3 0" : "", y_(high), high <= y_.high ? "m-3 0h6" : "");
  }

  void draw_curve(const Plot::Curve& curve) {
    const auto index = static_cast<double>(&curve - plot_.curves.data());
    const auto count = static_cast<double>(plot_.curves.size());
    // Side by side, so that no curve hides another's bars.
    const double shift = (index - (count - 1) / 2) * std::min(3.0, 16 / count);
    const std::size_t colour = curve.colour % colours.size();
    const char* marker = markers[curve.shape % markers.size()];
    put(R"(<g class="curve colour-{0}" stroke="{1}" fill="{1}" stroke-width="1.6">)", colour,
        colours[colour]);
    const std::string key = add_to_legend(curve.label);
    std::string line = key + "m-12 0h24";
    char pen = 'M';
    for (const Plot::Mark& mark : curve.marks) {
      if (mark.y)
        line += fmt::format("{}{:.1f} {:.1f}", pen, x_(mark.x) + shift, y_(mark.y->value));
      pen = mark.y && plot_.joins_marks ? 'L' : 'M';
    }
    put(R"(<path fill="none" stroke-dasharray="{}" d="{}"/>)", dashes[curve.shape % dashes.size()],
        line);
    put(R"(<path stroke="none" d="{}{}"/>)", key, marker);
    for (const Plot::Mark& mark : curve.marks) {
      put("<g><title>{}</title>", escape_xml(mark.hint));
      const double x = x_(mark.x) + shift;
      if (mark.y && mark.y->interval) draw_bar(x, *mark.y->interval);
      if (mark.y) {
        put(R"(<path stroke="none" d="M{:.1f} {:.1f}{}"/>)", x, y_(mark.y->value), marker);
      }
      if (mark.has_failed) {
        ++failures_;
        put(R"(<path d="M{:.1f} {:.1f}{}"/>)", x_(mark.x),
            frame_bottom - 8 - 10 * std::fmod(index, 8), cross);
      }
      put("</g>");
    }
    put("</g>");
  }

  const Plot& plot_;
  std::vector<double> y_ticks_;
  Scale x_, y_;
  std::string body_;
  double legend_column_ = 0;
  double legend_x_ = 0;
  double legend_y_ = legend_top;
  int failures_ = 0;
};

}  // namespace

std::string draw(const Plot& plot) { return Drawing(plot).draw(); }

}  // namespace tutti::sweep
