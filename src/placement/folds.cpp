#include "placement/folds.hpp"

#include <map>
#include <tuple>
#include <utility>

#include "placement/lanes.hpp"

namespace tutti::placement {
namespace {

using Point = Target::Point;

/// Bounds the search to some tens of milliseconds. A unit is about one step along a curve.
constexpr Count whole_budget = 600'000;
constexpr Count budget_per_tiling = whole_budget / 4;
constexpr Count cost_of_any_lane = 16;

struct Fold {
  Tiling tiling;
  std::vector<Lane> lanes;  ///< An axis with one tile has none.
};

/// Branch and bound over the lanes. The edges along one axis of the grid depend on its own lane
/// alone, so the estimates add up, and an axis that has no lane yet counts one hop for each step.
class FoldSearch {
 public:
  using Finalists = std::multimap<std::array<Weight, 5>, Fold>;

  FoldSearch(const Box& box, Objective objective, std::size_t most_finalists)
      : box_(box), objective_(objective), most_finalists_(most_finalists) {}

  void explore(const Tiling& tiling) {
    fold_ = {tiling, {}};
    limit_ = std::min(whole_budget, spent_ + budget_per_tiling);
    Point strides;
    strides.fill(1);
    Score bound{.longest = 1};
    for (const Division& division : tiling) bound.cut += division.cut();
    bound.hops = bound.cut;
    if (spent_ < limit_ && could_qualify(bound)) extend(strides, bound);
  }

  const Finalists& finalists() const { return finalists_; }

 private:
  struct Branch {
    Lane lane;
    Score bound;
  };

  /// `strides` are the products of the digits that each side of the box has given away.
  void extend(const Point& strides, const Score& bound) {
    const std::vector<int> waiting = waiting_axes();
    if (waiting.empty()) {
      finalists_.emplace(bound.rank_by(objective_), fold_);
      if (finalists_.size() > most_finalists_) finalists_.erase(std::prev(finalists_.end()));
      return;
    }
    for (Branch& branch : branches(waiting, strides, bound)) {
      if (!could_qualify(branch.bound)) return;
      Point further = strides;
      for (const Digit& digit : branch.lane.digits) further[digit.axis] *= digit.count;
      fold_.lanes.push_back(std::move(branch.lane));
      extend(further, branch.bound);
      fold_.lanes.pop_back();
      // Checked last, so that the search always follows its best branch to the end.
      if (spent_ >= limit_) return;
    }
  }

  std::vector<int> waiting_axes() const {
    std::vector<int> axes;
    for (int axis = 0; axis < std::ssize(fold_.tiling); ++axis) {
      const bool laid = std::ranges::count(fold_.lanes, axis, &Lane::grid_axis) > 0;
      if (fold_.tiling[axis].count > 1 && !laid) axes.push_back(axis);
    }
    return axes;
  }

  /// The lanes that could come next, best first. Any axis may, as early ones get the short steps.
  std::vector<Branch> branches(const std::vector<int>& waiting, const Point& strides,
                               const Score& bound) {
    Count tiles = 1;
    for (const int axis : waiting) tiles *= fold_.tiling[axis].count;
    std::vector<Branch> found;
    for (const int axis : waiting) {
      const Division& division = fold_.tiling[axis];
      const auto is_earlier_twin = [&](int other) {
        return other < axis && fold_.tiling[other] == division;
      };
      if (std::ranges::any_of(waiting, is_earlier_twin)) continue;
      const Count lane_cost = cost_of_any_lane + division.count;
      Choices choices{strides, division.is_ring, 1 + budget_per_tiling / 8 / lane_cost};
      choose_digits(choices, box_.target().axes() - 1, division.count, tiles / division.count);
      for (std::vector<Digit>& digits : choices.found) {
        spent_ += lane_cost;
        Branch branch{best_lane(box_, division, std::move(digits), objective_), bound};
        branch.lane.grid_axis = axis;
        branch.bound.hops += branch.lane.estimate.hops - division.cut();
        branch.bound.longest = std::max(bound.longest, branch.lane.estimate.longest);
        if (could_qualify(branch.bound)) found.push_back(std::move(branch));
      }
    }
    std::ranges::stable_sort(found, {}, [&](const Branch& branch) { return preference(branch); });
    return found;
  }

  /// Of lanes that score alike, the one that leaves the most room, and splits the fewest sides.
  std::tuple<std::array<Weight, 5>, int, Count> preference(const Branch& branch) const {
    const Count splits = std::ranges::count_if(branch.lane.digits, [&](const Digit& digit) {
      return digit.count < box_.side(digit.axis);
    });
    return {branch.bound.rank_by(objective_), volume(branch.lane.sides()), splits};
  }

  struct Choices {
    Point strides;
    bool for_ring;
    Count wanted;
    Count visits = 0;
    std::vector<Digit> digits;
    std::vector<std::vector<Digit>> found;
  };

