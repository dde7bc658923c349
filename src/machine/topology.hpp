#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "machine/machine.hpp"

namespace tutti::machine {

/// A host of a cluster, from 0, or one of its switches, which come after the hosts.
using Node = std::int64_t;

/// Up is from a cable's lower end to its upper end.
enum class Direction : std::uint8_t { up, down };

/// What a cluster's link belongs to: the first two to a cable, and the others to a node.
enum class LinkRole : std::uint8_t { up, down, limiter, loopback, backbone };

/// Numbers a cluster's links. Those of cables come first and with no gap, for the tables by link.
struct LinkNumbers {
  LinkId first = 0;
  std::int64_t owners = 0;  ///< Above the number of every cable and node.

  LinkId of(std::int64_t owner, LinkRole role) const {
    const int kind = static_cast<int>(role);
    return first + (role <= LinkRole::down ? 2 * owner + kind : kind * owners + owner);
  }
  std::pair<std::int64_t, LinkRole> owner_and_role(LinkId link) const {
    const LinkId local = link - first;
    if (local < 2 * owners) return {local / 2, static_cast<LinkRole>(local % 2)};
    return {local % owners, static_cast<LinkRole>(local / owners)};
  }
  LinkId end() const { return of(owners, LinkRole::backbone); }
};

/// Turns a walk through a cluster into the links that it uses.
struct Trail {
  std::vector<LinkId>& links;
  LinkNumbers numbers;
  bool split_duplex = true;
  bool has_limiters = false;
  bool has_backbone = false;

  void add(std::int64_t owner, LinkRole role) { links.push_back(numbers.of(owner, role)); }
  void cross(std::int64_t cable, Direction direction) {
    add(cable, split_duplex && direction == Direction::down ? LinkRole::down : LinkRole::up);
  }
  void visit(Node node) {
    if (has_limiters) add(node, LinkRole::limiter);
  }
};

struct Cable {
  Node lower = 0;
  Node upper = 0;
  int width = 1;  ///< How many times the cluster's bandwidth it carries.
  int lane = 0;   ///< From 1, if there are several cables between the same ends.
};

/// How a cluster is wired and routed. All of it is arithmetic on the numbers of nodes and cables.
class Topology {
 public:
  virtual ~Topology() = default;

  virtual Shape shape() const = 0;
  /// Above the number of every cable and node.
  virtual std::int64_t number_bound() const = 0;
  virtual Cable cable(std::int64_t number) const = 0;
  /// Switches are counted from 0 here.
  virtual std::string switch_name(std::int64_t number) const = 0;
  virtual void walk(int from, int to, Trail& trail) const = 0;
};

/// Each host has a cable to one switch. A walk may start or end there, at node `hosts`.
std::unique_ptr<Topology> make_star(int hosts);

/// A torus or a mesh. It is routed along the shape's last axis first.
std::unique_ptr<Topology> make_grid(Shape shape);

/// The cables between one level of a fat tree and the next above it.
struct FatTreeLevel {
  int children = 1;  ///< Of each upper node.
  int parents = 1;   ///< Of each lower node.
  int lanes = 1;     ///< Between a child and a parent.
};

/// Levels start at the hosts. Cables are picked by the numbers of the two hosts, to which SimGrid
/// adds the hosts of a file's earlier fat trees. Throws an Error if the tree is too large.
std::unique_ptr<Topology> make_fat_tree(const std::vector<FatTreeLevel>& levels, int earlier_hosts);

struct DragonflyPlan {
  int groups = 1;
  int chassis = 1;  ///< In a group.
  int routers = 1;  ///< In a chassis.
  int hosts = 1;    ///< On a router.
  int width_between_groups = 1;
  int width_between_chassis = 1;
  int width_between_routers = 1;
  /// Inside a group, SimGrid goes on from chassis 0 after a hop between routers, wherever that hop
  /// was. A platform file gives SimGrid's times only if its routes do the same.
  bool resumes_in_first_chassis = false;
};

std::unique_ptr<Topology> make_dragonfly(const DragonflyPlan& plan);

}  // namespace tutti::machine
