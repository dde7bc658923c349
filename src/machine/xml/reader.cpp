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
  Reader(Platform& platform, const FileReader& read_file)
      : platform_(platform), profiles_(platform, read_file), links_(platform, profiles_) {}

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
      } else if (child.is({"trace", "trace_connect"})) {
        read_trace(child);
      } else if (!child.is({"random"})) {
        child.refuse_as_unexpected();
      }
    }
    if (platform_.host_count() == 0) root.place().refuse("the platform has no host");
    platform_.directory().refuse_duplicates();
    for (const Element& connection : trace_connections_) connect_trace(connection);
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
      if (name == "network/loopback-lat") loopback.latency = prop.parse("value", parse_latency);
      platform_.set_default_loopback(loopback);
      platform_.add_property(
          {std::string(name), std::string(prop.text("value")), prop.place().line});
    }
  }

  /// Connections wait until all that they may name is known.
  void read_trace(const Element& element) {
    if (element.is({"trace"})) return profiles_.declare(element);
    trace_connections_.push_back(element);
  }

  void connect_trace(const Element& element) {
    using enum Profiles::Figure;
    element.allow_attributes({"kind", "trace", "element"});
    element.allow_children({});
    const std::string_view kind =
        element.choice("kind", {"HOST_AVAIL", "LINK_AVAIL", "SPEED", "BANDWIDTH", "LATENCY"});
    if (kind.ends_with("AVAIL")) refuse_outages(element, "kind");
    if (kind == "BANDWIDTH") {
      links_.vary(element, "element", profiles_.connected_by(element, bandwidth), nullptr);
    } else if (kind == "LATENCY") {
      links_.vary(element, "element", nullptr, profiles_.connected_by(element, latency));
    } else if (const std::optional<HostId> host = platform_.find_host(element.text("element"))) {
      platform_.vary_speed(*host, profiles_.connected_by(element, speed));
    } else {
      element.refuse("element", "there is no host " + quote(element.text("element")));
    }
  }

  /// SMPI lets a host override the platform's overheads.
  void note_own_overheads(const Element& element) {
    for (const Element& child : element.children()) {
      if (!child.is({"prop"}) || !child.has("id")) continue;
      const std::string_view name = child.text("id");
      if (name != "smpi/os" && name != "smpi/ois" && name != "smpi/or") continue;
      platform_.note_left_out(
          fmt::format("The {} of single hosts is not applied, only that of <config>.", name));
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
    note_own_overheads(element);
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
    } else if (element.is({"trace", "trace_connect"})) {
      read_trace(element);
    } else if (element.is({"storage", "storage_type"})) {
      platform_.note_left_out("The platform's <storage> is not read, only <disk>.");
    } else if (!element.is({"prop"})) {
      element.refuse_as_unexpected();
    }
  }

  void add_host(const Element& host, Point point) {
    host.allow_attributes({"id", "speed", "core", "pstate", "coordinates", "speed_file",
                           "availability_file", "state_file"});
    host.allow_children({"prop", "disk", "mount"});
    refuse_state_file(host);
    note_own_overheads(host);
    Host figures = read_host(host);
    for (const Element& child : host.children()) {
      if (!child.is({"disk"})) continue;
      if (figures.disk) platform_.note_left_out("Of a host's disks, only the first is used.");
      figures.disk = figures.disk.value_or(read_disk(child));
    }
    const HostId id = platform_.add_host(host.name("id"), host.place().line, point, figures);
    for (const std::string_view attribute : {"availability_file", "speed_file"}) {
      platform_.vary_speed(id, profiles_.named_by(host, attribute, Profiles::Figure::speed));
    }
  }

  void add_cabinet(const Element& cabinet, OpenZone& open) {
    cabinet.allow_attributes({"id", "prefix", "suffix", "radical", "speed", "bw", "lat"});
    cabinet.allow_children({});
    StarZone& star = open.star(cabinet);
    const HostNames names = read_host_names(cabinet);
    const Host host = read_host(cabinet);
    const Link link{cabinet.parse("bw", parse_bandwidth), cabinet.parse("lat", parse_latency)};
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
  Profiles profiles_;
  Links links_;
  std::vector<Element> trace_connections_;
  int fat_tree_hosts_ = 0;
  int cabinet_hosts_ = 0;
};

}  // namespace
}  // namespace xml

std::unique_ptr<Machine> read_platform(std::string_view file_name, std::string_view bytes,
                                       const FileReader& read_file) {
  const xml::Document document(file_name, bytes);
  auto platform = std::make_unique<Platform>(file_name);
  xml::Reader(*platform, read_file).read(document.root());
  return platform;
}

}  // namespace tutti::machine
