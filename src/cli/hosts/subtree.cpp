#include "cli/hosts/subtree.hpp"

#include <sys/wait.h>

#include "cli/run/descendants.hpp"

namespace tutti::cli {
namespace {

/// For remote shells to end by themselves, which shows that their hosts are clean.
constexpr std::chrono::seconds time_to_close{1};

}  // namespace

Subtree::Subtree(const Order& order, std::optional<int> own_host, std::span<const int> other_hosts,
                 const Inheritance& inheritance, const Deliver& deliver)
    : pulse_(order.fault_seconds) {
  adopt_orphans();
  if (own_host) station_.emplace(order, *own_host, inheritance, deliver);
  for (const std::span<const int> hosts : split_into_branches(other_hosts, order.fan_out)) {
    branches_.emplace_back(order, hosts, inheritance, deliver);
  }
}

void Subtree::send(const Message& message) {
  const bool to_all = message.host == all_hosts;
  if (station_ && (to_all || message.host == station_->host())) station_->send(message);
  Frame bytes;
  for (Branch& branch : branches_) {
    if (!to_all && !branch.leads_to(message.host)) continue;
    if (!bytes) bytes = frame(message);
    branch.send(bytes);
  }
}

bool Subtree::turn(Poller& poller) {
  poller.on_readable(children_, [this] { reap(); });
  poller.wake_at(pulse_.next());
  if (station_) station_->watch(poller);
  for (Branch& branch : branches_) branch.watch(poller);
  poller.wait();

  if (station_) station_->serve();
  for (Branch& branch : branches_) branch.serve();
  if (!pulse_.beat()) return false;
  if (station_) station_->beat();
  for (Branch& branch : branches_) branch.beat(pulse_);
  return true;
}

void Subtree::reap() {
  take_signal(children_);
  int wait_status = 0;
  for (pid_t process = 0; (process = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
    if (station_) station_->process_ended(process);
    for (Branch& branch : branches_) branch.process_ended(process, wait_status);
  }
}

bool Subtree::running() const {
  return (station_ && station_->running()) || std::ranges::any_of(branches_, &Branch::running);
}

void Subtree::close() {
  if (station_) station_->close();
  for (Branch& branch : branches_) branch.close();
  for (const Time deadline = Clock::now() + time_to_close; running() && Clock::now() < deadline;) {
    Poller poller;
    poller.wake_at(deadline);
    turn(poller);
  }
  kill_descendants();
}

}  // namespace tutti::cli
