#include "cli/hosts/host_part.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "cli/hosts/addresses.hpp"
#include "cli/hosts/uplink.hpp"
#include "cli/run/descendants.hpp"
#include "cli/run/launcher.hpp"

namespace tutti::cli {
namespace {

void enter_folder(const Order& order, int host) {
  if (chdir(order.folder.c_str()) == 0) return;
  const int error = errno;
  for (const int rank : order.layout.ranks_on(host)) {
    const ProgramOptions& program = order.options.programs[order.layout.program_of(rank)];
    if (program.folder.value_or("").starts_with('/')) continue;
    refuse("cannot use \"{}\" as the working directory: {}; name another with -wdir", order.folder,
           std::strerror(error));
  }
}

Plan plan_part(const Order& order, int host) {
  Environment environment = Environment::inherited();
  if (host != order.layout.local_host) {
    enter_folder(order, host);
    environment.set_all(order.environment);
  }
  Plan plan = plan_host(order.options, order.layout, host, environment);
  plan.identity = order.identity;
  plan.shares_terminal = host == order.layout.local_host;
  return plan;
}

std::string find_address(const Order& order, int host, const Plan& plan) {
  if (host == order.layout.local_host) return {};
  const Program& first = plan.programs[plan.ranks[0].program];
  const bool needed = settings_in(first.environment).interface.empty();
  return address_reached_by(order.layout.hosts[host], needed && !order.remote_shell.empty());
}

/// Nothing if the job ends before it starts.
std::optional<Message> await_start(Uplink& uplink) {
  while (uplink.open()) {
    std::array watched{pollfd{uplink.descriptor(), POLLIN, 0}};
    wait_for(watched, uplink.deadline());
    while (std::optional<Message> message = uplink.take()) {
      if (message->kind == Kind::start) return message;
    }
  }
  return std::nullopt;
}

void run_ranks(const Order& order, const Plan& plan, const Inheritance& inheritance,
               Uplink& uplink) {
  adopt_orphans();
  auto output = std::make_unique<Output>(writers_of(plan), order.terminal);
  const KeeperProcess keeper = fork_keeper(
      output, [&](KeeperLinks& links) { return keep_job(plan, inheritance, links, &uplink); });
  uplink.close();
  close(STDIN_FILENO);  // So that input is refused once rank 0 and the keeper have gone.
  output->forward(keeper.reports);
  int wait_status = 0;
  waitpid(keeper.process, &wait_status, 0);
  if (!WIFEXITED(wait_status)) kill_descendants();
}

void take_part(const Order& order, int host, const Inheritance& inheritance, Uplink& uplink) {
  Plan plan = plan_part(order, host);
  plan.host_name = order.layout.hosts[host];
  plan.host_address = find_address(order, host, plan);
  uplink.send(Kind::ready, plan.host_address, plan.usable_cores, pack_seats(plan));
  const std::optional<Message> start = await_start(uplink);
  if (!start) return;
  const auto [launcher_address, cores, seats] = fields_of<std::string, int, std::string>(*start);
  if (host == order.layout.local_host) plan.host_address = launcher_address;
  plan.universe_size = cores;
  plan.seats = seats;
  run_ranks(order, plan, inheritance, uplink);
}

}  // namespace

int run_host_part(const Order& order, int host, const Inheritance& inheritance,
                  host::Descriptor from_agent, host::Descriptor to_agent) noexcept {
  const std::array kept{from_agent.get(), to_agent.get()};
  Uplink uplink(Channel(std::move(from_agent), std::move(to_agent)), host, order.fault_seconds);
  try {
    close_private_descriptors(kept);
    take_part(order, host, inheritance, uplink);
    return 0;
  } catch (const std::exception& error) {
    uplink.send(Kind::failure, status_of(error), std::string_view(error.what()), true);
    uplink.send(Kind::kept);
    return 1;
  }
}

}  // namespace tutti::cli
