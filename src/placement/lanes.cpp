#include "placement/lanes.hpp"

#include <utility>

namespace tutti::placement {
namespace {

/// The length of a step. It may differ from one line of the grid to the next.
struct Step {
  int mean = 0;
  int longest = 0;
};

Step step_along(const Box& box, const Digit& digit, int difference) {
  if (difference == 0) return {};
  if (digit.mirrored) return {(digit.stride + 1) / 2, (digit.stride - 1) | 1};
  const int hops = box.target().gap(digit.axis, difference * digit.stride);
  return {hops, hops};
}

Step step_between(const Box& box, const std::vector<Digit>& digits, int from, int to) {
  Step total;
  for (const Digit& digit : digits) {
    if (from == to) break;
    const Step step = step_along(box, digit, from % digit.count - to % digit.count);
    if (box.target().is_lattice()) {
      total = {total.mean + step.mean, total.longest + step.longest};
    } else if (step.mean > total.mean) {
      total = step;
    }
    from /= digit.count;
    to /= digit.count;
  }
  return total;
}

Score estimate(const Box& box, const Division& division, const Lane& lane) {
  Score result;
  for (int tile = division.is_ring ? 0 : 1; tile < division.count; ++tile) {
    const int before = tile == 0 ? lane.curve.back() : lane.curve[tile - 1];
    const Step step = step_between(box, lane.digits, before, lane.curve[tile]);
    result.hops += division.crossing * step.mean;
    result.longest = std::max<Weight>(result.longest, step.longest);
  }
  return result;
}

std::vector<int> counts_of(const std::vector<Digit>& digits) {
  std::vector<int> counts;
  for (const Digit& digit : digits) counts.push_back(digit.count);
  return counts;
}

}  // namespace

Box::Box(const Target& target) : target_(target), coordinates_(target.axes()) {
  for (int axis = 0; axis < target.axes(); ++axis) {
    std::vector<int>& used = coordinates_[axis];
    for (int node = 0; node < target.size(); ++node) used.push_back(target.point(node)[axis]);
    std::ranges::sort(used);
    used.erase(std::unique(used.begin(), used.end()), used.end());
    if (!target.wraps()) continue;
    // On a torus the box starts after the widest gap, which need not be at the seam.
    std::size_t start = 0;
    int widest = used.front() + target.shape().sides[axis] - used.back();
    for (std::size_t index = 1; index < used.size(); ++index) {
      if (used[index] - used[index - 1] <= widest) continue;
      widest = used[index] - used[index - 1];
      start = index;
    }
    std::ranges::rotate(used, used.begin() + static_cast<std::ptrdiff_t>(start));
  }
}

bool Box::has_holes() const {
  int volume = 1;
  for (int axis = 0; axis < target_.axes(); ++axis) volume *= side(axis);
  return volume > target_.size();
}

Target::Point Box::offset_of(int node) const {
  Target::Point offset = target_.point(node);
  for (int axis = 0; axis < target_.axes(); ++axis) {
    offset[axis] -= coordinates_[axis].front();
    if (offset[axis] < 0) offset[axis] += target_.shape().sides[axis];
  }
  return offset;
}

int Box::node_at(Target::Point place) const {
  for (int axis = 0; axis < target_.axes(); ++axis) place[axis] = coordinates_[axis][place[axis]];
  return target_.node_at(place);
}

std::vector<int> Lane::sides() const { return counts_of(digits); }

Target::Point Lane::offset_of(int tile) const {
  Target::Point offset{};
  for (int rest = curve[tile]; const Digit& digit : digits) {
    offset[digit.axis] = rest % digit.count * digit.stride;
    rest /= digit.count;
  }
  return offset;
}

Lane best_lane(const Box& box, const Division& division, std::vector<Digit> digits,
               Objective objective) {
  // A curve takes the most steps along its first side, so that is the cheapest.
  std::ranges::stable_sort(digits, {},
                           [&](const Digit& digit) { return step_along(box, digit, 1).mean; });
  Lane best;
  const auto consider = [&](std::string_view name, Curve curve) {
    Lane lane{0, digits, std::move(curve), name};
    lane.estimate = estimate(box, division, lane);
    if (best.curve.empty() || lane.estimate.rank_by(objective) < best.estimate.rank_by(objective)) {
      best = std::move(lane);
    }
  };
  const int length = division.count;
  consider(digits.size() > 1 ? "snake" : "line", snake(counts_of(digits), length));
  if (!division.is_ring || length < 3) return best;
  consider("interleaved ring", interleaved(best.curve));
  if (digits.size() == 1) {
    consider("spread ring", spread(digits[0].count, length));
    return best;
  }
  for (std::size_t first = 0; first < digits.size() && best.estimate.longest > 1; ++first) {
    std::swap(digits[0], digits[first]);
    const std::vector<int> sides = counts_of(digits);
    consider("cycle", comb(sides, length, /*transposed=*/false));
    consider("cycle", comb(sides, length, /*transposed=*/true));
    if (volume(sides) == length) consider("cycle", wrapping_comb(sides));
    if (sides[0] <= length && (length - sides[0]) % 2 == 0)
      consider("cycle", girdle(sides, length));
  }
  return best;
}

}  // namespace tutti::placement
