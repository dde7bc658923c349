#include "message/barrier_order.hpp"

#include <algorithm>

namespace tutti::message {
namespace {

/// Exchanges on so many communicators may overlap.
constexpr std::size_t most_recent_barriers = 8;

// A program may poll for the message and look at the barrier only afterwards. One that runs an
// exchange looks long before these limits.
constexpr int most_polls = 4096;
constexpr platform::Nanoseconds longest_delay = 1'000'000'000;
/// The barrier may need a rank that is outside MPI, and even waits there for this one.
constexpr platform::Nanoseconds longest_delay_of_running_barrier = 10'000'000'000;

}  // namespace

bool BarrierOrder::Barrier::hides(const Peer& peer, ContextId context) const {
  const auto delay = std::ranges::find(delays_, context, &Delay::context);
  return ahead_.contains(&peer) && (delay == delays_.end() || !delay->is_over);
}

BarrierOrder::Barrier::Delay& BarrierOrder::Barrier::delay_of(ContextId context,
                                                              platform::Nanoseconds now) {
  const auto delay = std::ranges::find(delays_, context, &Delay::context);
  return delay != delays_.end() ? *delay : delays_.emplace_back(Delay{context, now});
}

BarrierOrder::Barrier& BarrierOrder::start(ContextId context, int tag, unsigned run,
                                           const Request& request) {
  Barrier& barrier = *pool_.create<Barrier>(BarrierMarker{context, tag, run}, request);
  unpassed_.push_back(barrier);
  return barrier;
}

void BarrierOrder::finish(Barrier& barrier) {
  std::erase_if(recent_,
                [&](const Finished& other) { return other.name.context == barrier.name_.context; });
  if (recent_.size() == most_recent_barriers) recent_.erase(recent_.begin());
  recent_.push_back({barrier.name_, ++finished_});
  has_changed_ |= !barrier.ahead_.empty();
  barrier.unlink();
  pool_.destroy(&barrier);
}

// The peer cannot have seen a barrier that this rank has not started, so an unknown one is over.
void BarrierOrder::on_marker(const Peer& peer, const BarrierMarker& name) {
  for (IntrusiveList<Barrier>* barriers : {&passed_, &unpassed_}) {
    for (Barrier& barrier : *barriers) {
      if (barrier.name_ != name) continue;
      barrier.ahead_.insert(&peer);
      barrier.unlink();
      passed_.push_back(barrier);
      return;
    }
  }
}

bool BarrierOrder::hides(const Peer& peer, ContextId context) {
  for (const Barrier& barrier : passed_) {
    if (barrier.hides(peer, context)) return true;
  }
  return false;
}

bool BarrierOrder::count_poll(const Peer& peer, ContextId context) {
  const platform::Nanoseconds now = clock_.now();
  bool needs_no_help = true;
  for (Barrier& barrier : passed_) {
    if (!barrier.hides(peer, context)) continue;
    Barrier::Delay& delay = barrier.delay_of(context, now);
    if (barrier.request_.done()) {
      if (delay.polls++ == 0) delay.since = now;
      delay.is_over = delay.polls > most_polls || now - delay.since > longest_delay;
    } else {
      delay.is_over = now - delay.since > longest_delay_of_running_barrier;
      needs_no_help &= delay.is_over;
    }
    has_changed_ |= delay.is_over;
  }
  return needs_no_help;
}

void BarrierOrder::reveal(const Peer& peer, ContextId context) {
  for (Barrier& barrier : passed_) {
    if (barrier.hides(peer, context)) barrier.delay_of(context, 0).is_over = has_changed_ = true;
  }
}

}  // namespace tutti::message
