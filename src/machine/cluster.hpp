#pragma once

#include <memory>
#include <optional>
#include <string>

#include "machine/host_names.hpp"
#include "machine/topology.hpp"
#include "machine/zone.hpp"

namespace tutti::machine {

struct ClusterPlan {
  HostNames names;
  std::unique_ptr<Topology> topology;
  Host host;
  Link cable;
  bool split_duplex = true;
  std::optional<Link> backbone;  ///< Of a star.
  std::optional<Link> limiter;   ///< At each node, shared by all that enters or leaves it.
  std::optional<Link> loopback;  ///< Of each host.
};

/// A zone of equal hosts in a regular network. It stores nothing for each host or link.
class Cluster final : public Zone {
 public:
  /// Its links are numbered from `first_link`.
  Cluster(ZoneSite site, ClusterPlan plan, LinkId first_link)
      : Zone(std::move(site)),
        plan_(std::move(plan)),
        numbers_{first_link, plan_.topology->number_bound()} {}

  bool connect(int from, int to, Journey& journey) const override;

  const ClusterPlan& plan() const { return plan_; }
  LinkId first_link() const { return numbers_.first; }
  LinkId end_link() const { return numbers_.end(); }
  LinkId backbone() const { return numbers_.of(0, LinkRole::backbone); }
  Link link(LinkId link) const;
  std::string link_name(LinkId link) const;

 private:
  std::string node_name(Node node) const;
  std::string qualified(std::string_view part) const;

  ClusterPlan plan_;
  LinkNumbers numbers_;
};

}  // namespace tutti::machine
