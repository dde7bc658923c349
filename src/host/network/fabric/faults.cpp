// The part of FabricTransport that ends the job when something under way will never arrive. A
// provider may take a quarter of an hour to give up on a host, and for ever if it never reached it.
// One on TCP connects again after a reset, and tells nobody what the sockets held. So the sender
// watches all that it has sent until the receiver confirms it.

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "host/network/fabric/transport.hpp"

namespace tutti::host::network::fabric {

using platform::Nanoseconds;

void FabricTransport::watch(Peer& peer) {
  if (std::exchange(peer.is_watched, true)) return;
  peer.has_moved = true;
  watched_.push_back(&peer);
}

Nanoseconds FabricTransport::check_interval() const {
  constexpr Nanoseconds longest = 500 * millisecond;
  return options_.patience > 0 ? std::min(options_.patience / 10, longest) : longest;
}

void FabricTransport::check_peers(Nanoseconds now) {
  // The time for which this process itself was stopped does not count.
  const Nanoseconds elapsed = std::min(now - std::exchange(last_check_, now), 2 * check_interval());
  for (Peer* peer : std::exchange(watched_, {})) {
    peer->owed_report.reset();
    check(*peer, elapsed);
    peer->is_watched = peer->is_awaited() || peer->owed_report;
    if (peer->is_watched) watched_.push_back(peer);
  }
  // A provider that cannot accept or make a connection tries again for ever, and does not say so.
  starved_for_ = std::exchange(lacks_descriptors_, false) ? starved_for_ + elapsed : 0;
  if (starved_for_ > 0 && starved_for_ >= options_.patience) {
    directory_.abort(
        "no file descriptor is left for connections to other hosts; raise `ulimit -n`");
  }
}

void FabricTransport::check(Peer& peer, Nanoseconds elapsed) {
  const bool was_heard = std::exchange(peer.was_heard, false);
  // What waits for room, and has not been given to the provider, may wait for any time.
  const bool is_well = std::exchange(peer.has_moved, false) || !peer.is_awaited() ||
                       (was_heard && !peer.is_unconfirmed());
  if (is_well) {
    peer.stalled_checks = 0;
    peer.prober.reset();
    return;
  }
  if (++peer.stalled_checks > 1 && peer.id.job != options_.self.job) doubt(peer, {});
  owe_report(peer, Purpose::query);
  if (peer.stalled_checks == 1 || options_.patience == 0) return;
  if (!peer.prober) {
    peer.prober =
        std::make_unique<Prober>(directory_.card_of(peer.id).fabric.liveness, options_.patience);
  }
  Prober::Signs signs{elapsed, was_heard};
  if (!peer.is_connected) signs.own_connections = connections_;
  const Prober::Verdict verdict = peer.prober->check(signs);
  lacks_descriptors_ |= peer.prober->lacks_descriptors();
  judge(peer, verdict);
}

void FabricTransport::judge(Peer& peer, Prober::Verdict verdict) {
  if (verdict == Prober::Verdict::none) return;
  const FabricCard card = directory_.card_of(peer.id).fabric;
  if (verdict == Prober::Verdict::host_is_lost) {
    return on_failure(peer, fmt::format("tried {}: {}", card.liveness.closed.to_string(),
                                        std::strerror(peer.prober->host_error())));
  }
  if (verdict == Prober::Verdict::process_has_ended) {
    // It has passed the same last barrier, and so needs nothing more.
    if (leaving_until_ != 0) return lose(peer);
    return on_failure(peer, "its process has ended");
  }
  if (peer.is_connected) {
    return on_failure(peer, fmt::format("it runs, but messages to it are lost or stuck in {}, as "
                                        "when a connection is reset or blocked",
                                        port_.provider()));
  }
  const SocketAddress address = ip_address_in(card.address_format, card.address.data());
  on_failure(peer, fmt::format("it runs, but {} cannot connect to {}", port_.provider(),
                               address ? address.to_string() : "it"));
}

void FabricTransport::lose(Peer& peer) {
  peer.is_lost = has_news_ = true;
  peer.prober.reset();
}

void FabricTransport::on_failure(Peer& peer, std::string_view reason) {
  if (!peer.is_lost && !peer.parted) {
    if (peer.id.job == options_.self.job) directory_.give_up_on(peer.id, reason);
    doubt(peer, reason);
  }
  lose(peer);
}

// A server outlives its clients, and only the rank can ask whether one was free to go.
void FabricTransport::doubt(Peer& peer, std::string_view failure) {
  std::string& known = doubted_[peer.id];
  if (known.empty()) known = failure;
  has_doubts_ = has_news_ = true;
}

void FabricTransport::check_on_other_jobs() {
  directory_.check_on_other_jobs();
  std::unique_lock lock(mutex_);
  has_doubts_ = false;
  for (const auto& [process, failure] : std::exchange(doubted_, {})) {
    lock.unlock();
    if (!failure.empty()) directory_.on_failure(process, directory_.card_of(process), failure);
    const bool has_gone = directory_.has_gone(process);
    lock.lock();
    if (has_gone) lose(peer_of(process));
  }
}

}  // namespace tutti::host::network::fabric
