#include "cli/sweep/sizing.hpp"

#include <cmath>

#include "base/types.hpp"
#include "machine/shape.hpp"
#include "os/command.hpp"

namespace tutti::sweep {
namespace {

using Kind = machine::Shape::Kind;

constexpr int most_sides = 6;
/// Of a switch with 64 ports, half lead down.
constexpr int most_children = 32;
constexpr int most_routers_in_chassis = 16;

/// The smallest box of `axes` sides that holds `hosts`, among those whose longest side is at most
/// twice the shortest. Of equal ones, the closest to a cube. The longest side comes first.
class Box {
 public:
  Box(int hosts, int axes) : hosts_(hosts), sides_(static_cast<std::size_t>(axes)) {
    const auto root = static_cast<int>(std::ceil(std::pow(hosts, 1.0 / axes)));
    for (int shortest = root; 2 * shortest >= root; --shortest) {
      sides_.back() = shortest;
      extend(axes - 2, shortest);
    }
  }

  const std::vector<int>& sides() const { return best_; }

 private:
  /// `volume` is that of the sides after `axis`.
  void extend(int axis, Count volume) {
    if (axis < 0) {
      if (volume < hosts_ || std::pair(volume, sides_[0]) >= least_) return;
      least_ = {volume, sides_[0]};
      best_ = sides_;
      return;
    }
    const auto needed = static_cast<int>(axis == 0 ? (hosts_ + volume - 1) / volume : 1);
    for (int side = std::max(sides_[axis + 1], needed);
         side <= 2 * sides_.back() && volume * side <= least_.first; ++side) {
      sides_[axis] = side;
      extend(axis - 1, volume * side);
    }
  }

  Count hosts_;
  std::vector<int> sides_;
  std::vector<int> best_;
  std::pair<Count, int> least_{INT64_MAX, 0};
};

std::vector<int> sides_above_one(int hosts, int axes) {
  std::vector<int> sides = Box(hosts, axes).sides();
  while (sides.size() > 1 && sides.back() == 1) sides.pop_back();
  return sides;
}

std::vector<int> fat_tree_sides(int hosts, std::optional<int> levels) {
  int fewest = 1;
  for (Count room = most_children; room < hosts; room *= most_children) ++fewest;
  const std::vector<int> sides = sides_above_one(hosts, levels.value_or(fewest));
  return {sides.rbegin(), sides.rend()};
}

/// A router has one link to another group, so there are about as many groups as one has routers.
std::vector<int> dragonfly_sides(int hosts) {
  const int on_router = std::min(hosts, 2);
  const std::vector<int> routers_and_groups = Box((hosts + 1) / 2, 2).sides();
  const int routers = routers_and_groups[0];
  const std::vector<int> group =
      routers <= most_routers_in_chassis ? std::vector{routers, 1} : Box(routers, 2).sides();
  return {routers_and_groups[1], group[1], group[0], on_router};
}

}  // namespace

std::string size_platform(std::string_view platform, int hosts) {
  std::string_view rest = platform;
  const std::string family(take_field(rest, ':'));
  const bool has_axes = rest.size() == 2 && (rest[1] == 'd' || rest[1] == 'D');
  if (!machine::Shape::is_shorthand(family + ':') || (family != platform && !has_axes)) {
    return std::string(platform);
  }
  std::optional<int> axes;
  if (has_axes) axes = number_between("the number of axes", rest.substr(0, 1), 1, most_sides);
  if (axes && (family == "flat" || family == "dragonfly")) {
    refuse("--platform {}: only a mesh, a torus and a fat tree have a choice of axes", platform);
  }
  if (family == "flat") return machine::Shape{Kind::flat, {hosts}}.shorthand();
  if (family == "dragonfly") {
    return machine::Shape{Kind::dragonfly, dragonfly_sides(hosts)}.shorthand();
  }
  if (family == "fattree") {
    return machine::Shape{Kind::fat_tree, fat_tree_sides(hosts, axes)}.shorthand();
  }
  const Kind kind = family == "mesh" ? Kind::mesh : Kind::torus;
  return machine::Shape{kind, sides_above_one(hosts, axes.value_or(3))}.shorthand();
}

}  // namespace tutti::sweep
