#pragma once

#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "machine/cluster.hpp"
#include "machine/directory.hpp"
#include "machine/machine.hpp"
#include "machine/profile.hpp"

namespace tutti::machine {

/// A machine as a tree of zones. A shorthand has only one, a cluster.
class Platform final : public Machine {
 public:
  /// What a host uses to reach itself if its zone has no route for that.
  static constexpr LinkId default_loopback = 0;

  explicit Platform(std::string_view file_name);
  Platform(const Platform&) = delete;
  Platform& operator=(const Platform&) = delete;

  int host_count() const override { return host_count_; }
  Host host(HostId host) const override;
  std::string host_name(HostId host) const override;
  std::optional<HostId> find_host(std::string_view name) const override;
  Link link(LinkId link) const override;
  std::string link_name(LinkId link) const override;
  void route(HostId from, HostId to, std::vector<LinkId>& links) const override;
  Shape shape() const override;
  const std::vector<Property>& configuration() const override { return configuration_; }
  const std::vector<std::string>& left_out() const override { return left_out_; }

  // These build it. They refuse a name that is taken, and hosts beyond the limit.

  void add_zone(std::unique_ptr<Zone> zone);
  const Cluster& add_cluster(ZoneSite site, ClusterPlan plan);
  HostId add_host(std::string_view name, int line, Point point, Host host);
  void add_router(std::string_view name, int line, Point point);
  LinkId add_link(std::string name, Link link);
  void add_property(Property property) { configuration_.push_back(std::move(property)); }
  void set_default_loopback(Link link) { listed_links_[default_loopback].link = link; }
  void note_left_out(const std::string& sentence);
  const Profile* add_profile(Profile profile) {
    return &profiles_.emplace_back(std::move(profile));
  }
  // A null profile changes nothing.
  void vary_speed(HostId host, const Profile* profile);
  void vary_link(LinkId link, const Profile* bandwidth, const Profile* latency);

  const Directory& directory() const { return directory_; }

 private:
  /// The hosts of a cluster, or one host that is listed by name.
  struct HostRun {
    HostId first;
    Point point;
    Host host;
    const Cluster* cluster;
    std::string name;
  };
  struct ListedLink {
    std::string name;
    Link link;
  };

  /// Above the number of listed links that the largest file can hold.
  static constexpr LinkId first_cluster_link = LinkId{1} << 32;

  HostId take_host_ids(int count, int line);
  const HostRun& run_of(HostId host) const;
  Point point_of(HostId host) const;
  const Cluster& cluster_of(LinkId link) const;
  /// `runs` are all those in one zone, which is `depth` below the outermost.
  static Shape shape_of(std::span<const HostRun> runs, int depth);

  std::string file_name_;
  std::vector<std::unique_ptr<Zone>> zones_;
  std::vector<const Cluster*> clusters_;
  std::vector<HostRun> runs_;
  int host_count_ = 0;
  std::vector<ListedLink> listed_links_;
  Directory directory_;
  std::vector<Property> configuration_;
  std::vector<std::string> left_out_;
  std::deque<Profile> profiles_;
  std::map<HostId, const Profile*> speed_profiles_;
  std::map<LinkId, Link> varying_links_;
};

}  // namespace tutti::machine
