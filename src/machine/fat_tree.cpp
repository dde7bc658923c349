#include "base/error.hpp"
#include "machine/limits.hpp"
#include "machine/topology.hpp"

namespace tutti::machine {
namespace {

/// The nodes of one tier, hosts at the bottom and switches above, and the cables up from them.
/// Several switches stand above the same subtree of hosts: they are its replicas.
struct Tier : FatTreeLevel {
  int hosts_in_subtree = 1;
  std::int64_t replicas = 1;
  Node first_node = 0;
  std::int64_t first_cable = 0;

  std::int64_t position(int host_below, std::int64_t replica) const {
    return host_below / hosts_in_subtree * replicas + replica;
  }
  std::int64_t cable(std::int64_t position, std::int64_t parent, std::int64_t lane) const {
    return first_cable + (position * parents + parent) * lanes + lane;
  }
};

class FatTree final : public Topology {
 public:
  FatTree(const std::vector<FatTreeLevel>& levels, int earlier_hosts)
      : earlier_hosts_(earlier_hosts) {
    for (const FatTreeLevel& level : levels) hosts_ *= level.children;
    Tier tier;
    for (const FatTreeLevel& level : levels) {
      static_cast<FatTreeLevel&>(tier) = level;
      tiers_.push_back(tier);
      const std::int64_t nodes = tier.position(hosts_, 0);
      if (nodes * level.parents > (most_fat_tree_cables - tier.first_cable) / level.lanes) {
        fail(ErrorClass::arg, "a fat tree has at most {} links", most_fat_tree_cables);
      }
      tier.first_node += nodes;
      tier.first_cable += nodes * level.parents * level.lanes;
      tier.hosts_in_subtree *= level.children;
      tier.replicas *= level.parents;
    }
    tiers_.push_back(tier);
  }

  Shape shape() const override {
    Shape shape{Shape::Kind::fat_tree, {}};
    for (auto tier = tiers_.rbegin() + 1; tier != tiers_.rend(); ++tier) {
      shape.sides.push_back(tier->children);
    }
    return shape;
  }

  /// Every switch has a cable down.
  std::int64_t number_bound() const override { return hosts_ + tiers_.back().first_cable; }

  Cable cable(std::int64_t number) const override {
    std::size_t level = 0;
    while (tiers_[level + 1].first_cable <= number) ++level;
    const Tier& lower = tiers_[level];
    const Tier& upper = tiers_[level + 1];
    const std::int64_t local = number - lower.first_cable;
    const std::int64_t parent = local / lower.lanes % lower.parents;
    const std::int64_t position = local / lower.lanes / lower.parents;
    const auto host_below = static_cast<int>(position / lower.replicas * lower.hosts_in_subtree);
    const std::int64_t replica = parent * lower.replicas + position % lower.replicas;
    return {.lower = lower.first_node + position,
            .upper = upper.first_node + upper.position(host_below, replica),
            .lane = lower.lanes > 1 ? static_cast<int>(local % lower.lanes) + 1 : 0};
  }

  std::string switch_name(std::int64_t number) const override {
    const Node node = hosts_ + number;
    std::size_t level = tiers_.size() - 1;
    while (tiers_[level].first_node > node) --level;
    return fmt::format("switch-{}.{}", level, node - tiers_[level].first_node);
  }

  void walk(int from, int to, Trail& trail) const override {
    descend(climb(from, to, trail), from, to, trail);
  }

 private:
  struct Summit {
    std::size_t level = 0;
    std::int64_t replica = 0;
  };

  /// Goes up to a switch above both hosts. The destination picks each port ("d-mod-k"), so that
  /// flows to different hosts spread over the replicas.
  Summit climb(int from, int to, Trail& trail) const {
    Summit at;
    do {
      const Tier& tier = tiers_[at.level++];
      const std::int64_t ports = std::int64_t{tier.parents} * tier.lanes;
      const std::int64_t port = (to + earlier_hosts_) / tier.replicas % ports;
      const std::int64_t position = tier.position(from, at.replica);
      trail.visit(tier.first_node + position);
      trail.cross(tier.cable(position, port % tier.parents, port / tier.parents), Direction::up);
      at.replica += port % tier.parents * tier.replicas;
    } while (from / tiers_[at.level].hosts_in_subtree != to / tiers_[at.level].hosts_in_subtree);
    return at;
  }

  /// Only the lane is open to choice on the way down. A switch's ports go child by child, then
  /// lane by lane. As in SimGrid, it takes the first port to the right child that is above the
  /// number of the port just left; failing that, the source picks the lane.
  void descend(Summit at, int from, int to, Trail& trail) const {
    trail.visit(tiers_[at.level].first_node + tiers_[at.level].position(to, at.replica));
    for (std::int64_t last_port = -1; at.level > 0;) {
      const Tier& tier = tiers_[--at.level];
      const int child = to / tier.hosts_in_subtree % tier.children;
      std::int64_t lane = (last_port - child + tier.children) / tier.children;
      if (last_port < 0 || lane >= tier.lanes) lane = (from + earlier_hosts_) % tier.lanes;
      last_port = lane * tier.children + child;
      const std::int64_t parent = at.replica / tier.replicas;
      at.replica %= tier.replicas;
      const std::int64_t position = tier.position(to, at.replica);
      trail.cross(tier.cable(position, parent, lane), Direction::down);
      trail.visit(tier.first_node + position);
    }
  }

  int earlier_hosts_;
  int hosts_ = 1;
  std::vector<Tier> tiers_;  ///< The last is the top, which has no cables up.
};

}  // namespace

std::unique_ptr<Topology> make_fat_tree(const std::vector<FatTreeLevel>& levels,
                                        int earlier_hosts) {
  return std::make_unique<FatTree>(levels, earlier_hosts);
}

}  // namespace tutti::machine
