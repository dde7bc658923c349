#include "machine/cluster.hpp"

#include <fmt/core.h>

namespace tutti::machine {

bool Cluster::connect(int from, int to, Journey& journey) const {
  Trail trail{journey.links(), numbers_, plan_.split_duplex, plan_.limiter.has_value(),
              plan_.backbone.has_value()};
  if (from == to && plan_.loopback) {
    trail.add(from, LinkRole::loopback);
  } else {
    plan_.topology->walk(from, to, trail);
  }
  return true;
}

Link Cluster::link(LinkId link) const {
  const auto [owner, role] = numbers_.owner_and_role(link);
  if (role == LinkRole::limiter) return *plan_.limiter;
  if (role == LinkRole::loopback) return *plan_.loopback;
  if (role == LinkRole::backbone) return *plan_.backbone;
  Link cable = plan_.cable;
  cable.bandwidth *= plan_.topology->cable(owner).width;
  return cable;
}

std::string Cluster::link_name(LinkId link) const {
  const auto [owner, role] = numbers_.owner_and_role(link);
  if (role == LinkRole::limiter) return node_name(owner) + " limiter";
  if (role == LinkRole::loopback) return node_name(owner) + " loopback";
  if (role == LinkRole::backbone) return qualified("backbone");
  Cable cable = plan_.topology->cable(owner);
  if (role == LinkRole::down) std::swap(cable.lower, cable.upper);
  return fmt::format("{} {} {}{}", node_name(cable.lower), plan_.split_duplex ? "->" : "<->",
                     node_name(cable.upper), cable.lane > 0 ? fmt::format(" #{}", cable.lane) : "");
}

std::string Cluster::node_name(Node node) const {
  const int hosts = plan_.names.count();
  return node < hosts ? plan_.names.name(static_cast<int>(node))
                      : qualified(plan_.topology->switch_name(node - hosts));
}

/// A cluster that is the whole machine need not be named.
std::string Cluster::qualified(std::string_view part) const {
  return parent() == nullptr ? std::string(part) : fmt::format("{}/{}", site().name, part);
}

}  // namespace tutti::machine
