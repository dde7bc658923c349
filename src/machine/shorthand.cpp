#include <ranges>

#include "machine/platform.hpp"

namespace tutti::machine {
namespace {

/// Each switch has as many cables up as down, which gives the tree its full bisection.
std::vector<FatTreeLevel> full_levels(const std::vector<int>& sides) {
  std::vector<FatTreeLevel> levels;
  for (const int side : std::views::reverse(sides)) {
    levels.push_back({.children = side, .parents = levels.empty() ? 1 : levels.back().children});
  }
  return levels;
}

std::unique_ptr<Topology> topology_of(const Shape& shape) {
  const std::vector<int>& sides = shape.sides;
  switch (shape.kind) {
    case Shape::Kind::mesh:
    case Shape::Kind::torus: return make_grid(shape);
    case Shape::Kind::fat_tree: return make_fat_tree(full_levels(sides), 0);
    case Shape::Kind::dragonfly: return make_dragonfly({sides[0], sides[1], sides[2], sides[3]});
    case Shape::Kind::flat:
    case Shape::Kind::zones: break;
  }
  return make_star(shape.host_count());
}

}  // namespace

std::unique_ptr<Machine> build(const Shape& shape, const Parts& parts) {
  auto platform = std::make_unique<Platform>(shape.shorthand());
  platform->add_cluster({shape.shorthand()}, {.names = {"node-", "", {{0, shape.host_count() - 1}}},
                                              .topology = topology_of(shape),
                                              .host = parts.host,
                                              .cable = parts.link,
                                              .loopback = parts.loopback});
  return platform;
}

}  // namespace tutti::machine
