#include "machine/xml/hardware.hpp"

#include <algorithm>

#include "machine/limits.hpp"
#include "machine/units.hpp"

namespace tutti::machine::xml {
namespace {

using Numbers = std::vector<int>;

/// Reads lists of numbers like "2;4,4;1,2".
std::vector<Numbers> parse_lists(std::string_view text) {
  if (text.size() > 1024) fail(ErrorClass::arg, "{} is too long", quote(text));
  std::vector<Numbers> lists;
  for (const std::string_view list : split(text, ';')) {
    Numbers& numbers = lists.emplace_back();
    for (const std::string_view word : split(list, ',')) {
      numbers.push_back(parse_whole_number(word, 1, most_hosts));
    }
    if (numbers.size() > most_dimensions) {
      fail(ErrorClass::arg, "a network has at most {} dimensions or levels", most_dimensions);
    }
  }
  return lists;
}

bool have_sizes(const std::vector<Numbers>& lists, std::initializer_list<int> sizes) {
  return std::ranges::equal(lists, sizes, {}, std::ranges::ssize);
}

void limit_hosts(const Numbers& sides) {
  std::int64_t hosts = 1;
  for (const int side : sides) {
    hosts *= side;
    if (hosts > most_hosts) fail(ErrorClass::arg, "a machine has at most {} hosts", most_hosts);
  }
}

std::unique_ptr<Topology> parse_torus(std::string_view text) {
  const std::vector<Numbers> lists = parse_lists(text);
  if (lists.size() != 1) fail(ErrorClass::arg, "a torus takes its sides, as in \"8,8,4\"");
  limit_hosts(lists[0]);
  // The first coordinate varies fastest here, and the last in a shape.
  return make_grid({Shape::Kind::torus, {lists[0].rbegin(), lists[0].rend()}});
}

std::unique_ptr<Topology> parse_fat_tree(std::string_view text, int earlier_hosts) {
  const std::vector<Numbers> lists = parse_lists(text);
  const int count = lists[0][0];
  if (!have_sizes(lists, {1, count, count, count})) {
    fail(ErrorClass::arg,
         "a fat tree takes its number of levels, then the children, parents and parallel links of "
         "each, as in \"2;16,8;1,4;1,2\"");
  }
  limit_hosts(lists[1]);
  std::vector<FatTreeLevel> levels(count);
  for (int level = 0; level < count; ++level) {
    levels[level] = {lists[1][level], lists[2][level], lists[3][level]};
  }
  return make_fat_tree(levels, earlier_hosts);
}

std::unique_ptr<Topology> parse_dragonfly(std::string_view text) {
  const std::vector<Numbers> lists = parse_lists(text);
  if (!have_sizes(lists, {2, 2, 2, 1})) {
    fail(ErrorClass::arg,
         "a dragonfly takes groups, chassis and routers, each with the links between two of them, "
         "then the hosts of a router, as in \"4,2;2,1;8,1;4\"");
  }
  limit_hosts({lists[0][0], lists[1][0], lists[2][0], lists[3][0]});
  return make_dragonfly({.groups = lists[0][0],
                         .chassis = lists[1][0],
                         .routers = lists[2][0],
                         .hosts = lists[3][0],
                         .width_between_groups = lists[0][1],
                         .width_between_chassis = lists[1][1],
                         .width_between_routers = lists[2][1],
                         .resumes_in_first_chassis = true});
}

std::unique_ptr<Topology> read_topology(const Element& cluster, int hosts, int earlier_hosts) {
  const std::string_view kind =
      cluster.choice("topology", {"FLAT", "TORUS", "FAT_TREE", "DRAGONFLY"});
  if (kind == "FLAT") return make_star(hosts);
  return cluster.parse("topo_parameters", [&](std::string_view text) {
    if (kind == "TORUS") return parse_torus(text);
    return kind == "DRAGONFLY" ? parse_dragonfly(text) : parse_fat_tree(text, earlier_hosts);
  });
}

/// A link that is there only if its bandwidth is above zero.
std::optional<Link> read_optional_link(const Element& cluster, std::string_view bandwidth,
                                       std::string_view latency, bool shared) {
  const Link link{cluster.parse(bandwidth, parse_bandwidth_or_zero, 0.0),
                  cluster.parse(latency, parse_latency, 0.0), shared};
  if (link.bandwidth > 0) return link;
  if (link.latency > 0) cluster.refuse(latency, fmt::format("it needs {} too", bandwidth));
  return std::nullopt;
}

}  // namespace

Host read_host(const Element& element) {
  const auto speeds = static_cast<int>(std::ranges::count(element.text("speed"), ',')) + 1;
  if (speeds > most_of_a_part) element.refuse("speed", "the list is too long");
  const auto parse_state = [&](std::string_view text) {
    if (text.ends_with(".0")) text.remove_suffix(2);  // The format's own default is "0.0".
    return parse_whole_number(text, 0, speeds - 1);
  };
  const int state = element.parse("pstate", parse_state, 0);
  // The other states may be at rest, with a speed of zero.
  const auto parse_speeds = [&](std::string_view text) {
    const std::vector<std::string_view> words = split(text, ',');
    for (const std::string_view word : words) parse_speed_or_zero(word);
    return parse_speed(words[state]);
  };
  const auto parse_cores = [](std::string_view text) {
    return parse_whole_number(text, 1, most_of_a_part);
  };
  return {element.parse("speed", parse_speeds), element.parse("core", parse_cores, 1)};
}

Disk read_disk(const Element& disk) {
  disk.allow_attributes({"id", "read_bw", "write_bw"});
  disk.allow_children({"prop"});
  return {disk.parse("read_bw", parse_bandwidth), disk.parse("write_bw", parse_bandwidth)};
}

HostNames read_host_names(const Element& element) {
  const auto affix = [&](std::string_view attribute) {
    return std::string(element.has(attribute) ? element.name(attribute) : "");
  };
  return {affix("prefix"), affix("suffix"), element.parse("radical", HostNames::parse_ranges)};
}

ClusterPlan read_cluster(const Element& cluster, int earlier_fat_tree_hosts) {
  cluster.allow_attributes({"id", "prefix", "suffix", "radical", "speed", "core", "bw", "lat",
                            "sharing_policy", "topology", "topo_parameters", "bb_bw", "bb_lat",
                            "bb_sharing_policy", "router_id", "limiter_link", "loopback_bw",
                            "loopback_lat"});
  cluster.allow_children({"prop"});
  ClusterPlan plan{.names = read_host_names(cluster), .host = read_host(cluster)};
  plan.topology = read_topology(cluster, plan.names.count(), earlier_fat_tree_hosts);
  const int hosts = plan.topology->shape().host_count();
  if (plan.names.count() < hosts) {
    cluster.refuse("radical", fmt::format("it names {} hosts, but topo_parameters needs {}",
                                          plan.names.count(), hosts));
  }
  plan.names.keep(hosts);

  // SimGrid makes a cluster's own links SHARED when they are declared FATPIPE.
  plan.cable = {cluster.parse("bw", parse_bandwidth), cluster.parse("lat", parse_latency)};
  plan.split_duplex =
      cluster.choice("sharing_policy", {"SPLITDUPLEX", "FULLDUPLEX", "SHARED", "FATPIPE"})
          .ends_with("DUPLEX");
  const bool shared = cluster.choice("bb_sharing_policy", {"SHARED", "FATPIPE"}) == "SHARED";
  plan.backbone = read_optional_link(cluster, "bb_bw", "bb_lat", shared);
  plan.loopback = read_optional_link(cluster, "loopback_bw", "loopback_lat", false);
  if (const double limit = cluster.parse("limiter_link", parse_bandwidth_or_zero, 0.0); limit > 0) {
    plan.limiter = Link{limit};
  }
  return plan;
}

}  // namespace tutti::machine::xml
