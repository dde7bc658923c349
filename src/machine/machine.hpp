#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "machine/shape.hpp"

namespace tutti::machine {

/// From 0, in the order of a platform file, or in row-major order for a shorthand.
using HostId = int;
/// Unique in a machine, and dense only within a cluster. Each direction of a split-duplex link has
/// its own.
using LinkId = std::int64_t;

class Profile;

/// Reads and writes together get the larger of the two bandwidths, which are in bytes/s.
struct Disk {
  double read_bandwidth = 0;
  double write_bandwidth = 0;
};

struct Host {
  double speed = 0;  ///< Of one core, in flop/s.
  int cores = 1;
  std::optional<Disk> disk = {};
  const Profile* speed_profile = nullptr;  ///< Of the fraction of `speed` that it has.
};

struct Link {
  double bandwidth = 0;  ///< In bytes/s.
  double latency = 0;    ///< In seconds.
  bool shared = true;    ///< False for a fat pipe, which gives every flow its whole bandwidth.
  const Profile* bandwidth_profile = nullptr;
  const Profile* latency_profile = nullptr;

  friend auto operator<=>(const Link&, const Link&) = default;
};

/// A <prop> of a platform file's <config>. The machine reads only network/loopback-bw and
/// network/loopback-lat, and passes on those too.
struct Property {
  std::string name;
  std::string value;
  int line = 0;
};

/// Hosts, links, and the routes between them. It may cache routes, so it serves one thread.
class Machine {
 public:
  virtual ~Machine() = default;

  virtual int host_count() const = 0;
  virtual Host host(HostId host) const = 0;
  virtual std::string host_name(HostId host) const = 0;
  virtual std::optional<HostId> find_host(std::string_view name) const = 0;

  bool has_varying_speed(HostId id) const { return host(id).speed_profile != nullptr; }

  virtual Link link(LinkId link) const = 0;
  virtual std::string link_name(LinkId link) const = 0;

  /// Appends the links that a message crosses; from a host to itself, its loopback. Throws an Error
  /// with the file, the line and both hosts if there is no route.
  virtual void route(HostId from, HostId to, std::vector<LinkId>& links) const = 0;

  /// The closest regular form of each zone, with the hosts in the order of their HostIds.
  virtual Shape shape() const = 0;
  virtual const std::vector<Property>& configuration() const = 0;
  /// A sentence for each kind of thing in its file that would change times, and was not read.
  virtual const std::vector<std::string>& left_out() const = 0;
};

/// What a shorthand leaves unsaid.
struct Parts {
  Host host{1e9, 1};
  Link link{10e9, 1e-6};
  Link loopback{10e9, 0.2e-6, false};
};

/// `shape` has no zones.
std::unique_ptr<Machine> build(const Shape& shape, const Parts& parts);

/// Gives the text of a file that a platform names, or throws an Error.
using FileReader = std::function<std::string(const std::string& name)>;

/// Reads the bytes of a platform file in SimGrid's XML. Throws an Error that starts with
/// "FILE:LINE: ". With no `read_file`, which does for the shape and the routes, profiles in other
/// files are skipped.
std::unique_ptr<Machine> read_platform(std::string_view file_name, std::string_view bytes,
                                       const FileReader& read_file = {});

}  // namespace tutti::machine
