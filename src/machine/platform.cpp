#include "machine/platform.hpp"

#include <algorithm>

#include "base/assertion.hpp"
#include "machine/limits.hpp"

namespace tutti::machine {
namespace {

/// A shape has at most six sides, so beyond that only those above 1 are kept, or none.
Shape within_six_sides(Shape shape) {
  constexpr std::size_t most_sides = 6;
  if (shape.sides.size() > most_sides) std::erase(shape.sides, 1);
  if (shape.sides.size() > most_sides || shape.sides.empty()) {
    return {Shape::Kind::flat, {shape.host_count()}};
  }
  return shape;
}

}  // namespace

Platform::Platform(std::string_view file_name) : file_name_(file_name) {
  add_link("default loopback", {10e9, 0, false});  // SimGrid's figures.
}

const Platform::HostRun& Platform::run_of(HostId host) const {
  TUTTI_ASSERT(host >= 0 && host < host_count_);
  return *(std::ranges::upper_bound(runs_, host, {}, &HostRun::first) - 1);
}

Host Platform::host(HostId host) const {
  Host figures = run_of(host).host;
  if (const auto found = speed_profiles_.find(host); found != speed_profiles_.end()) {
    figures.speed_profile = found->second;
  }
  return figures;
}

Point Platform::point_of(HostId host) const {
  const HostRun& run = run_of(host);
  return {run.point.zone, run.point.member + host - run.first};
}

std::string Platform::host_name(HostId host) const {
  const HostRun& run = run_of(host);
  return run.cluster != nullptr ? run.cluster->plan().names.name(host - run.first) : run.name;
}

std::optional<HostId> Platform::find_host(std::string_view name) const {
  const auto entry = directory_.find(name);
  return entry ? entry->host : std::nullopt;
}

const Cluster& Platform::cluster_of(LinkId link) const {
  return **(std::ranges::upper_bound(clusters_, link, {}, &Cluster::first_link) - 1);
}

Link Platform::link(LinkId link) const {
  if (const auto found = varying_links_.find(link); found != varying_links_.end())
    return found->second;
  return link < first_cluster_link ? listed_links_[link].link : cluster_of(link).link(link);
}

std::string Platform::link_name(LinkId link) const {
  return link < first_cluster_link ? listed_links_[link].name : cluster_of(link).link_name(link);
}

void Platform::route(HostId from, HostId to, std::vector<LinkId>& links) const {
  const std::size_t before = links.size();
  Journey journey(point_of(from), links);
  journey.go_to(point_of(to));
  const bool is_empty = links.size() == before;
  if (from == to) {
    if (is_empty) links.push_back(default_loopback);
  } else if (is_empty || journey.obstacle() != nullptr) {
    const Zone* zone = journey.obstacle() != nullptr ? journey.obstacle() : point_of(from).zone;
    links.resize(before);
    FileLine{file_name_, zone->site().line}.refuse(
        "zone {} has no route for a message from {} to {}", quote(zone->site().name),
        host_name(from), host_name(to));
  }
}

Shape Platform::shape() const { return shape_of(runs_, 0); }

Shape Platform::shape_of(std::span<const HostRun> runs, int depth) {
  if (runs.front().point.zone->depth() == depth) {
    const Cluster* cluster = runs.front().cluster;
    if (cluster == nullptr) return {Shape::Kind::flat, {static_cast<int>(runs.size())}};
    return within_six_sides(cluster->plan().topology->shape());
  }
  Shape whole{Shape::Kind::zones, {}};
  while (!runs.empty()) {
    const Zone* zone = runs.front().point.zone;
    while (zone->depth() > depth + 1) zone = zone->parent();
    const auto is_inside = [&](const HostRun& run) { return zone->holds(run.point); };
    const auto end = std::ranges::find_if_not(runs, is_inside);
    whole.zones.push_back(shape_of({runs.begin(), end}, depth + 1));
    runs = {end, runs.end()};
  }
  if (whole.zones.size() == 1) return whole.zones.front();
  // With one host in each zone, no two are nearer than the others.
  const int hosts = whole.host_count();
  return hosts == std::ssize(whole.zones) ? Shape{Shape::Kind::flat, {hosts}} : whole;
}

HostId Platform::take_host_ids(int count, int line) {
  if (count > most_hosts - host_count_) {
    FileLine{file_name_, line}.refuse("a machine has at most {} hosts", most_hosts);
  }
  return std::exchange(host_count_, host_count_ + count);
}

void Platform::add_zone(std::unique_ptr<Zone> zone) {
  const ZoneSite& site = zone->site();
  directory_.add(site.name,
                 {.point = site.in_parent, .place = {file_name_, site.line}, .zone = zone.get()});
  zones_.push_back(std::move(zone));
}

const Cluster& Platform::add_cluster(ZoneSite site, ClusterPlan plan) {
  const int line = site.line;
  const HostId first = take_host_ids(plan.names.count(), line);
  const LinkId first_link = clusters_.empty() ? first_cluster_link : clusters_.back()->end_link();
  auto owned = std::make_unique<Cluster>(std::move(site), std::move(plan), first_link);
  const Cluster& cluster = *owned;
  add_zone(std::move(owned));
  clusters_.push_back(&cluster);
  runs_.push_back({first, {&cluster, 0}, cluster.plan().host, &cluster});
  directory_.add(cluster.plan().names, {{&cluster, 0}, {file_name_, line}, first});
  return cluster;
}

HostId Platform::add_host(std::string_view name, int line, Point point, Host host) {
  const HostId id = take_host_ids(1, line);
  directory_.add(name, {point, {file_name_, line}, id});
  runs_.push_back({id, point, host, nullptr, std::string(name)});
  return id;
}

void Platform::add_router(std::string_view name, int line, Point point) {
  directory_.add(name, {point, {file_name_, line}});
}

LinkId Platform::add_link(std::string name, Link link) {
  listed_links_.push_back({std::move(name), link});
  return std::ssize(listed_links_) - 1;
}

void Platform::note_left_out(const std::string& sentence) {
  if (std::ranges::find(left_out_, sentence) == left_out_.end()) left_out_.push_back(sentence);
}

void Platform::vary_speed(HostId host, const Profile* profile) {
  if (profile != nullptr) speed_profiles_[host] = profile;
}

void Platform::vary_link(LinkId link, const Profile* bandwidth, const Profile* latency) {
  if (bandwidth == nullptr && latency == nullptr) return;
  Link& varying = varying_links_.try_emplace(link, this->link(link)).first->second;
  if (bandwidth != nullptr) varying.bandwidth_profile = bandwidth;
  if (latency != nullptr) varying.latency_profile = latency;
}

}  // namespace tutti::machine
