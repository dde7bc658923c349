#include "machine/zone.hpp"

#include <algorithm>

namespace tutti::machine {
namespace {

/// The zone that holds the point, as a member of its own parent; and so on, `steps` times.
Point enclosing(Point point, int steps = 1) {
  for (; steps > 0; --steps) point = point.zone->site().in_parent;
  return point;
}

}  // namespace

void Journey::go_to(Point goal) {
  Point from = at_;
  Point to = goal;
  while (from.zone != to.zone) {
    Point& deeper = from.zone->depth() > to.zone->depth() ? from : to;
    deeper = enclosing(deeper);
  }
  const Zone& common = *from.zone;
  const Point start = at_;
  if (const Leg* bypass = common.find_bypass(start, goal)) {
    follow(*bypass);
  } else if (!common.connect(from.member, to.member, *this)) {
    obstacle_ = &common;
  }
  if (start.zone != goal.zone) {
    const bool passed_a_gateway = at_ != start;
    if (!passed_a_gateway) obstacle_ = &common;
    if (obstacle_ == nullptr && at_ != goal) go_to(goal);
  }
  at_ = goal;
}

void Journey::follow(const Leg& leg) {
  if (leg.exit && at_ != *leg.exit) go_to(*leg.exit);
  links_.insert(links_.end(), leg.links.begin(), leg.links.end());
  if (leg.entry) at_ = *leg.entry;
}

bool Zone::holds(Point point) const {
  while (point.zone != nullptr && point.zone != this) point = enclosing(point);
  return point.zone == this;
}

bool Zone::add_bypass(Point from, Point to, Leg leg) {
  const BypassKey key{{from.zone, from.member}, {to.zone, to.member}};
  return bypasses_.emplace(key, std::move(leg)).second;
}

const Leg* Zone::bypass_between(Point from, Point to) const {
  const auto found = bypasses_.find({{from.zone, from.member}, {to.zone, to.member}});
  return found == bypasses_.end() ? nullptr : &found->second;
}

const Leg* Zone::find_bypass(Point from, Point to) const {
  if (bypasses_.empty()) return nullptr;
  if (from.zone == this) return bypass_between(from, to);
  const int from_depth = from.zone->depth_ - depth_;
  const int to_depth = to.zone->depth_ - depth_;
  const auto between_zones = [&](int from_steps, int to_steps) -> const Leg* {
    if (from_steps > from_depth || to_steps > to_depth) return nullptr;
    return bypass_between(enclosing(from, from_steps), enclosing(to, to_steps));
  };
  for (int far = 1; far <= std::max(from_depth, to_depth); ++far) {
    for (int near = 1; near <= far; ++near) {
      if (const Leg* leg = between_zones(near, far)) return leg;
      if (const Leg* leg = between_zones(far, near)) return leg;
    }
  }
  return nullptr;
}

}  // namespace tutti::machine
