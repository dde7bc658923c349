#include "sim/driver/plan.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "launch/keeper/linked_mpi.hpp"
#include "launch/layout/settings.hpp"
#include "machine/hostfile.hpp"
#include "os/system.hpp"
#include "os/user_files.hpp"

namespace tutti::sim {
namespace {

/// What a rank takes before its program has allocated anything, with the kernel's share.
constexpr long least_rank_bytes = 128 * kibibyte;
/// Left to the rest of the system.
constexpr long spare_processes = 512;
/// The same for a light rank, and the most of those that the scheduler can number.
constexpr long least_light_rank_bytes = 8 * kibibyte;
constexpr long most_light_ranks = 1 << 23;

long memory_bytes() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

/// A fork or an allocation that fails comes too late and says too little.
void check_real_limits(const SimOptions& options, long ranks) {
  if (options.is_light) {
    if (ranks > most_light_ranks) {
      refuse("{} ranks are too many: a simulation has at most {}", ranks, most_light_ranks);
    }
    if (const long limit = memory_bytes() / least_light_rank_bytes; limit > 0 && ranks > limit) {
      refuse("{} ranks are too many: this machine's memory holds at most {} light ones", ranks,
             limit);
    }
    return;
  }
  const auto check = [&](long limit, std::string_view reason) {
    if (limit > 0 && ranks > limit) {
      refuse("{} ranks are too many: each is a process, and {} about {}", ranks, reason, limit);
    }
  };
  for (const std::string name : {"pid_max", "threads-max"}) {
    check(leading_number(os::read_file("/proc/sys/kernel/" + name)) - spare_processes,
          fmt::format("the system's kernel.{} leaves room for", name));
  }
  if (rlimit limit{}; geteuid() != 0 && getrlimit(RLIMIT_NPROC, &limit) == 0) {
    check(static_cast<long>(limit.rlim_cur), "`ulimit -u` allows");
  }
  check(memory_bytes() / least_rank_bytes, "this machine's memory holds");
}

void plan_storage(SimPlan& plan) {
  plan.times_files = plan.model.file_bandwidth.has_value();
  if (plan.times_files) return;
  const auto has_disk = [&](machine::HostId host) {
    return plan.machine->host(host).disk.has_value();
  };
  plan.times_files = std::ranges::any_of(plan.hosts, has_disk);
  plan.lacks_some_disks = plan.times_files && !std::ranges::all_of(plan.hosts, has_disk);
}

/// The platform's settings lie under those of the user's environment and flags.
os::Environment base_environment(const Model& model) {
  os::Environment environment = os::Environment::inherited();
  if (model.eager_limit && environment.find("TUTTI_EAGER_LIMIT") == nullptr) {
    environment.set("TUTTI_EAGER_LIMIT", std::to_string(*model.eager_limit));
  }
  return environment;
}

/// Fills the hosts in order.
std::vector<machine::HostId> deal_over_machine(const SimOptions& options,
                                               const machine::Machine& machine) {
  std::vector<machine::HostId> hosts;
  const long wanted = options.ranks.value_or(INT_MAX);
  for (machine::HostId host = 0; host < machine.host_count() && std::ssize(hosts) < wanted;
       ++host) {
    const long slots = options.per_node.value_or(machine.host(host).cores);
    const long size = std::min(std::ssize(hosts) + slots, wanted);
    if (size > 1 << 22) check_real_limits(options, size);
    hosts.resize(static_cast<std::size_t>(size), host);
  }
  if (options.ranks && std::ssize(hosts) < wanted) {
    refuse("{} ranks do not fit on {}, whose {} hosts have {} slots; try --per-node {}", wanted,
           options.platform, machine.host_count(), hosts.size(),
           divide_up(wanted, machine.host_count()));
  }
  return hosts;
}

/// Starts again at the top if the lines run out, as smpirun does, unless --per-node sets a limit.
std::vector<machine::HostId> deal_over_hostfile(const SimOptions& options,
                                                const machine::Machine& machine) {
  const std::string& file = *options.hostfile;
  std::vector<machine::HostId> hosts;
  const long wanted = options.ranks.value_or(INT_MAX);
  for (const machine::HostfileLine& line :
       machine::read_hostfile(file, os::read_input_text(file))) {
    const std::optional<machine::HostId> host = machine.find_host(line.host);
    if (!host) {
      refuse("{}:{}: there is no host \"{}\" in {}, whose first host is \"{}\"", file, line.line,
             line.host, options.platform, machine.host_name(0));
    }
    const long size =
        std::min(std::ssize(hosts) + options.per_node.value_or(line.slots.value_or(1)), wanted);
    if (size > 1 << 22) check_real_limits(options, size);
    hosts.resize(static_cast<std::size_t>(size), *host);
  }
  if (options.ranks && options.per_node && std::ssize(hosts) < wanted) {
    refuse("{} ranks do not fit: {} has room for {} at --per-node {}", wanted, file, hosts.size(),
           *options.per_node);
  }
  for (std::size_t next = 0; options.ranks && std::ssize(hosts) < wanted; ++next) {
    hosts.push_back(hosts[next]);
  }
  return hosts;
}

void plan_report(const SimOptions& options, SimPlan& plan) {
  if (!options.run.report.is_wanted()) return;
  std::map<machine::HostId, int> numbers;
  std::vector<std::string> hosts;
  std::vector<int> host_by_rank;
  for (const machine::HostId host : plan.hosts) {
    const auto [found, is_new] = numbers.try_emplace(host, static_cast<int>(hosts.size()));
    if (is_new) hosts.push_back(plan.machine->host_name(host));
    host_by_rank.push_back(found->second);
  }
  plan.reporter = launch::make_reporter(options.run, hosts, host_by_rank, options.platform);
  plan.recording = launch::make_recording(options.run, plan.size(), {&plan.program, 1});
}

}  // namespace

SimPlan make_sim_plan(const SimOptions& options) {
  SimPlan plan;
  if (options.ranks) check_real_limits(options, *options.ranks);
  try {
    plan.machine = make_machine(options);
    plan.model = make_model(options, *plan.machine);
    plan.hosts = options.hostfile ? deal_over_hostfile(options, *plan.machine)
                                  : deal_over_machine(options, *plan.machine);
  } catch (const Error& error) {
    refuse("{}", error.what());
  }
  check_real_limits(options, plan.size());
  plan_storage(plan);
  plan.has_core_for_each_rank = machine::Shape::is_shorthand(options.platform) && !options.cores;
  plan.timeout = options.run.timeout;
  plan.program =
      launch::make_program(options.run, options.run.programs.front(), base_environment(plan.model));
  if (launch::find_linked_mpi(plan.program.file()) != launch::LinkedMpi::none) {
    refuse("{} has an MPI library linked in, which cannot be simulated; link it dynamically",
           plan.program.command.front());
  }
  launch::warn_of_misspelt_settings(plan.program.environment);
  plan_report(options, plan);
  return plan;
}

}  // namespace tutti::sim
