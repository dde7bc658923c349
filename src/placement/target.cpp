#include "placement/target.hpp"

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

}  // namespace

Target::Target(machine::Shape shape, std::vector<Share> shares)
    : shape_(std::move(shape)),
      is_lattice_(shape_.kind == Kind::mesh || shape_.kind == Kind::torus),
      shares_(std::move(shares)),
      nodes_(merged_by_host(shares_)),
      points_(nodes_.size()) {
  for (int axis = 0; axis < axes(); ++axis) {
    periods_[axis] = shape_.sides[axis] * (wraps() ? 1 : 2);
    // In a tree, a route climbs to the switch that both hosts are under, and descends.
    level_hops_[axis] =
        shape_.kind == Kind::dragonfly ? dragonfly_hops[axis] : 2 * (axes() - axis) - 1;
  }
  for (int node = 0; node < size(); ++node) {
    for (int axis = axes() - 1, rest = host(node); axis >= 0; --axis) {
      points_[node][axis] = rest % shape_.sides[axis];
      rest /= shape_.sides[axis];
    }
  }
}

int Target::smallest_capacity() const { return std::ranges::min(nodes_, {}, &Share::slots).slots; }

int Target::largest_capacity() const { return std::ranges::max(nodes_, {}, &Share::slots).slots; }

int Target::host_at(const Point& point) const {
  int host = 0;
  for (int axis = 0; axis < axes(); ++axis) host = host * shape_.sides[axis] + point[axis];
  return host;
}

int Target::node_of(int host) const {
  if (host < size() && nodes_[host].host == host) return host;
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

}  // namespace tutti::placement
