#include "machine/limits.hpp"
#include "machine/platform.hpp"
#include "machine/units.hpp"
#include "machine/xml/hardware.hpp"
#include "machine/xml/routes.hpp"

namespace tutti::machine {
namespace xml {
namespace {

bool is_zone(const Element& element) { return element.is({"zone", "AS", "cluster"}); }
bool is_route(const Element& element) { return element.is({"route", "zoneRoute", "ASroute"}); }
bool is_bypass(const Element& element) {
  return element.is({"bypassRoute", "bypassZoneRoute", "bypassASroute"});
}

/// A <zone> while its children are read.
struct OpenZone {
  TableZone& zone;
  std::string_view routing;
  int members = 0;
  bool holds_zones = false;

  Point next_member(const Element& element) {
    if (members > 0 && holds_zones != is_zone(element)) {
      element.place().refuse(
          "zone {} has both zones and hosts or routers; put those in a zone of their own",
          quote(zone.site().name));
    }
    holds_zones = is_zone(element);
    return {&zone, members++};
  }

  StarZone& star(const Element& element) const {
    if (routing != "Cluster") {
      element.place().refuse("<{}> needs a zone with routing=\"Cluster\"", element.tag());
    }
    return static_cast<StarZone&>(zone);
  }
};

std::unique_ptr<TableZone> make_zone(std::string_view routing, ZoneSite site) {
  if (routing == "Cluster") return std::make_unique<StarZone>(std::move(site));
  if (routing == "Full" || routing == "None") return std::make_unique<TableZone>(std::move(site));
  const auto ties = routing == "Floyd" ? GraphZone::Ties::floyd : GraphZone::Ties::dijkstra;
  return std::make_unique<GraphZone>(std::move(site), ties);
}

/// Builds a Platform from the elements of a file.
class Reader {
 public:
  explicit Reader(Platform& platform) : platform_(platform), links_(platform) {}

  void read(const Element& root) {
    if (!root.is({"platform"})) {
      root.place().refuse("the outermost element is {}, not <platform>", quote(root.tag()));
    }
    root.allow_attributes({"version"});
    root.require("version");
    root.choice("version", {"4.1", "4", "4.0"});
    bool has_zone = false;
    for (const Element& child : root.children()) {
      if (child.is({"config"})) {
        read_config(child);
      } else if (is_zone(child)) {
        if (std::exchange(has_zone, true)) {
          child.place().refuse(
              "a platform has one outermost zone or cluster; put them all in one <zone>, and join "
              "them with <zoneRoute>");
        }
        read_zone_or_cluster(child, {});
      } else if (!child.is({"random"})) {
        child.refuse_as_unexpected();
      }
    }
    if (platform_.host_count() == 0) root.place().refuse("the platform has no host");
    platform_.directory().refuse_duplicates();
  }

 private:
  void read_config(const Element& config) {
    config.allow_attributes({"id"});
    config.allow_children({"prop"});
    for (const Element& prop : config.children()) {
      prop.allow_attributes({"id", "value"});
      prop.allow_children({});
      const std::string_view name = prop.name("id");
      Link loopback = platform_.link(Platform::default_loopback);
      if (name == "network/loopback-bw") loopback.bandwidth = prop.parse("value", parse_bandwidth);
      if (name == "network/loopback-lat") loopback.latency = prop.parse("value", parse_time);
      platform_.set_default_loopback(loopback);
      platform_.add_property(
          {std::string(name), std::string(prop.text("value")), prop.place().line});
    }
  }

  void read_zone_or_cluster(const Element& element, Point in_parent) {
    if (in_parent.zone != nullptr && in_parent.zone->depth() + 1 >= most_nested_zones) {
      element.place().refuse("zones nest at most {} deep", most_nested_zones);
    }
    ZoneSite site{std::string(element.name("id")), element.place().line, in_parent};
    if (element.is({"cluster"})) {
      add_cluster(element, std::move(site));
    } else {
      read_zone(element, std::move(site));
    }
  }

  void add_cluster(const Element& element, ZoneSite site) {
    const Cluster& cluster =
        platform_.add_cluster(std::move(site), read_cluster(element, fat_tree_hosts_));
    const HostNames& names = cluster.plan().names;
    const Shape::Kind kind = cluster.plan().topology->shape().kind;
    if (kind == Shape::Kind::fat_tree) fat_tree_hosts_ += names.count();
    if (kind != Shape::Kind::flat) return;
    const std::string& id = cluster.site().name;
    const std::string router = element.has("router_id")
                                   ? std::string(element.name("router_id"))
                                   : fmt::format("{}{}_router{}", names.prefix, id, names.suffix);
    platform_.add_router(router, element.place().line, {&cluster, names.count()});
    if (cluster.plan().backbone) {
      links_.add_name(id + "_backbone", cluster.backbone(), element.place());
    }
  }