  /// Takes digits with a product of at least `length` from the sides up to `axis`, such that what
  /// is left of those sides has room for `others`.
  void choose_digits(Choices& choices, int axis, Count length, Count others) {
    Count room = 1;
    for (int side = 0; side <= axis; ++side) room *= box_.side(side) / choices.strides[side];
    if (room < length * others) return;
    if (length == 1) return choices.found.push_back(choices.digits);
    const int stride = choices.strides[axis];
    const int most = box_.side(axis) / stride;
    const bool round = box_.wraps(axis);
    for (int count = most; count >= 1; count = next_count(count, length)) {
      if (std::ssize(choices.found) >= choices.wanted || ++choices.visits > whole_budget) return;
      // More than it needs helps only a ring, by taking it round the torus.
      if (count > length && !(round && choices.for_ring)) continue;
      const bool mirrored = round && count == 2 && stride > 1 && box_.side(axis) / 2 == stride;
      if (count > 1) choices.digits.push_back({axis, count, stride, mirrored});
      choose_digits(choices, axis - 1, divide_up(length, count), divide_up(others, most / count));
      if (count > 1) choices.digits.pop_back();
    }
  }

  /// The next count down that is no larger than it must be for the number of turns that it takes.
  static int next_count(int count, Count length) {
    return count == 1 ? 0 : static_cast<int>(divide_up(length, divide_up(length, count - 1)));
  }

  bool could_qualify(const Score& bound) const {
    return finalists_.size() < most_finalists_ ||
           bound.rank_by(objective_) < finalists_.rbegin()->first;
  }

  const Box& box_;
  Objective objective_;
  std::size_t most_finalists_;
  Count spent_ = 0;
  Count limit_ = 0;
  Fold fold_;
  Finalists finalists_;
};

Assignment lay_out(const Fold& fold, const Grid& grid, const Box& box) {
  std::vector<std::vector<Point>> offsets;  // By lane, and by coordinate along its axis.
  std::vector<Digit> mirrors;
  for (const Lane& lane : fold.lanes) {
    const int length = grid.axes[lane.grid_axis].length;
    std::vector<Point>& along = offsets.emplace_back();
    for (int at = 0; at < length; ++at) {
      along.push_back(lane.offset_of(fold.tiling[lane.grid_axis].tile_of(at, length)));
    }
    std::ranges::copy_if(lane.digits, std::back_inserter(mirrors), &Digit::mirrored);
  }
  Assignment nodes(grid.cells());
  std::vector<int> at(grid.axes.size());
  for (int& node : nodes) {
    Point place{};
    for (std::size_t lane = 0; lane < offsets.size(); ++lane) {
      const Point& offset = offsets[lane][at[fold.lanes[lane].grid_axis]];
      for (int axis = 0; axis < Target::most_axes; ++axis) place[axis] += offset[axis];
    }
    for (const Digit& mirror : mirrors) {
      int& along = place[mirror.axis];
      if (along >= mirror.stride) along = 3 * mirror.stride - 1 - along;
    }
    node = box.node_at(place);
    grid.advance(at);
  }
  return nodes;
}

/// As in "tiles of 2x1; cycle on 8x2, line on 4", with the lanes in the order of the grid's axes.
std::string describe(Fold fold, bool with_lanes) {
  std::vector<int> tile;
  for (const Division& division : fold.tiling) tile.push_back(division.size);
  std::string text;
  if (volume(tile) > 1) {
    const bool doubled = std::ranges::any_of(fold.tiling, &Division::doubled);
    text = (doubled ? "doubled rings in tiles of " : "tiles of ") + spell_sides(tile);
  }
  if (!with_lanes) return text.empty() ? "nodes in order" : text;
  std::ranges::sort(fold.lanes, {}, &Lane::grid_axis);
  for (const char* separator = text.empty() ? "" : "; "; const Lane& lane : fold.lanes) {
    text.append(std::exchange(separator, ", ")).append(lane.curve_name).append(" on ");
    text.append(spell_sides(lane.sides()));
  }
  return text;
}

void enter_folds_on(Contest& contest, const Grid& grid, const Box& box, int capacity) {
  // The estimates know nothing of loads or holes, so then it takes more candidates.
  const Objective objective = contest.objective();
  const int wanted = objective == Objective::load || box.has_holes() ? 32 : 4;
  FoldSearch search(box, objective == Objective::load ? Objective::hops : objective,
                    std::clamp((1 << 19) / grid.cells(), 1, wanted));
  const bool allow_doubling = objective == Objective::longest && box.target().is_lattice();
  for (const Tiling& tiling : list_tilings(grid, capacity, box.target().size(), allow_doubling)) {
    search.explore(tiling);
  }
  for (const auto& [rank, fold] : search.finalists()) {
    contest.enter(describe(fold, box.target().axes() > 1 || box.target().is_lattice()),
                  lay_out(fold, grid, box));
  }
}

}  // namespace

bool enter_folds(Contest& contest, const Grid& grid) {
  const Score before = contest.best().score;
  const Target& target = contest.target();
  std::vector<int> capacities{target.largest_capacity()};
  if (target.smallest_capacity() < capacities[0]) capacities.push_back(target.smallest_capacity());
  const Box box(target);
  for (const int capacity : capacities) {
    enter_folds_on(contest, grid, box, capacity);
    // Nodes that make no box can still have a tile each.
    if (box.has_holes()) enter_folds_on(contest, grid, Box(target.flattened()), capacity);
  }
  return contest.best().score != before;
}

}  // namespace tutti::placement
