#include "sim/driver/slot_table.hpp"

#include <algorithm>
#include <set>

#include "machine/hostfile.hpp"
#include "os/user_files.hpp"

namespace tutti::sim {
namespace {

/// Of a host that only spawned jobs use, as MPI_MAX_PROCESSOR_NAME has it.
constexpr std::size_t longest_later_name = 255;

/// A host for each slot that the info keys name, as far as they are needed.
std::vector<machine::HostId> named_slots(const platform::SpawnedProgram& program,
                                         const std::string& folder,
                                         const machine::Machine& machine) {
  std::string source = "the info key host";
  std::string text = program.hosts;
  std::ranges::replace(text, ',', '\n');
  if (text.empty()) {
    source = program.hostfile.starts_with('/') ? program.hostfile : folder + '/' + program.hostfile;
    text = os::read_input_text(source);
  }
  std::vector<machine::HostId> slots;
  for (const machine::HostfileLine& line : machine::read_hostfile(source, text)) {
    const std::optional<machine::HostId> host = machine.find_host(line.host);
    if (!host) refuse("{}: the simulated machine has no host \"{}\"", source, line.host);
    slots.resize(std::min<std::size_t>(slots.size() + line.slots.value_or(1), program.ranks),
                 *host);
  }
  return slots;
}

}  // namespace

Count SlotTable::name_bytes_for(const SimPlan& plan) {
  Count bytes = std::ssize(plan.machine->shape().shorthand()) + 1;
  for (const machine::HostId host : std::set(plan.hosts.begin(), plan.hosts.end())) {
    bytes += std::ssize(plan.machine->host_name(host)) + 1;
  }
  return bytes + SharedSegment::spare_slots * Count{longest_later_name + 1};
}

SlotTable::SlotTable(const SimPlan& plan, SharedSegment segment) : plan_(plan), segment_(segment) {
  const std::string network = plan.machine->shape().shorthand();
  name_bytes_ = network.copy(segment.names(), network.size()) + 1;
  add_job(plan.hosts);
  segment.header().used_hosts = static_cast<int>(used_.size());
}

void SlotTable::add_job(std::span<const machine::HostId> hosts) {
  const int first = segment_.header().taken_slots;
  for (const machine::HostId host : hosts) {
    if (used_[host].ranks++ > 0) continue;
    const std::string name = plan_.machine->host_name(host);
    used_[host].name = static_cast<std::uint32_t>(name_bytes_);
    name_bytes_ +=
        name.copy(segment_.names() + name_bytes_, first == 0 ? name.size() : longest_later_name) +
        1;
  }
  std::map<machine::HostId, int> sizes;
  for (const machine::HostId host : hosts) ++sizes[host];
  std::map<machine::HostId, int> counted;
  const JobSlots job{first, static_cast<int>(hosts.size()), static_cast<int>(sizes.size())};
  for (const machine::HostId id : hosts) {
    const machine::Host host = plan_.machine->host(id);
    const int number = segment_.header().taken_slots++;
    segment_.hosts()[number] = id;
    RankSlot& slot = segment_.slot(number);
    slot.job = job;
    slot.local_rank = counted[id]++;
    slot.local_size = sizes[id];
    slot.speed = host.speed;
    slot.slowdown = plan_.model.reference_speed / host.speed;
    slot.host_name = used_[id].name;
    slot.shares_cores = !plan_.has_core_for_each_rank && used_[id].ranks > host.cores;
  }
  // Those that were there before now share with the newcomers.
  for (int number = 0; number < first && !plan_.has_core_for_each_rank; ++number) {
    const machine::HostId id = segment_.hosts()[number];
    segment_.slot(number).shares_cores = used_[id].ranks > plan_.machine->host(id).cores;
  }
}

// As in a real run, a program that names no hosts stays with its parent.
void SlotTable::choose_hosts(const platform::SpawnedProgram& program, const std::string& folder,
                             int parent_slot, std::vector<machine::HostId>& hosts) const {
  const std::vector<machine::HostId> slots = program.hosts.empty() && program.hostfile.empty()
                                                 ? std::vector{segment_.hosts()[parent_slot]}
                                                 : named_slots(program, folder, *plan_.machine);
  for (int rank = 0; rank < program.ranks; ++rank) {
    hosts.push_back(slots[rank * slots.size() / program.ranks]);
  }
}

void SlotTable::add(const host::SpawnRequest& request, int parent_slot) {
  const Header& header = segment_.header();
  std::vector<machine::HostId> hosts;
  for (const platform::SpawnedProgram& program : request.programs) {
    if (program.ranks > header.slots - header.taken_slots - std::ssize(hosts)) {
      refuse("a simulation can spawn {} processes in all", SharedSegment::spare_slots);
    }
    choose_hosts(program, request.folder, parent_slot, hosts);
  }
  add_job(hosts);
}

}  // namespace tutti::sim
