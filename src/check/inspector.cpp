#include "check/inspector.hpp"

#include <algorithm>

#include "platform/judge.hpp"

namespace tutti::check {
namespace {

/// After this, a test completes a held send. By then a deadlock of waits has been reported.
constexpr platform::Nanoseconds longest_polled_hold = 1'000'000'000;
/// Freeing less seldom gives pages back to the system, and asking costs a system call.
constexpr Count smallest_unmapped_block = 4 * kibibyte;

Count bytes_in(const std::vector<Region>& regions) {
  Count bytes = 0;
  for (const Region& region : regions) bytes += region.bytes();
  return bytes;
}

bool leads_anywhere(const std::optional<message::Route>& route) {
  return route && route->peer.rank != no_process;
}

}  // namespace

Inspector::Inspector(collective::Services& services, platform::Sites& sites,
                     platform::Recorder* recorder, IsMapped is_mapped)
    : endpoint_(services.endpoint),
      recorder_(recorder),
      is_mapped_(std::move(is_mapped)),
      reporter_(endpoint_.platform().bootstrap, sites) {
  if (endpoint_.settings().check) checks_.emplace(services, reporter_);
}

bool Inspector::enter(const char* call, platform::Site site) {
  last_call_ = call;
  last_site_ = site;
  if (!held_sends_.empty()) let_polled_sends_go();
  if (recorder_ == nullptr) return false;
  const std::uintptr_t thread = endpoint_.platform().mutex.current_thread();
  if (std::ranges::count(threads_in_calls_, thread) > 0) return false;
  threads_in_calls_.push_back(thread);
  recorder_->enter(call, site);
  return true;
}

void Inspector::leave(bool is_outermost) {
  if (!is_outermost) return;
  recorder_->leave();
  std::erase(threads_in_calls_, endpoint_.platform().mutex.current_thread());
}

void Inspector::let_polled_sends_go() {
  const std::string_view call = last_call_;
  if (!call.starts_with("MPI_Test") && !call.starts_with("MPI_Request_get_status")) return;
  const platform::Nanoseconds cutoff = endpoint_.platform().clock.now() - longest_polled_hold;
  while (!held_sends_.empty() && held_sends_.front().started_at() < cutoff) {
    held_sends_.front().let_go();
    endpoint_.progress().notify_threads();
  }
}

void Inspector::begin(Operation& operation, bool outlasts_call) {
  operation.is_running = true;
  operation.serial = ++starts_;
  if (recorder_ != nullptr) record_start(operation);
  if (!checks_) return;
  guard_buffers(operation, outlasts_call);
  if (leads_anywhere(operation.to) && operation.partitions == 0)
    checks_->messages.announce(operation);
}

void Inspector::record_start(const Operation& operation) {
  if (operation.is_collective) {
    recorder_->on_collective(std::max(bytes_in(operation.sent), bytes_in(operation.received)));
  } else if (operation.to && leads_anywhere(operation.to)) {
    recorder_->on_send(operation.to->peer, operation.to->envelope, bytes_in(operation.sent));
  }
  if (!operation.communicator) return;
  if (const std::optional<ContextId> topology = operation.communicator->kept_topology()) {
    record_topology_traffic(operation, *topology);
  }
}

void Inspector::record_topology_traffic(const Operation& operation, ContextId topology) {
  if (operation.to && leads_anywhere(operation.to)) {
    recorder_->on_topology_traffic(topology, operation.to->peer, bytes_in(operation.sent));
  }
  if (!operation.is_among_neighbours) return;
  const comm::Communicator& communicator = *operation.communicator;
  auto block = operation.sent.begin();
  for (const int rank : communicator.neighbours().destinations) {
    if (rank == no_process) continue;
    recorder_->on_topology_traffic(topology, communicator.group().at(rank), (block++)->bytes());
  }
}

void Inspector::guard_buffers(Operation& operation, bool outlasts_call) {
  const bool is_read = operation.is_collective || leads_anywhere(operation.to);
  operation.guarded.clear();
  if (is_read && outlasts_call && !operation.overwrites_sent && operation.partitions == 0) {
    for (const Region& region : operation.sent)
      operation.guarded.emplace_back(region, hash_of_contents(region));
  }
  operation.claim.release();
  if (!operation.is_collective && !leads_anywhere(operation.from)) return;
  for (const Region& region : operation.received) {
    const Operation* rival = claims_.stake(region, operation.claim);
    if (rival == nullptr) continue;
    const Party own{reporter_.own_rank(), "calls " + operation.description(),
                    operation.origin.site};
    if (rival == &operation) reporter_.end_job("a receive buffer overlaps itself", {own});
    reporter_.end_job(
        "two receive buffers overlap",
        {{own.rank, "has not completed " + rival->description(), rival->origin.site}, own});
  }
  if (!leads_anywhere(operation.to) || operation.overwrites_sent) return;
  // A send may name a byte twice, so it stakes its bytes as an operation of its own.
  Operation send(operation.origin);
  if (claims_.stake(operation.sent.front(), send.claim) != &operation) return;
  reporter_.end_job(
      "the send buffer and the receive buffer of one call overlap",
      {{reporter_.own_rank(), "calls " + operation.description(), operation.origin.site}});
}

void Inspector::guard_partition(Operation& send, int partition) const {
  if (!checks_ || !leads_anywhere(send.to) || partition < 0 || partition >= send.partitions) return;
  const Region& whole = send.sent.front();
  const Count count = whole.count / send.partitions;
  const Region part{displaced(whole.origin, partition * count * whole.type->extent()), count,
                    whole.type};
  send.guarded.emplace_back(part, hash_of_contents(part));
}

void Inspector::check_unchanged(const Operation& send, const Origin& call) const {
  for (const auto& [region, hash] : send.guarded) {
    const bool is_freed = region.bytes() > 0 && region.span() >= smallest_unmapped_block &&
                          !is_mapped_(displaced(region.origin, region.type->pattern().offset));
    if (!is_freed && hash_of_contents(region) == hash) continue;
    reporter_.end_job("a send buffer was changed while the send was in flight",
                      {{reporter_.own_rank(), "starts " + send.description(), send.origin.site},
                       {reporter_.own_rank(),
                        fmt::format("has {} the buffer before {} completes it",
                                    is_freed ? "freed" : "changed", call.call()),
                        call.site}});
  }
}

void Inspector::conclude(Operation& operation, const message::Status& status, const Origin& call) {
  if (!std::exchange(operation.is_running, false)) return;
  operation.claim.release();
  check_unchanged(operation, call);
  const bool has_failed = status.error != ErrorClass::success;
  // The comparison says more than the error that follows from what it finds.
  if (checks_ && operation.is_collective && has_failed) checks_->collectives.await_verdicts();
  if (!leads_anywhere(operation.from) || status.cancelled) return;
  if (checks_ && !has_failed) checks_->messages.check_types(operation, status);
  if (recorder_ == nullptr) return;
  const message::Route route = operation.communicator->route_from(status.source, status.tag);
  recorder_->on_receive(route.peer, route.envelope, status.bytes, operation.serial);
}

void Inspector::on_one_sided(const comm::Communicator& members, int target, Count bytes,
                             bool is_get) {
  if (recorder_ == nullptr) return;
  const ProcessId peer = members.group().at(target);
  recorder_->on_one_sided(peer, bytes, is_get);
  if (const std::optional<ContextId> topology = members.kept_topology()) {
    recorder_->on_topology_traffic(*topology, peer, bytes);
  }
}

// A program that goes on with its old ranks may get wrong data with no fault that could be found.
std::optional<std::string> Inspector::on_reordered(const comm::Communicator& made,
                                                   const Origin& call) {
  if (!reporter_.suspect_reordering() || made.rank() != 0) return std::nullopt;
  return fmt::format(
      "check: warning: {}{} has reordered the ranks; if the program goes on with their old "
      "numbers, run it with --reorder off",
      call.call(), reporter_.at(call.site));
}

// A deadlock that nobody would report is worse than a fault that goes unseen.
message::SendMode Inspector::standard_mode(ProcessId peer) const {
  const platform::Platform& platform = endpoint_.platform();
  const bool is_judged = platform.judge != nullptr && platform.judge->is_present() &&
                         peer.rank != no_process && peer.job == platform.bootstrap.job().self.job;
  return checks_ && is_judged ? message::SendMode::unbuffered : message::SendMode::standard;
}

Ref<message::Request> Inspector::hold_back(const message::Route& route,
                                           const datatype::SendBuffer& data) {
  if (standard_mode(route.peer) == message::SendMode::standard ||
      data.bytes > endpoint_.settings().eager_limit) {
    return nullptr;
  }
  return endpoint_.pool().create<HeldSend>(endpoint_, held_sends_, route, data);
}

void Inspector::track(const message::Request& request, std::unique_ptr<Operation> operation) {
  requests_[&request] = std::move(operation);
}

Operation* Inspector::operation_of(const message::Request& request) const {
  const auto found = requests_.find(&request);
  return found != requests_.end() ? found->second.get() : nullptr;
}

void Inspector::report_open_epoch() const {
  reporter_.end_job(
      "a one-sided call is in no closed epoch",
      {{reporter_.own_rank(),
        fmt::format("calls {} with no MPI_Win_fence after its last access to a window", last_call_),
        last_site_}});
}

void Inspector::report_breach(const Origin& call, std::string_view cause) const {
  reporter_.end_job(
      "the standard forbids a call that is accepted without --check",
      {{reporter_.own_rank(), fmt::format("calls {}: {}", call.call(), cause), call.site}});
}

void Inspector::check_all_completed() const {
  const Party finalization{reporter_.own_rank(),
                           fmt::format("calls {} without completing it", last_call_), last_site_};
  const Operation* oldest = nullptr;
  for (const auto& [request, operation] : requests_) {
    if (request->active() && (oldest == nullptr || operation->serial < oldest->serial))
      oldest = operation.get();
  }
  if (oldest != nullptr) {
    reporter_.end_job("a request is never completed",
                      {{finalization.rank, "starts " + oldest->description(), oldest->origin.site},
                       finalization});
  }
}

}  // namespace tutti::check
