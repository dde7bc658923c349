// Who carries out the operations of an Outbox: the neighbour, or the kernel.

#include <algorithm>
#include <bit>

#include "rma/outbox.hpp"

namespace tutti::rma {
namespace {

using platform::Nanoseconds;

// An offer lies for about as long as the kernel would take, so neither way loses more than half.
constexpr Nanoseconds least_patience = 2500;
constexpr Nanoseconds most_patience = 100'000;
constexpr Count kernel_bytes_per_nanosecond = 10;
/// About a switch of process, which is what it costs to wait for a neighbour that has no core.
constexpr Nanoseconds cheap_overhead = 1200;
/// A fence offers so much to any neighbour.
constexpr Count most_fenced_bytes = 64 * kibibyte;

/// The kernel copies longer runs straight from or to the caller's buffer.
constexpr Count shortest_copy_in_place = 4 * kibibyte;
/// After so much, this rank looks whether the neighbour has come back, and serves its own mailbox.
constexpr Count longest_copy_in_place = 512 * kibibyte;

bool overlap(const Span& one, const Span& other) {
  return one.lower < other.upper && other.lower < one.upper;
}

}  // namespace

bool Outbox::is_exposed() {
  return mailbox_.node().try_or_enlist(
      neighbour_.slots.sleepers, [&] { return neighbour_.listing.has_passed(shared_.fences); });
}

Outbox::State Outbox::advance(Nanoseconds waited, bool is_fencing) {
  close_batch();
  is_due_ = false;
  const bool has_collected = collect();
  if (is_empty()) return State::moved;
  if (avoids_neighbour(is_fencing)) {
    return work_alone() || has_collected ? State::moved : State::blocked;
  }
  if (!offer_all() && !has_collected) return wait(waited);
  waited_ = 0;
  return State::moved;
}

bool Outbox::avoids_neighbour(bool is_fencing) {
  if (!kernel_works_) return false;
  if (is_withdrawing_) return true;
  if (is_fencing && fetches_ == 0 && bytes_ <= most_fenced_bytes) return false;
  // One that has given its core away is inside MPI, and will poll when its turn comes.
  if (is_crowded_ && neighbour_.presence.away.load(std::memory_order_relaxed)) {
    return kernel_overhead_ < cheap_overhead;
  }
  if (has_missed_) {
    has_missed_ = neighbour_.slots.rounds.load(std::memory_order_relaxed) == rounds_seen_;
  }
  return has_missed_;
}

bool Outbox::offer_all() {
  bool any = false;
  if (unoffered_ > 0) {
    for (Batch& batch : batches_) {
      if (batch.place != Mailbox::none) continue;
      if (!try_offer(batch)) return any;
      any = true;
    }
  }
  // One at a time, so that this rank serves its own mailbox in between.
  if (unwritten_ == nullptr) return any;
  const int buffer = mailbox_.take_buffer();
  if (buffer == Mailbox::none) return any;
  try_offer(write_batch(buffer));
  return true;
}

bool Outbox::try_offer(Batch& batch) {
  // The neighbour takes offers in any order.
  for (Batch& earlier : batches_) {
    if (&earlier == &batch) break;
    if (overlap(earlier.updated, batch.updated)) return false;
  }
  if (batch.buffer == Mailbox::none) {
    batch.buffer = mailbox_.take_buffer();
    if (batch.buffer == Mailbox::none) return false;
    // All but the serial number in front. The results of what has been done go along.
    constexpr Count start = CommandBuffer::short_results_at;
    CommandBuffer& shared = mailbox_.buffer(batch.buffer);
    std::memcpy(shared.at(start), batch.commands->at(start), CommandBuffer::capacity - start);
    batch.commands = &shared;
  }
  batch.place = mailbox_.offer(batch.buffer, neighbour_.slots);
  if (batch.place == Mailbox::none) return false;
  --unoffered_;
  mailbox_.node().notify(neighbour_.presence);
  return true;
}

Outbox::State Outbox::wait(Nanoseconds waited) {
  MailboxSlots& slots = neighbour_.slots;
  if (!kernel_works_) {
    const bool moved = mailbox_.node().try_or_enlist(slots.sleepers, [&] { return offer_all(); });
    return moved ? State::moved : State::blocked;
  }
  // Reading the mailbox takes its line from the neighbour, so a short wait does not.
  constexpr Nanoseconds first_look = least_patience / 2;
  const Nanoseconds before = std::exchange(waited_, waited_ + waited);
  if (waited_ < first_look) return State::waiting;
  if (before < first_look) {
    has_missed_ = false;
    rounds_seen_ = slots.rounds.load(std::memory_order_relaxed);
  }
  const Nanoseconds kernel_time = kernel_overhead_ + bytes_ / kernel_bytes_per_nanosecond;
  if (waited_ < std::min(least_patience + kernel_time, most_patience)) return State::waiting;
  waited_ = 0;
  // One that is busy with other origins would only be held up by a rank that takes its guard.
  if (slots.rounds.load(std::memory_order_relaxed) != rounds_seen_) return State::waiting;
  has_missed_ = true;
  slots.news.fetch_or(MailboxSlots::knock);
  mailbox_.node().notify(neighbour_.presence);
  return work_alone() ? State::moved : State::blocked;
}

bool Outbox::work_alone() {
  is_withdrawing_ = !batches_.empty();
  for (Batch& batch : batches_) {
    if (batch.place != Mailbox::none &&
        mailbox_.withdraw(batch.buffer, neighbour_.slots, batch.place)) {
      batch.place = Mailbox::none;
      ++unoffered_;
    }
  }
  if (!is_exposed()) return false;
  ++shared_.kernel_copies;
  if (batches_.empty()) {
    if (try_copy_in_place(*unwritten_)) return true;
    write_batch(Mailbox::none);
    is_withdrawing_ = true;
  }
  return batches_.front().place == Mailbox::none && try_run(batches_.front());
}

/// False if another rank holds the guard.
bool Outbox::try_run(Batch& batch) {
  using enum CommandRunner::Outcome;
  CommandRunner::Outcome outcome = done;
  const auto run = [&] {
    outcome =
        mailbox_.runner().run_by_kernel({*batch.commands, batch.crate}, neighbour_.presence.card);
  };
  if (!batch.commands->header.has_updates) {
    run();
  } else if (!mailbox_.node().try_guarded(neighbour_.listing.control, run)) {
    return false;
  }
  if (outcome == broken && !shared_.fault) {
    shared_.fault = fmt::format(
        "an accumulate could read the window of rank {}, but not write it; is it read-only?",
        neighbour_.rank);
  }
  // The kernel also refuses some kinds of memory, such as a device's.
  if (outcome != done) kernel_works_ = false;
  if (outcome != refused) retire(batch);
  return true;
}

bool Outbox::try_copy_in_place(Operation& operation) {
  const Count first = operation.written;
  const Count bytes = std::min(operation.target.bytes - first, longest_copy_in_place);
  if (operation.action == Command::Action::update || bytes < shortest_copy_in_place ||
      operation.target_layout || operation.operand_layout || operation.result_layout) {
    return false;
  }
  platform::ProcessMemory& kernel = *mailbox_.node().endpoint().platform().process_memory;
  const platform::MemoryCard& card = neighbour_.presence.card;
  const auto address = std::bit_cast<std::uintptr_t>(displaced(operation.target.address, first));
  kernel_works_ = operation.action == Command::Action::put
                      ? kernel.write(card, operation.operand.address + first, address, bytes)
                      : kernel.read(card, address, operation.result.address + first, bytes);
  if (!kernel_works_) return true;
  operation.finished = operation.written += bytes;
  if (operation.finished == operation.target.bytes) {
    step_to_next(operation);
    finish(operation);
  }
  return true;
}

}  // namespace tutti::rma
