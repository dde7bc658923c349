#include "placement/target.hpp"

#include <map>
#include <utility>

namespace tutti::placement {
namespace {

using Kind = machine::Shape::Kind;

/// The routers on the longest minimal route to another group, chassis, router and host.
constexpr Target::Point dragonfly_hops{6, 3, 2, 1};

std::vector<Share> merged_by_host(std::vector<Share> shares) {
  std::ranges::sort(shares, {}, &Share::host);
  std::vector<Share> nodes;
  for (const Share& share : shares) {
    if (nodes.empty() || nodes.back().host != share.host) nodes.push_back({share.host, 0});
    nodes.back().slots += share.slots;
  }
  return nodes;
}

/// The first host of each zone.
std::vector<int> zone_starts(const machine::Shape& shape, int first_host) {
  std::vector<int> starts;
  for (const machine::Shape& zone : shape.zones) {
    starts.push_back(first_host);
    first_host += zone.host_count();
  }
  return starts;
}

int zone_with(const std::vector<int>& starts, int host) {
  return static_cast<int>(std::ranges::upper_bound(starts, host) - starts.begin()) - 1;
}

}  // namespace

Target::Target(machine::Shape shape, std::vector<Share> shares, int first_host)
    : shape_(std::move(shape)),
      first_host_(first_host),
      shares_(std::move(shares)),
      nodes_(merged_by_host(shares_)) {
  narrow_to_one_zone();
  if (shape_.kind == Kind::zones) {
    divide_into_zones();
  } else {
    find_points();
  }
}

void Target::narrow_to_one_zone() {
  while (shape_.kind == Kind::zones) {
    const std::vector<int> starts = zone_starts(shape_, first_host_);
    const int zone = zone_with(starts, nodes_.front().host);
    if (zone != zone_with(starts, nodes_.back().host)) return;
    first_host_ = starts[zone];
    shape_ = machine::Shape(shape_.zones[zone]);  // Copied first, as it is a part of `shape_`.
  }
}

void Target::divide_into_zones() {
  const std::vector<int> starts = zone_starts(shape_, first_host_);
  std::map<int, std::vector<Share>> used;
  for (const Share& share : shares_) used[zone_with(starts, share.host)].push_back(share);
  for (auto& [index, shares] : used) {
    const Target& zone = zones_.emplace_back(shape_.zones[index], std::move(shares), starts[index]);
    first_nodes_.push_back(static_cast<int>(zone_of_.size()));
    zone_of_.insert(zone_of_.end(), zone.size(), static_cast<int>(zones_.size()) - 1);
    diameter_ = std::max(diameter_, hops_between_zones + zone.diameter_);
  }
}

void Target::find_points() {
  is_lattice_ = shape_.kind == Kind::mesh || shape_.kind == Kind::torus;
  for (int axis = 0; axis < axes(); ++axis) {
    const int side = shape_.sides[axis];
    periods_[axis] = side * (wraps() ? 1 : 2);
    // In a tree, a route climbs to the switch that both hosts are under, and descends.
    level_hops_[axis] =
        shape_.kind == Kind::dragonfly ? dragonfly_hops[axis] : 2 * (axes() - axis) - 1;
    const int widest = gap(axis, wraps() ? side / 2 : side - 1);
    diameter_ = is_lattice_ ? diameter_ + widest : std::max(diameter_, widest);
  }
  points_.resize(nodes_.size());
  for (int node = 0; node < size(); ++node) {
    for (int axis = axes() - 1, rest = position(node); axis >= 0; --axis) {
      points_[node][axis] = rest % shape_.sides[axis];
      rest /= shape_.sides[axis];
    }
  }
}

int Target::hops_with_zones(int from, int to) const {
  const int zone = zone_of(from);
  if (zone != zone_of(to)) return diameter_;
  return zones_[zone].hops(from - first_node(zone), to - first_node(zone));
}

int Target::smallest_capacity() const { return std::ranges::min(nodes_, {}, &Share::slots).slots; }

int Target::largest_capacity() const { return std::ranges::max(nodes_, {}, &Share::slots).slots; }

int Target::host_at(const Point& point) const {
  int host = 0;
  for (int axis = 0; axis < axes(); ++axis) host = host * shape_.sides[axis] + point[axis];
  return first_host_ + host;
}

int Target::node_of(int host) const {
  const int guess = host - first_host_;
  if (guess < size() && nodes_[guess].host == host) return guess;
  const auto found = std::ranges::lower_bound(nodes_, host, {}, &Share::host);
  if (found == nodes_.end() || found->host != host) return undefined;
  return static_cast<int>(found - nodes_.begin());
}

Assignment Target::identity(int vertices) const {
  Assignment nodes;
  for (auto share = shares_.begin(); std::ssize(nodes) < vertices; ++share) {
    const Count taken = std::min<Count>(share->slots, vertices - std::ssize(nodes));
    nodes.insert(nodes.end(), taken, node_of(share->host));
  }
  return nodes;
}

Target Target::flattened() const {
  std::vector<Share> shares = nodes_;
  for (int node = 0; node < size(); ++node) shares[node].host = node;
  return {{Kind::flat, {size()}}, std::move(shares)};
}

Target Target::with_zones_as_nodes(int most_slots) const {
  std::vector<int> room(zones_.size(), most_slots);
  std::vector<Share> shares;
  for (const Share& share : shares_) {
    const int zone = zone_of(node_of(share.host));
    const int slots = std::min(share.slots, room[zone]);
    if (slots > 0) shares.push_back({zone, slots});
    room[zone] -= slots;
  }
  return {{Kind::flat, {static_cast<int>(zones_.size())}}, std::move(shares)};
}

}  // namespace tutti::placement
