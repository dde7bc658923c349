#include "cli/calibrate/fit.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "sim/network/model.hpp"

namespace tutti::calibration {
namespace {

// Of a message's time.
constexpr double most_in_overheads = 0.9;
constexpr double least_on_link = 0.02;
constexpr double least_factor = 1e-4;
/// A band with a larger error is halved, at most so many times.
constexpr double tolerance = 0.02;
constexpr int most_halvings = 3;

/// On the line between its neighbours among the measured ones.
double one_way_at(const Path& path, Count bytes) {
  const auto above = std::clamp(std::ranges::lower_bound(path.timings, bytes, {}, &Timing::bytes),
                                path.timings.begin() + 1, path.timings.end() - 1);
  const auto below = above - 1;
  return std::lerp(
      below->one_way, above->one_way,
      static_cast<double>(bytes - below->bytes) / static_cast<double>(above->bytes - below->bytes));
}

/// Neither term can be negative, so where noise would have it so, the line goes through the larger
/// message only.
sim::Overhead::Step step_between(const Timing& smaller, const Timing& larger,
                                 double Timing::*cost) {
  const auto bytes = static_cast<double>(larger.bytes);
  const double slope =
      std::clamp((larger.*cost - smaller.*cost) / static_cast<double>(larger.bytes - smaller.bytes),
                 0.0, larger.*cost / bytes);
  return {smaller.bytes, std::max(larger.*cost - slope * bytes, 0.0), slope};
}

/// In a ping-pong, a rank may have its message while the other is still inside the send, and the
/// model cannot have that. In an exchange both pay in full, which the nonblocking send makes up
/// for.
Timing without_overlap(Timing timing) {
  const double scale = most_in_overheads * timing.one_way / (timing.send + timing.receive);
  double& isend = timing.nonblocking_send;
  if (scale < 1) {
    const double hidden = std::clamp(timing.exchange - timing.one_way, 0.0, timing.send);
    timing.send *= scale;
    timing.receive *= scale;
    isend = timing.send + hidden;
  }
  isend = std::min(isend, std::max(timing.exchange - timing.receive, 0.0));
  return timing;
}

/// A rendezvous copies its data inside later calls, which the link stands for. So its overheads
/// are those of its first packet, which is empty.
sim::Overheads fit_overheads(const Path& path) {
  std::vector<Timing> knots;
  for (const Timing& timing : path.timings) {
    if (!timing.is_eager || knots.size() == std::size(sim::Overhead().steps)) break;
    if (timing.bytes > 0 && !std::has_single_bit(static_cast<std::uint64_t>(timing.bytes)))
      continue;
    knots.push_back(without_overlap(timing));
  }
  const auto fit_one = [&](double Timing::*cost) {
    sim::Overhead overhead{};
    for (std::size_t index = 1; index < knots.size(); ++index) {
      overhead.steps[overhead.count++] = step_between(knots[index - 1], knots[index], cost);
    }
    if (!knots.empty()) overhead.steps[overhead.count++] = {knots.back().bytes, knots[0].*cost, 0};
    return overhead;
  };
  return {fit_one(&Timing::send), fit_one(&Timing::nonblocking_send), fit_one(&Timing::receive)};
}

/// One equation for a band's two unknowns, divided by the message's whole time.
struct Equation {
  double latency, bytes, wanted;

  double error(double latency_factor, double slowness) const {
    return latency * latency_factor + bytes * slowness - wanted;
  }
};

/// Least squares, with both unknowns above zero.
std::pair<double, double> solve(const std::vector<Equation>& equations) {
  const auto dot = [&](double Equation::*one, double Equation::*other) {
    double sum = 0;
    for (const Equation& equation : equations) sum += equation.*one * equation.*other;
    return sum;
  };
  const double ll = dot(&Equation::latency, &Equation::latency);
  const double lb = dot(&Equation::latency, &Equation::bytes);
  const double bb = dot(&Equation::bytes, &Equation::bytes);
  const double lw = dot(&Equation::latency, &Equation::wanted);
  const double bw = dot(&Equation::bytes, &Equation::wanted);
  if (const double determinant = ll * bb - lb * lb; determinant > 1e-9 * ll * bb) {
    const std::pair both((lw * bb - bw * lb) / determinant, (bw * ll - lw * lb) / determinant);
    if (both.first >= least_factor && both.second >= least_factor) return both;
  }
  if (lw * lw / ll > 1.000001 * bw * bw / bb) return {lw / ll, least_factor};
  return {least_factor, bw / bb};
}

class Fitter {
 public:
  explicit Fitter(const Measurements& measurements) : cores_(measurements.cores) {
    if (measurements.memory) links_.push_back({*measurements.memory, fit_.memory.emplace()});
    if (measurements.network) links_.push_back({*measurements.network, fit_.network.emplace()});
    // Those of the faster path, as the slower one's would be more than a whole message of the
    // other.
    const auto faster = std::ranges::min_element(
        links_, {}, [](const Link& link) { return link.path.timings[0].one_way; });
    fit_.overheads =
        fit_overheads(measurements.favours_network ? links_.back().path : faster->path);
    fitted_ = links_.size() - (measurements.favours_network ? 1 : links_.size());
  }

