#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "machine/zone.hpp"

// The zones whose members and routes a file lists one by one.

namespace tutti::machine {

/// Routing "Full": it has the routes that it was given, and no other. With none, routing "None".
class TableZone : public Zone {
 public:
  using Zone::Zone;

  /// False if there is one already.
  virtual bool add_leg(int from, int to, Leg leg);
  bool connect(int from, int to, Journey& journey) const override;

 protected:
  const Leg* find_leg(int from, int to) const;

 private:
  std::unordered_map<std::int64_t, Leg> legs_;
};

/// Routing "Cluster": each host has a link up and a link down, perhaps with a backbone between.
/// Members without links, such as routers, sit at the centre. Its only legs are loopbacks.
class StarZone final : public TableZone {
 public:
  struct Uplink {
    LinkId up;
    LinkId down;
  };

  using TableZone::TableZone;

  /// These are false if there is one already.
  bool add_uplink(int member, Uplink uplink) { return uplinks_.emplace(member, uplink).second; }
  bool add_backbone(LinkId link) { return !std::exchange(backbone_, link); }

  bool connect(int from, int to, Journey& journey) const override;

 private:
  std::unordered_map<int, Uplink> uplinks_;
  std::optional<LinkId> backbone_;
};

/// Routing "Floyd" and "Dijkstra": it chains its legs into the route with the fewest links. The
/// routes from a member are found when the first of them is needed.
class GraphZone final : public TableZone {
 public:
  /// Whose choice to make among equally short routes.
  enum class Ties : std::uint8_t { floyd, dijkstra };

  GraphZone(ZoneSite site, Ties ties) : TableZone(std::move(site)), ties_(ties) {}

  bool add_leg(int from, int to, Leg leg) override;
  bool connect(int from, int to, Journey& journey) const override;

 private:
  struct Edge {
    int to;
    std::int64_t length;
  };
  struct Vertex {
    int mention = -1;  ///< Counts members in the order in which legs first name them.
    std::vector<Edge> edges;
  };
  /// The shortest routes from one member.
  struct Tree {
    int root = -1;
    std::vector<int> previous;  ///< For each member; -1 for the root and those out of reach.
  };

  const Tree& tree_from(int root) const;
  Tree grow_tree(int root) const;

  Ties ties_;
  std::vector<Vertex> vertices_;
  int mentioned_ = 0;
  mutable std::vector<Tree> cache_;  ///< A root has one place, which others may share.
  mutable std::vector<int> path_;    ///< Kept between calls for its capacity.
};

}  // namespace tutti::machine
