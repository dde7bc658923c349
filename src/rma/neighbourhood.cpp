// Flushes and fences among the ranks of a Neighbourhood. listing.cpp has how it is set up.

#include "rma/neighbourhood.hpp"

#include <algorithm>

#include "collective/call.hpp"
#include "collective/operations.hpp"
#include "rma/protocol.hpp"

namespace tutti::rma {
namespace {

// Patience is counted and not read from a clock, which costs as much as a look.
constexpr platform::Nanoseconds time_per_spin = 30;
constexpr platform::Nanoseconds time_per_yield = 400;

/// Up to here each rank of a fence reads the word of each other.
constexpr int most_ranks_for_flat_fence = 16;

}  // namespace

/// Moves the outboxes on until `done()`, or until all are blocked. True if anything moved.
template <class Done>
bool Neighbourhood::push(Done done, bool is_fencing) {
  platform::Patience patience;
  platform::Nanoseconds waited = 0;
  bool has_moved = false;
  while (!done()) {
    bool moved = false;
    const platform::Presence* awaited = nullptr;
    // More could get no buffer anyway.
    int turns = WindowArea::buffer_count;
    for (Outbox& outbox : busy_) {
      const Outbox::State state = outbox.advance(waited, is_fencing);
      if (outbox.is_empty()) outbox.unlink();
      moved |= state == Outbox::State::moved;
      if (state == Outbox::State::waiting && !awaited) awaited = &outbox.neighbour().presence;
      if (state != Outbox::State::blocked && --turns == 0) break;
    }
    const bool has_served = shared_.mailbox->serve();
    has_moved |= moved;
    has_served_ |= has_served;
    if (moved) {
      patience = {};
      waited = 0;
    } else if (awaited == nullptr) {
      break;
    } else if (has_served) {
      waited = time_per_spin;
    } else {
      patience.awaited = awaited;
      endpoint_.platform().waiting.pause(endpoint_.peers().own_presence(), patience);
      waited = patience.yielding ? time_per_yield : time_per_spin;
    }
  }
  if (busy_.empty() && linked()) unlink();
  if (has_moved) endpoint_.progress().notify_threads();
  return has_moved;
}

template <class Done>
void Neighbourhood::push_until(Done done, bool is_fencing) {
  endpoint_.progress().wait_until(
      [&] {
        push(done, is_fencing);
        return done();
      },
      message::awaiting_service("the target of a one-sided operation"));
}

// A poll sees operations through, as the rank might otherwise fall asleep on an offer.
bool Neighbourhood::advance() {
  const bool moved = push([&] { return busy_.empty(); });
  if (!busy_.empty()) endpoint_.progress().schedule(*this);
  return moved;
}

/// Offers what it can, and does not wait for the answer.
void Neighbourhood::start(Outbox& outbox) {
  serve();
  outbox.advance(0, false);
  if (outbox.is_empty()) outbox.unlink();
  endpoint_.progress().notify_threads();
}

void Neighbourhood::relieve(Outbox& outbox) {
  shared_.operations >= most_operations ? flush_all(Completion::remote) : start(outbox);
}

// When ranks share cores, few origins find their target running. One that does is served in a tenth
// of the time that this rank's next system call would take, so it goes first while it keeps asking.
void Neighbourhood::linger() {
  constexpr int most_offers = 32;
  constexpr int looks_between_offers = 24;
  if (!endpoint_.platform().waiting.crowded() || !std::exchange(has_served_, false)) return;
  for (int offers = 0, looks = 0; offers < most_offers && looks < looks_between_offers; ++looks) {
    if (shared_.mailbox->serve()) {
      ++offers;
      looks = 0;
    }
    platform::relax();
  }
}

void Neighbourhood::flush(Outbox& outbox, Completion completion) {
  if (outbox.is_empty()) return;
  const std::uint64_t last =
      completion == Completion::remote ? shared_.last_serial : outbox.last_borrowing();
  if (outbox.has_finished(last)) return start(outbox);
  const Count copies = shared_.kernel_copies;
  push_until([&] { return outbox.has_finished(last); });
  if (shared_.kernel_copies != copies) linger();
}

void Neighbourhood::flush_all(Completion completion) {
  const std::uint64_t last =
      completion == Completion::remote ? shared_.last_serial : last_borrowing_;
  push_until([&] {
    for (Outbox& outbox : busy_) {
      if (!outbox.has_finished(last)) return false;
    }
    return true;
  });
}

// What fetches nothing need only be on offer, since each target empties its mailbox before it
// leaves. No operation of the next epoch reaches a rank before that.
void Neighbourhood::fence(bool is_first, bool is_last) {
  if (!busy_.empty()) {
    const auto is_handed_over = [&] {
      for (const Outbox& outbox : busy_) {
        if (!outbox.can_abandon()) return false;
      }
      return true;
    };
    push_until(is_handed_over, true);
    while (!busy_.empty()) busy_.pop_front().abandon();
    if (linked()) unlink();
  }
  if (comm_.size() <= most_ranks_for_flat_fence) {
    meet(is_first, is_last);
  } else {
    run(comm_.channel(), collective::Kind::barrier,
        [](collective::Peers peers) { return collective::barrier(peers); });
  }
  endpoint_.progress().wait_until([&] { return shared_.mailbox->is_served_out(); });
  own_->passed_fences.store(++shared_.fences, std::memory_order_release);
  shared_.mailbox->on_fence();
}

// Other libraries forgive a program that gives MPI_MODE_NOPRECEDE on only some ranks. So it saves
// the wait only after a fence at which all have said that no operation follows.
void Neighbourhood::meet(bool is_first, bool is_last) {
  if (fence_partners_.empty()) {
    for (int distance = 1; distance < comm_.size(); ++distance) {
      fence_partners_.push_back(find((comm_.rank() + distance) % comm_.size()));
    }
  }
  const std::uint64_t count = (arrival_ >> 8) + 1;
  arrival_ = count << 8 | ((arrival_ << 1 | (is_last ? 1U : 0U)) & 0xffU);
  own_->arrival.store(arrival_, std::memory_order_release);
  for (const Neighbour& other : fence_partners_) memory_.node().notify(other.presence);
  if (std::exchange(is_closed_, false) && is_first) return;

  message::Progress& progress = endpoint_.progress();
  bool all_are_last = is_last;
  for (const Neighbour& other : fence_partners_) {
    std::uint64_t seen = 0;
    progress.expect(&other.presence);
    progress.wait_until(
        [&] {
          seen = other.listing.arrival.load(std::memory_order_acquire);
          return seen >> 8 >= count;
        },
        [&](message::Standstill& standstill) {
          standstill.wants.push_back(
              {message::Want::Kind::joint, comm_.route_from(other.rank, batch_tag)});
        });
    // It may be two fences ahead.
    all_are_last = all_are_last && (seen >> ((seen >> 8) - count) & 1U) != 0;
  }
  is_closed_ = all_are_last;
  progress.keep_moving();
}

}  // namespace tutti::rma
