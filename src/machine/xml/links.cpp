#include "machine/xml/links.hpp"

#include "machine/units.hpp"

namespace tutti::machine::xml {

Links::Links(Platform& platform, Profiles& profiles) : platform_(platform), profiles_(profiles) {
  add_name("__loopback__", Platform::default_loopback, {});
}

LinkId Links::declare(const Element& element) {
  element.allow_attributes({"id", "bandwidth", "latency", "sharing_policy", "bandwidth_file",
                            "latency_file", "state_file"});
  element.allow_children({"prop"});
  refuse_state_file(element);
  const std::string name(element.name("id"));
  const std::string_view policy =
      element.is({"backbone"})
          ? element.choice("sharing_policy", {"SHARED", "FATPIPE"})
          : element.choice("sharing_policy", {"SHARED", "FATPIPE", "SPLITDUPLEX", "FULLDUPLEX"});
  const Link link{element.parse("bandwidth", parse_bandwidth),
                  element.parse("latency", parse_latency, 0.0), policy != "FATPIPE"};
  if (policy.ends_with("DUPLEX")) {
    add_split_duplex(name, link, element.place());
  } else {
    add_name(name, platform_.add_link(name, link), element.place());
  }
  vary(element, "id", profiles_.named_by(element, "bandwidth_file", Profiles::Figure::bandwidth),
       profiles_.named_by(element, "latency_file", Profiles::Figure::latency));
  return entry_of(element, "id").link;
}

void Links::vary(const Element& element, std::string_view attribute, const Profile* bandwidth,
                 const Profile* latency) {
  const Entry& entry = entry_of(element, attribute);
  platform_.vary_link(entry.link, bandwidth, latency);
  if (entry.down) platform_.vary_link(*entry.down, bandwidth, latency);
}

Links::Step Links::add_split_duplex(const std::string& name, Link link, FileLine place) {
  const LinkId up = platform_.add_link(name + "_UP", link);
  const LinkId down = platform_.add_link(name + "_DOWN", link);
  add_entry(name, {up, down, place.line}, place);
  add_name(name + "_UP", up, place);
  add_name(name + "_DOWN", down, place);
  return {up, down};
}

void Links::add_name(const std::string& name, LinkId link, FileLine place) {
  add_entry(name, {link, std::nullopt, place.line}, place);
}

void Links::add_entry(const std::string& name, Entry entry, FileLine place) {
  const auto [known, added] = entries_.emplace(name, entry);
  if (!added) {
    place.refuse("the link {} is already declared on line {}", quote(name), known->second.line);
  }
}

const Links::Entry& Links::entry_of(const Element& element, std::string_view attribute) const {
  const std::string_view name = element.text(attribute);
  const auto found = entries_.find(name);
  if (found == entries_.end()) element.refuse(attribute, "there is no link " + quote(name));
  return found->second;
}

LinkId Links::find(const Element& element, std::string_view attribute) const {
  const Entry& entry = entry_of(element, attribute);
  if (entry.down) {
    const std::string_view name = element.text(attribute);
    element.refuse(attribute,
                   fmt::format("the link is split-duplex, so name {0}_UP or {0}_DOWN", name));
  }
  return entry.link;
}

Links::Step Links::read_step(const Element& element) const {
  element.allow_attributes({"id", "direction"});
  element.allow_children({});
  const Entry& entry = entry_of(element, "id");
  const std::string_view direction = element.choice("direction", {"NONE", "UP", "DOWN"});
  if (!entry.down) return {entry.link, entry.link};
  if (direction == "NONE") {
    element.place().refuse("the link {} is split-duplex, so it needs direction=\"UP\" or \"DOWN\"",
                           quote(element.text("id")));
  }
  return direction == "UP" ? Step{entry.link, *entry.down} : Step{*entry.down, entry.link};
}

}  // namespace tutti::machine::xml