  Fit run() {
    for (Link& link : links_) {
      const Timing& largest = link.path.timings.back();
      link.fitted.latency = on_link(link, 0);
      link.fitted.bandwidth = static_cast<double>(largest.bytes) / largest.one_way;
    }
    if (links_.size() - fitted_ == 2) stretch_memory_link();
    for (Count above = 0; const Timing& timing : links_.back().path.timings) {
      // The size just past the eager limit starts a band, as one of its own would have no slope.
      if (timing.bytes <= above + 1) continue;
      add_bands(std::exchange(above, timing.bytes), timing.bytes, most_halvings);
    }
    for (Link& link : links_) {
      // A cluster's loopback is a fat pipe.
      const bool is_network = &link.fitted != (fit_.memory ? &*fit_.memory : nullptr);
      if (is_network || links_.size() == 1) link.fitted.slowdown = fit_slowdown(link);
      const double felt = link.fitted.slowdown * (is_network ? 1 : 2.0 / std::max(cores_, 2));
      link.fitted.ping_pong = residual(link, &Timing::one_way, 1);
      link.fitted.exchange = residual(link, &Timing::exchange, std::max(felt, 1.0));
    }
    return fit_;
  }

 private:
  struct Link {
    const Path& path;
    FittedLink& fitted;
  };

  double on_link(const Link& link, Count bytes) const {
    const double whole = one_way_at(link.path, bytes);
    const double overheads = fit_.overheads.send.at(bytes) + fit_.overheads.receive.at(bytes);
    return std::max(whole - overheads, least_on_link * whole);
  }

  double bytes_time(const Link& link, Count bytes) const {
    return static_cast<double>(bytes + envelope_) / link.fitted.bandwidth;
  }

  /// A band's two factors can give both links their times only if the ratio of those lies between
  /// the ratio of the links' latencies and that of their bandwidths. So these become the extremes.
  void stretch_memory_link() {
    const Link& memory = links_[0];
    const Link& network = links_[1];
    std::vector<double> ratios;
    for (const Timing& timing : network.path.timings) {
      ratios.push_back(on_link(network, timing.bytes) / on_link(memory, timing.bytes));
    }
    auto [for_bandwidth, for_latency] = std::ranges::minmax(ratios);
    if (ratios.front() < ratios.back()) std::swap(for_bandwidth, for_latency);
    memory.fitted.latency = network.fitted.latency / for_latency;
    memory.fitted.bandwidth = network.fitted.bandwidth * for_bandwidth;
  }

  void add_bands(Count above, Count last, int halvings) {
    std::vector<Equation> equations;
    for (const Link& link : std::span(links_).subspan(fitted_)) {
      for (const Count bytes : {above == 0 ? 0 : above + 1, last}) {
        const double whole = one_way_at(link.path, bytes);
        equations.push_back({link.fitted.latency / whole, bytes_time(link, bytes) / whole,
                             on_link(link, bytes) / whole});
      }
    }
    const auto [latency_factor, slowness] = solve(equations);
    bool fits = true;
    for (const Equation& equation : equations) {
      fits &= std::abs(equation.error(latency_factor, slowness)) <= tolerance;
    }
    if (fits || halvings == 0 || last - above < 2) {
      fit_.bands.push_back({above, latency_factor, 1 / slowness});
      return;
    }
    add_bands(above, (above + last) / 2, halvings - 1);
    add_bands((above + last) / 2, last, halvings - 1);
  }

  /// The model's, for the figure `measured`.
  double error_of(const Link& link, const Timing& timing, double Timing::*measured,
                  double slowdown) const {
    const Count bytes = timing.bytes;
    const sim::Overheads& overheads = fit_.overheads;
    const sim::Overhead& send =
        measured == &Timing::exchange ? overheads.nonblocking_send : overheads.send;
    const auto next = std::ranges::lower_bound(fit_.bands, bytes, {}, &Band::above);
    const Band& band = next == fit_.bands.begin() ? *next : *(next - 1);
    const double seconds = send.at(bytes) + overheads.receive.at(bytes) +
                           link.fitted.latency * band.latency_factor +
                           slowdown * bytes_time(link, bytes) / band.bandwidth_factor;
    return seconds / timing.*measured - 1;
  }

  /// The one that fits the exchanges of the larger half of the sizes best.
  double fit_slowdown(const Link& link) const {
    const auto larger = std::span(link.path.timings).subspan(link.path.timings.size() / 2);
    std::pair best(HUGE_VAL, 1.0);
    for (int percent = 100; percent <= 200; ++percent) {
      double errors = 0;
      for (const Timing& timing : larger) {
        errors += std::abs(error_of(link, timing, &Timing::exchange, percent / 100.0));
      }
      best = std::min(best, {errors, percent / 100.0});
    }
    return best.second;
  }

  Residual residual(const Link& link, double Timing::*measured, double slowdown) const {
    Residual result;
    std::vector<double> errors;
    for (const Timing& timing : link.path.timings) {
      const double error = error_of(link, timing, measured, slowdown);
      errors.push_back(std::abs(error));
      if (std::abs(error) > std::abs(result.worst)) result = {0, error, timing.bytes};
    }
    result.median = median(errors);
    return result;
  }

  Fit fit_;
  std::vector<Link> links_;
  std::size_t fitted_ = 0;  ///< The first link that has a say in the bands.
  int cores_;
  Count envelope_ = sim::Model().envelope_bytes;
};

}  // namespace

Fit fit(const Measurements& measurements) { return Fitter(measurements).run(); }

}  // namespace tutti::calibration
