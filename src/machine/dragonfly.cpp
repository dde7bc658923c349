#include <algorithm>

#include "base/error.hpp"
#include "machine/topology.hpp"

namespace tutti::machine {
namespace {

/// Cables join all routers of a chassis, the routers in the same slot of all chassis of a group,
/// and all groups. They are numbered in that order, after those of the hosts, by their lower end
/// and then by what differs at the upper end.
class Dragonfly final : public Topology {
 public:
  explicit Dragonfly(const DragonflyPlan& plan)
      : plan_(plan),
        routers_(std::int64_t{plan.groups} * plan.chassis * plan.routers),
        hosts_(routers_ * plan.hosts),
        first_between_chassis_(hosts_ + routers_ * plan.routers),
        first_between_groups_(first_between_chassis_ + routers_ * plan.chassis) {}

  Shape shape() const override {
    return {Shape::Kind::dragonfly, {plan_.groups, plan_.chassis, plan_.routers, plan_.hosts}};
  }

  std::int64_t number_bound() const override {
    return first_between_groups_ + std::int64_t{plan_.groups} * plan_.groups;
  }

  Cable cable(std::int64_t number) const override {
    if (number < hosts_) return {number, hosts_ + number / plan_.hosts};
    if (number < first_between_chassis_) {
      const Router lower = router((number - hosts_) / plan_.routers);
      const auto slot = static_cast<int>((number - hosts_) % plan_.routers);
      return {node(lower), node({lower.group, lower.chassis, slot}), plan_.width_between_routers};
    }
    if (number < first_between_groups_) {
      const Router lower = router((number - first_between_chassis_) / plan_.chassis);
      const auto chassis = static_cast<int>((number - first_between_chassis_) % plan_.chassis);
      return {node(lower), node({lower.group, chassis, lower.slot}), plan_.width_between_chassis};
    }
    const auto lower = static_cast<int>((number - first_between_groups_) / plan_.groups);
    const auto upper = static_cast<int>((number - first_between_groups_) % plan_.groups);
    return {node(gateway(lower, upper)), node(gateway(upper, lower)), plan_.width_between_groups};
  }

  std::string switch_name(std::int64_t number) const override {
    const Router at = router(number);
    return fmt::format("router-{}.{}.{}", at.group, at.chassis, at.slot);
  }

  void walk(int from, int to, Trail& trail) const override {
    Router at = router(from / plan_.hosts);
    const Router goal = router(to / plan_.hosts);
    trail.visit(from);
    trail.cross(from, Direction::up);
    if (at.group != goal.group) {
      const Router exit = gateway(at.group, goal.group);
      change_slot(at, exit.slot, trail);
      change_chassis(at, exit.chassis, trail);
      change_group(at, goal.group, trail);
    } else if (plan_.resumes_in_first_chassis && at.slot != goal.slot) {
      change_slot(at, goal.slot, trail);
      at.chassis = 0;
    }
    change_slot(at, goal.slot, trail);
    change_chassis(at, goal.chassis, trail);
    trail.visit(node(goal));
    trail.cross(to, Direction::down);
    trail.visit(to);
  }

 private:
  struct Router {
    int group;
    int chassis;
    int slot;
  };

  Router router(std::int64_t number) const {
    const auto small = static_cast<int>(number);
    return {small / plan_.routers / plan_.chassis, small / plan_.routers % plan_.chassis,
            small % plan_.routers};
  }
  std::int64_t number_of(Router at) const {
    return (std::int64_t{at.group} * plan_.chassis + at.chassis) * plan_.routers + at.slot;
  }
  Node node(Router at) const { return hosts_ + number_of(at); }

  /// A group's n-th router holds its cable to group n, counting round if routers are fewer.
  Router gateway(int group, int other_group) const {
    return {group, other_group / plan_.routers % plan_.chassis, other_group % plan_.routers};
  }

  void hop(Router& at, Router next, std::int64_t cable, Trail& trail) const {
    trail.visit(node(at));
    trail.cross(cable, node(at) < node(next) ? Direction::up : Direction::down);
    at = next;
  }

  void change_slot(Router& at, int slot, Trail& trail) const {
    if (at.slot == slot) return;
    const std::int64_t lower = number_of({at.group, at.chassis, std::min(at.slot, slot)});
    hop(at, {at.group, at.chassis, slot}, hosts_ + lower * plan_.routers + std::max(at.slot, slot),
        trail);
  }

  void change_chassis(Router& at, int chassis, Trail& trail) const {
    if (at.chassis == chassis) return;
    const std::int64_t lower = number_of({at.group, std::min(at.chassis, chassis), at.slot});
    hop(at, {at.group, chassis, at.slot},
        first_between_chassis_ + lower * plan_.chassis + std::max(at.chassis, chassis), trail);
  }

  void change_group(Router& at, int group, Trail& trail) const {
    const std::int64_t lower = std::min(at.group, group);
    hop(at, gateway(group, at.group),
        first_between_groups_ + lower * plan_.groups + std::max(at.group, group), trail);
  }

  DragonflyPlan plan_;
  std::int64_t routers_;
  std::int64_t hosts_;
  std::int64_t first_between_chassis_;
  std::int64_t first_between_groups_;
};

}  // namespace

std::unique_ptr<Topology> make_dragonfly(const DragonflyPlan& plan) {
  return std::make_unique<Dragonfly>(plan);
}

}  // namespace tutti::machine
