#include "cli/sim/stage_file.hpp"

#include <sys/mman.h>

#include <map>

namespace tutti::cli {
namespace {

/// 2000-01-01 00:00 UTC. A repeatable run has a repeatable calendar.
constexpr sim::Nanoseconds fixed_date = 946'684'800'000'000'000;

struct UsedHost {
  int ranks = 0;
  std::uint32_t name = 0;
};

sim::Nanoseconds real_date() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

StageFile::StageFile(const SimPlan& plan, const SimOptions& options)
    : file_(host::checked_descriptor(memfd_create("tutti-simulation", MFD_CLOEXEC),
                                     "make the simulation's memory")) {
  std::map<machine::HostId, UsedHost> used;
  std::string names = plan.machine->shape().shorthand() + '\0';
  for (const machine::HostId host : plan.hosts) {
    if (used[host].ranks++ > 0) continue;
    used[host].name = static_cast<std::uint32_t>(names.size());
    names += plan.machine->host_name(host) + '\0';
  }
  bytes_ = static_cast<std::size_t>(sim::Stage::bytes_for(plan.size(), std::ssize(names)));
  if (ftruncate(file_.get(), sim::Stage::fold_bytes + static_cast<off_t>(bytes_)) != 0) {
    host::fail_to("size the simulation's memory");
  }
  start_ = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(),
                sim::Stage::fold_bytes);
  if (start_ == MAP_FAILED) host::fail_to("map the simulation's memory");

  sim::Header& header = stage().header();
  header.signature = sim::stage_signature;
  header.ranks = header.running_ranks = plan.size();
  header.used_hosts = static_cast<int>(used.size());
  header.measures_computation = options.measures_computation;
  header.has_deputies = options.has_deputies;
  header.date = options.measures_computation ? real_date() : fixed_date;
  plan.program.path.copy(header.program.data(), header.program.size() - 1);
  names.copy(stage().names(), names.size());
  for (int rank = 0; const machine::HostId id : plan.hosts) {
    const machine::Host host = plan.machine->host(id);
    stage().hosts()[rank] = id;
    sim::Seat& seat = stage().seat(rank++);
    seat.speed = host.speed;
    seat.slowdown = plan.model.reference_speed / host.speed;
    seat.host_name = used[id].name;
    seat.shares_cores = !plan.has_core_for_each_rank && used[id].ranks > host.cores;
  }
}

StageFile::~StageFile() { munmap(start_, bytes_); }

std::string StageFile::path() const { return fmt::format("/proc/{}/fd/{}", getpid(), file_.get()); }

}  // namespace tutti::cli
