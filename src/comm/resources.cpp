// The parts of a machine, and splitting a communicator by them.

#include "comm/resources.hpp"

#include "comm/constructors.hpp"
#include "comm/derivation.hpp"

namespace tutti::comm {
namespace {

constexpr std::string_view resource_key = "mpi_hw_resource_type";
constexpr std::string_view scheme = "hwloc://";
constexpr std::string_view host_name = "hwloc://Machine";
constexpr std::string_view package_name = "hwloc://Package";

/// From the largest to the smallest.
enum class Resource : std::uint8_t { none, host, package };

Resource resource_named(std::string_view name) {
  if (name.starts_with(scheme)) name.remove_prefix(scheme.size());
  for (const std::string_view host : {"mpi_shared_memory", "machine"}) {
    if (equal_ignoring_case(name, host)) return Resource::host;
  }
  for (const std::string_view package : {"package", "socket"}) {
    if (equal_ignoring_case(name, package)) return Resource::package;
  }
  return Resource::none;
}

/// Equal for processes in the same instance of the resource. `undefined` if it is not known.
int colour_of(const platform::Bootstrap& bootstrap, ProcessId process, Resource resource) {
  if (resource == Resource::none) return undefined;
  const int host = bootstrap.host_of(process);
  if (resource == Resource::host) return host;
  // Above the colours of hosts, for ranks that disagree on the resource.
  constexpr int first_package = 1 << 30;
  constexpr int packages_per_host = 1 << 8;
  const std::optional<platform::Seat> seat = bootstrap.seat_of(process);
  return seat ? first_package + host * packages_per_host + seat->socket : undefined;
}

/// The largest resource of which the communicator spans more than one.
Resource dividing_resource(const platform::Bootstrap& bootstrap, const Communicator& parent) {
  if (parent.spans_jobs()) return Resource::host;
  for (const Resource resource : {Resource::host, Resource::package}) {
    const int first = colour_of(bootstrap, parent.group().at(0), resource);
    for (const group::Group* side : {&parent.group(), &parent.peer_group()}) {
      for (int rank = 0; rank < side->size(); ++rank) {
        if (colour_of(bootstrap, side->at(rank), resource) != first) return resource;
      }
    }
  }
  return Resource::none;
}

/// Each job numbers its own hosts, and shares no memory with another. So the colour is the place,
/// among all members, of the first in this job that has the same resource.
int colour_among_jobs(const platform::Bootstrap& bootstrap, const Communicator& parent,
                      Resource resource) {
  const ProcessId self = parent.factory().self();
  const int own = colour_of(bootstrap, self, resource);
  const Ref<const group::Group> members = all_members(parent);
  for (int place = 0; own != undefined; ++place) {
    const ProcessId member = members->at(place);
    if (member.job == self.job && colour_of(bootstrap, member, resource) == own) return place;
  }
  return undefined;
}

/// Only a session's communicators know process sets.
int colour_of_set(const Communicator& parent, std::string_view name) {
  if (parent.lineage() == nullptr) return undefined;
  const Ref<const group::Group> members = parent.factory().process_set(name);
  if (!members) return undefined;
  // The rank of the set's first member that the parent has.
  for (int rank = 0; rank < members->size(); ++rank) {
    const int colour = parent.group().rank_of(members->at(rank));
    if (colour != undefined) return colour;
  }
  return undefined;
}

}  // namespace

Ref<Info> describe_resources(const platform::Bootstrap& bootstrap) {
  Ref<Info> info = make_ref<Info>();
  info->set(host_name, "true");
  if (bootstrap.seat_of(bootstrap.job().self)) info->set(package_name, "true");
  return info;
}

Ref<Communicator> split_by_type(Communicator& parent, SplitType type, int key, Info* info) {
  const platform::Bootstrap& bootstrap = parent.channel().endpoint().platform().bootstrap;
  Hints hints;
  hints.update(info);
  Resource resource = type == SplitType::shared ? Resource::host : Resource::none;
  if (type == SplitType::hardware_unguided) {
    resource = dividing_resource(bootstrap, parent);
    hints.resource_type = resource == Resource::host ? host_name : package_name;
  } else if (type >= SplitType::hardware_guided && info != nullptr) {
    hints.resource_type = info->find(resource_key).value_or("");
    resource = resource_named(hints.resource_type);
  }
  int colour = parent.spans_jobs() ? colour_among_jobs(bootstrap, parent, resource)
                                   : colour_of(bootstrap, parent.factory().self(), resource);
  if (type == SplitType::resource_guided && info != nullptr && hints.resource_type.empty()) {
    colour = colour_of_set(parent, info->find("mpi_pset_name").value_or(""));
  }

  Ref<Communicator> part = split_for(collective::Kind::comm_split, parent, colour, key);
  if (!part) return nullptr;
  if (type == SplitType::hardware_unguided && info != nullptr) {
    info->set(resource_key, hints.resource_type);
  }
  part->hints() = std::move(hints);
  return part;
}

}  // namespace tutti::comm
