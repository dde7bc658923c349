#include "machine/xml/routes.hpp"

#include <algorithm>

namespace tutti::machine::xml {
namespace {

[[noreturn]] void refuse_outsider(const Element& element, std::string_view attribute,
                                  const Zone& zone, std::string_view relation) {
  element.refuse(attribute, fmt::format("{} is not {} zone {}", quote(element.text(attribute)),
                                        relation, quote(zone.site().name)));
}

}  // namespace

void RouteReader::read_route(const Element& route) {
  Listing listing = read_listing(route, !route.is({"route"}));
  require_member(route, "src", listing.from);
  require_member(route, "dst", listing.to);
  const int from = listing.from.member;
  const int to = listing.to.member;
  const bool both_ways = route.choice("symmetrical", {"YES", "NO"}) == "YES" && from != to;
  const auto add = [&](int start, int end, Leg leg, const char* start_name, const char* end_name) {
    if (zone_.add_leg(start, end, std::move(leg))) return;
    route.place().refuse(
        "there is already a route from {} to {}; each goes both ways unless symmetrical=\"NO\"",
        quote(route.text(start_name)), quote(route.text(end_name)));
  };
  add(from, to, std::move(listing.there), "src", "dst");
  if (both_ways) add(to, from, std::move(listing.back), "dst", "src");
}

void RouteReader::read_bypass(const Element& route) {
  Listing listing = read_listing(route, !route.is({"bypassRoute"}));
  if (route.has("symmetrical")) route.refuse("symmetrical", "a bypass goes one way");
  if (!zone_.holds(listing.from)) refuse_outsider(route, "src", zone_, "inside");
  if (!zone_.holds(listing.to)) refuse_outsider(route, "dst", zone_, "inside");
  if (!zone_.add_bypass(listing.from, listing.to, std::move(listing.there))) {
    route.place().refuse("there is already a bypass from {} to {}", quote(route.text("src")),
                         quote(route.text("dst")));
  }
}

std::pair<int, StarZone::Uplink> RouteReader::read_host_link(const Element& element) const {
  element.allow_attributes({"id", "up", "down"});
  element.allow_children({});
  const Point host = find(element, "id", false).point;
  require_member(element, "id", host);
  return {host.member, {links_.find(element, "up"), links_.find(element, "down")}};
}

RouteReader::Listing RouteReader::read_listing(const Element& route, bool between_zones) const {
  if (between_zones) {
    route.allow_attributes({"src", "dst", "gw_src", "gw_dst", "symmetrical"});
  } else {
    route.allow_attributes({"src", "dst", "symmetrical"});
  }
  const Directory::Entry from = find(route, "src", between_zones);
  const Directory::Entry to = find(route, "dst", between_zones);
  Listing listing{from.point, to.point};
  if (between_zones) {
    listing.there.exit = listing.back.entry = find_gateway(route, "gw_src", *from.zone);
    listing.there.entry = listing.back.exit = find_gateway(route, "gw_dst", *to.zone);
  }
  for (const Element& child : route.children()) {
    if (!child.is({"link_ctn"})) child.refuse_as_unexpected();
    const Links::Step step = links_.read_step(child);
    listing.there.links.push_back(step.there);
    listing.back.links.push_back(step.back);
  }
  if (listing.there.links.empty()) route.place().refuse("<{}> needs a <link_ctn>", route.tag());
  std::ranges::reverse(listing.back.links);
  return listing;
}

Directory::Entry RouteReader::find(const Element& element, std::string_view attribute,
                                   bool is_zone) const {
  const std::string_view name = element.text(attribute);
  const std::optional<Directory::Entry> entry = directory_.find(name);
  if (!entry || (entry->zone != nullptr) != is_zone) {
    element.refuse(attribute, fmt::format("there is no {} {}", is_zone ? "zone" : "host or router",
                                          quote(name)));
  }
  return *entry;
}

Point RouteReader::find_gateway(const Element& route, std::string_view attribute,
                                const Zone& zone) const {
  const Point gateway = find(route, attribute, false).point;
  if (!zone.holds(gateway)) refuse_outsider(route, attribute, zone, "inside");
  return gateway;
}

void RouteReader::require_member(const Element& element, std::string_view attribute,
                                 Point point) const {
  if (point.zone != &zone_) refuse_outsider(element, attribute, zone_, "directly in");
}

}  // namespace tutti::machine::xml
