#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <vector>

#include "base/types.hpp"
#include "machine/shape.hpp"

namespace tutti::placement {

/// The node of each vertex of a graph, or of each cell of a grid in row-major order.
using Assignment = std::vector<int>;

/// Room on one host, for ranks that follow one another.
struct Share {
  int host = 0;
  int slots = 1;
};

/// The part of a machine that may be used. Its nodes are the hosts that have a slot, numbered from
/// zero in the order of the network.
///
/// A network is a lattice (a mesh or torus), where a hop is a link, or else a hierarchy, where a
/// hop is a switch and only the outermost axis on which two hosts differ counts. Or it has
/// zones, which are targets of their own, and then it has no axes and its nodes have no points.
class Target {
 public:
  static constexpr int most_axes = 6;
  using Point = std::array<int, most_axes>;

  /// What an edge between zones counts, beyond the longest inside them. All such edges share a few
  /// links, which tend to be the slowest too, so no gain inside a zone is worth one more of them.
  static constexpr int hops_between_zones = 100;

  /// `shares` are in the order of the old ranks, and a host may have several. If they are all in
  /// one zone, the target has the shape of that zone.
  Target(machine::Shape shape, std::vector<Share> shares, int first_host = 0);

  const machine::Shape& shape() const { return shape_; }
  int axes() const { return static_cast<int>(shape_.sides.size()); }
  bool is_lattice() const { return is_lattice_; }
  bool wraps() const { return shape_.kind == machine::Shape::Kind::torus; }

  bool has_zones() const { return !zones_.empty(); }
  /// Those that have a node.
  const std::vector<Target>& zones() const { return zones_; }
  int zone_of(int node) const { return zone_of_[node]; }
  /// What to add to the number of a node in that zone, to get its number here.
  int first_node(int zone) const { return first_nodes_[zone]; }

  int size() const { return static_cast<int>(nodes_.size()); }
  int host(int node) const { return nodes_[node].host; }
  /// Of the host, in the row-major order of `shape`.
  int position(int node) const { return host(node) - first_host_; }
  int capacity(int node) const { return nodes_[node].slots; }
  int smallest_capacity() const;
  int largest_capacity() const;
  const Point& point(int node) const { return points_[node]; }
  int host_at(const Point& point) const;
  /// `undefined` if that host has no slot.
  int node_at(const Point& point) const { return node_of(host_at(point)); }

  /// The hops between two hosts that differ on one axis alone, by `difference`.
  int gap(int axis, int difference) const {
    if (!is_lattice_) return difference == 0 ? 0 : level_hops_[axis];
    return std::min(std::abs(difference), periods_[axis] - std::abs(difference));
  }

  int hops(int from, int to) const {
    if (has_zones()) return hops_with_zones(from, to);
    int total = 0;
    for (int axis = 0; axis < axes() && (is_lattice_ || total == 0); ++axis) {
      total += gap(axis, points_[from][axis] - points_[to][axis]);
    }
    return total;
  }

  /// What happens with no reordering: the first `vertices` ranks stay where they are.
  Assignment identity(int vertices) const;
  /// The same nodes, under the same numbers, on one switch.
  Target flattened() const;
  /// A flat network with a node for each zone, which has its slots but no more than `most_slots`.
  Target with_zones_as_nodes(int most_slots) const;

 private:
  void narrow_to_one_zone();
  void divide_into_zones();
  void find_points();
  int hops_with_zones(int from, int to) const;
  int node_of(int host) const;

  machine::Shape shape_;
  int first_host_;
  bool is_lattice_ = false;
  int diameter_ = 0;  ///< No two hosts are more hops apart.
  std::vector<Share> shares_;
  std::vector<Share> nodes_;
  std::vector<Point> points_;
  Point periods_{};  ///< Of a mesh, too long for the way round to be shorter.
  Point level_hops_{};
  std::vector<Target> zones_;
  std::vector<int> zone_of_;
  std::vector<int> first_nodes_;
};

}  // namespace tutti::placement
