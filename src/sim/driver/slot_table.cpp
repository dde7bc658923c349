#include "sim/driver/slot_table.hpp"

#include <algorithm>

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
  // A host that comes up twice is counted twice, but pages that are never used cost nothing.
  for (machine::HostId last = -1; const machine::HostId host : plan.hosts) {
    if (std::exchange(last, host) != host) bytes += std::ssize(plan.machine->host_name(host)) + 1;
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
  JobSlots job{first, static_cast<int>(hosts.size()), 0};
  for (auto& [id, used] : used_) used.ranks_of_job = 0;
  for (int number = first; const machine::HostId id : hosts) {
    UsedHost& used = used_[id];
    if (used.ranks++ == 0) {
      const std::string name = plan_.machine->host_name(id);
      used.name = static_cast<std::uint32_t>(name_bytes_);
      const std::size_t room = first == 0 ? name.size() : longest_later_name;
      name_bytes_ += name.copy(segment_.names() + name_bytes_, room) + 1;
    }
    if (used.ranks_of_job == 0) ++job.hosts;
    segment_.hosts()[number] = id;
    segment_.slot(number).host_name = used.name;
    segment_.slot(number++).local_rank = used.ranks_of_job++;
  }
  for (const machine::HostId id : hosts) {
    RankSlot& slot = segment_.slot(segment_.header().taken_slots++);
    slot.job = job;
    slot.local_size = used_[id].ranks_of_job;
    slot.speed = plan_.machine->host(id).speed;
    slot.slowdown = plan_.model.reference_speed / slot.speed;
  }
  share_cores();
}

/// Those that were there before share with the newcomers.
void SlotTable::share_cores() {
  for (int number = 0; number < segment_.header().taken_slots; ++number) {
    const machine::HostId id = segment_.hosts()[number];
    const int ranks = used_[id].ranks;
    const int cores = plan_.has_core_for_each_rank ? ranks : plan_.machine->host(id).cores;
    RankSlot& slot = segment_.slot(number);
    slot.shares_cores = ranks > cores || plan_.machine->has_varying_speed(id);
    slot.cores = std::max(static_cast<double>(cores) / ranks, 1.0);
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
