#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "machine/machine.hpp"

namespace tutti::machine {

class Zone;

/// A member of a zone: a host, a router, or a zone inside it.
struct Point {
  const Zone* zone = nullptr;
  int member = 0;

  friend bool operator==(const Point&, const Point&) = default;
};

/// A route that a file spells out. Between zones, it leaves one and enters the other at gateways.
struct Leg {
  std::vector<LinkId> links;
  std::optional<Point> exit;
  std::optional<Point> entry;
};

/// A route in the making.
class Journey {
 public:
  Journey(Point start, std::vector<LinkId>& links) : at_(start), links_(links) {}

  /// Goes on to a host or router, through as many zones as it takes.
  void go_to(Point goal);
  /// Makes its way to the leg's gateway, if it has one, and crosses its links.
  void follow(const Leg& leg);

  std::vector<LinkId>& links() { return links_; }
  /// A zone that lacked a route on the way, if one did.
  const Zone* obstacle() const { return obstacle_; }

 private:
  Point at_;
  std::vector<LinkId>& links_;
  const Zone* obstacle_ = nullptr;
};

/// Where a zone is in its file and in the tree of zones.
struct ZoneSite {
  std::string name;
  int line = 0;
  Point in_parent;  ///< With no zone, for the root.
};

/// A part of a platform with one way of routing. Its members are either all zones, or all hosts and
/// routers. Gateways lie inside the zones that they serve, so the search for a route always ends.
class Zone {
 public:
  explicit Zone(ZoneSite site)
      : site_(std::move(site)), depth_(parent() != nullptr ? parent()->depth_ + 1 : 0) {}
  virtual ~Zone() = default;

  /// Extends the journey from one member to another. False if the zone has no such route.
  virtual bool connect(int from, int to, Journey& journey) const = 0;

  const ZoneSite& site() const { return site_; }
  const Zone* parent() const { return site_.in_parent.zone; }
  int depth() const { return depth_; }
  /// Whether the point is a member of this zone, or of one inside it.
  bool holds(Point point) const;

  /// Overrides the routing between two points that it holds. False if they have a bypass already.
  bool add_bypass(Point from, Point to, Leg leg);
  /// The bypass for two hosts or routers: their own, or that of the nearest zones around them.
  const Leg* find_bypass(Point from, Point to) const;

 private:
  using BypassKey = std::pair<std::pair<const Zone*, int>, std::pair<const Zone*, int>>;

  const Leg* bypass_between(Point from, Point to) const;

  ZoneSite site_;
  int depth_;
  std::map<BypassKey, Leg> bypasses_;
};

}  // namespace tutti::machine
