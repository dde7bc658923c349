#include "check/checker.hpp"

#include "platform/judge.hpp"

namespace tutti::check {
namespace {

/// After this, a test completes a held send. By then a deadlock of waits has been reported.
constexpr platform::Nanoseconds longest_polled_hold = 1'000'000'000;
/// Freeing less seldom gives pages back to the system, and asking costs a system call.
constexpr Count smallest_unmapped_block = 4 * kibibyte;

}  // namespace

Checker::Checker(collective::Services& services, Reporter& reporter, IsMapped is_mapped)
    : endpoint_(services.endpoint),
      reporter_(reporter),
      is_mapped_(std::move(is_mapped)),
      messages_(services.endpoint, reporter),
      collectives_(services, reporter),
      leaks_(reporter) {}

void Checker::let_polled_sends_go(std::string_view call) {
  if (held_sends_.empty()) return;
  if (!call.starts_with("MPI_Test") && !call.starts_with("MPI_Request_get_status")) return;
  const platform::Nanoseconds cutoff = endpoint_.platform().clock.now() - longest_polled_hold;
  while (!held_sends_.empty() && held_sends_.front().started_at() < cutoff) {
    held_sends_.front().let_go();
    endpoint_.progress().notify_threads();
  }
}

void Checker::on_prepared(Operation& operation) {
  if (operation.is_partitioned && leads_anywhere(operation.to)) messages_.announce(operation);
}

void Checker::on_start(Operation& operation) {
  guard_buffers(operation, operation.form != collective::Form::blocking);
  if (leads_anywhere(operation.to) && operation.partitions == 0) messages_.announce(operation);
}

void Checker::guard_buffers(Operation& operation, bool outlasts_call) {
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

void Checker::on_partition(Operation& send, int partition) {
  if (!leads_anywhere(send.to) || partition < 0 || partition >= send.partitions) return;
  const Region& whole = send.sent.front();
  const Count count = whole.count / send.partitions;
  const Region part{displaced(whole.origin, partition * count * whole.type->extent()), count,
                    whole.type};
  send.guarded.emplace_back(part, hash_of_contents(part));
}

void Checker::check_unchanged(const Operation& send, const Origin& call) const {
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

void Checker::on_end(Operation& operation, const message::Status& status, const Origin& call) {
  operation.claim.release();
  check_unchanged(operation, call);
  const bool has_failed = status.error != ErrorClass::success;
  // The comparison says more than the error that follows from what it finds.
  if (operation.is_collective && has_failed) collectives_.await_verdicts();
  if (leads_anywhere(operation.from) && !status.cancelled && !has_failed) {
    messages_.check_types(operation, status);
  }
}

void Checker::on_communicator(const comm::Communicator& communicator, const Origin& call) {
  leaks_.on_made(communicator, Leaks::Kind::communicator, call);
}

void Checker::on_datatype(const datatype::Datatype& type, const Origin& call) {
  if (!type.predefined()) leaks_.on_made(type, Leaks::Kind::datatype, call);
}

// A program that goes on with its old ranks may get wrong data with no fault that could be found.
std::optional<std::string> Checker::on_reordered(const comm::Communicator& made,
                                                 const Origin& call) {
  if (!reporter_.suspect_reordering() || made.rank() != 0) return std::nullopt;
  return fmt::format(
      "check: warning: {}{} has reordered the ranks; if the program goes on with their old "
      "numbers, run it with --reorder off",
      call.call(), reporter_.at(call.site));
}

// A deadlock that nobody would report is worse than a fault that goes unseen.
message::SendMode Checker::standard_mode(ProcessId peer) const {
  const platform::Platform& platform = endpoint_.platform();
  const bool is_judged = platform.judge != nullptr && platform.judge->is_present() &&
                         peer.rank != no_process && peer.job == platform.bootstrap.job().self.job;
  return is_judged ? message::SendMode::unbuffered : message::SendMode::standard;
}

Ref<message::Request> Checker::hold_back(const message::Route& route,
                                         const datatype::SendBuffer& data) {
  if (standard_mode(route.peer) == message::SendMode::standard ||
      data.bytes > endpoint_.settings().eager_limit) {
    return nullptr;
  }
  return endpoint_.pool().create<HeldSend>(endpoint_, held_sends_, route, data);
}

}  // namespace tutti::check