  /// Routes come second, so that they may name what is declared after them.
  void read_zone(const Element& element, ZoneSite site) {
    element.allow_attributes({"id", "routing"});
    element.require("routing");
    const std::string_view routing = element.choice(
        "routing", {"Full", "Floyd", "Dijkstra", "DijkstraCache", "Cluster", "None"});
    std::unique_ptr<TableZone> zone = make_zone(routing, std::move(site));
    OpenZone open{*zone, routing};
    platform_.add_zone(std::move(zone));
    std::vector<Element> connections;
    for (const Element& child : element.children()) {
      if (is_route(child) || is_bypass(child) || child.is({"host_link"})) {
        connections.push_back(child);
      } else {
        read_declaration(child, open);
      }
    }
    for (const Element& connection : connections) read_connection(connection, open);
  }

  void read_declaration(const Element& element, OpenZone& open) {
    if (is_zone(element)) {
      read_zone_or_cluster(element, open.next_member(element));
    } else if (element.is({"host"})) {
      add_host(element, open.next_member(element));
    } else if (element.is({"router"})) {
      element.allow_attributes({"id", "coordinates"});
      element.allow_children({});
      platform_.add_router(element.name("id"), element.place().line, open.next_member(element));
    } else if (element.is({"link"})) {
      links_.declare(element);
    } else if (element.is({"backbone"})) {
      if (!open.star(element).add_backbone(links_.declare(element))) {
        element.place().refuse("a zone has one <backbone>");
      }
    } else if (element.is({"cabinet"})) {
      add_cabinet(element, open);
    } else if (!element.is({"prop", "storage", "storage_type"})) {
      element.refuse_as_unexpected();
    }
  }

  void add_host(const Element& host, Point point) {
    host.allow_attributes({"id", "speed", "core", "pstate", "coordinates", "speed_file",
                           "availability_file", "state_file"});
    host.allow_children({"prop", "disk", "mount"});
    refuse_profiles(host);
    platform_.add_host(host.name("id"), host.place().line, point, read_host(host));
  }

  void add_cabinet(const Element& cabinet, OpenZone& open) {
    cabinet.allow_attributes({"id", "prefix", "suffix", "radical", "speed", "bw", "lat"});
    cabinet.allow_children({});
    StarZone& star = open.star(cabinet);
    const HostNames names = read_host_names(cabinet);
    const Host host = read_host(cabinet);
    const Link link{cabinet.parse("bw", parse_bandwidth), cabinet.parse("lat", parse_time)};
    const FileLine place = cabinet.place();
    cabinet_hosts_ += names.count();
    if (cabinet_hosts_ > most_cabinet_hosts) {
      place.refuse("cabinets hold at most {} hosts in all; use <cluster>", most_cabinet_hosts);
    }
    for (int index = 0; index < names.count(); ++index) {
      const std::string name = names.name(index);
      const Point point = open.next_member(cabinet);
      platform_.add_host(name, place.line, point, host);
      const Links::Step cable = links_.add_split_duplex("link_" + name, link, place);
      star.add_uplink(point.member, {cable.there, cable.back});
    }
  }

  void read_connection(const Element& element, const OpenZone& open) {
    RouteReader routes(open.zone, platform_.directory(), links_);
    if (is_bypass(element)) {
      routes.read_bypass(element);
    } else if (element.is({"host_link"})) {
      StarZone& star = open.star(element);
      const auto [member, uplink] = routes.read_host_link(element);
      if (!star.add_uplink(member, uplink)) element.refuse("id", "the host has its links already");
    } else if (open.routing == "None") {
      element.place().refuse("a zone with routing=\"None\" takes no route");
    } else if (open.routing == "Cluster" && element.text("src") != element.text("dst")) {
      element.place().refuse("with routing=\"Cluster\", a route only joins a host to itself");
    } else {
      routes.read_route(element);
    }
  }

  Platform& platform_;
  Links links_;
  int fat_tree_hosts_ = 0;
  int cabinet_hosts_ = 0;
};

}  // namespace
}  // namespace xml

std::unique_ptr<Machine> read_platform(std::string_view file_name, std::string_view bytes) {
  const xml::Document document(file_name, bytes);
  auto platform = std::make_unique<Platform>(file_name);
  xml::Reader(*platform).read(document.root());
  return platform;
}

}  // namespace tutti::machine
