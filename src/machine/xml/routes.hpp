#pragma once

#include "machine/directory.hpp"
#include "machine/listed_zones.hpp"
#include "machine/xml/links.hpp"

namespace tutti::machine::xml {

/// Reads the elements that join the members of one zone.
class RouteReader {
 public:
  RouteReader(TableZone& zone, const Directory& directory, const Links& links)
      : zone_(zone), directory_(directory), links_(links) {}

  /// Reads a <route> or a <zoneRoute>.
  void read_route(const Element& route);
  /// Reads a <bypassRoute> or a <bypassZoneRoute>.
  void read_bypass(const Element& route);
  /// Reads a <host_link>: the member, and its links.
  std::pair<int, StarZone::Uplink> read_host_link(const Element& element) const;

 private:
  struct Listing {
    Point from;
    Point to;
    Leg there;
    Leg back;
  };

  Listing read_listing(const Element& route, bool between_zones) const;
  Directory::Entry find(const Element& element, std::string_view attribute, bool is_zone) const;
  Point find_gateway(const Element& route, std::string_view attribute, const Zone& zone) const;
  void require_member(const Element& element, std::string_view attribute, Point point) const;

  TableZone& zone_;
  const Directory& directory_;
  const Links& links_;
};

}  // namespace tutti::machine::xml
