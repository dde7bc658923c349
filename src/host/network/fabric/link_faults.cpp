// The part of FabricLink that tells a busy peer from one that is lost, and notices lost frames.

#include <cerrno>
#include <cstring>

#include "base/error.hpp"
#include "host/network/fabric/link_state.hpp"

namespace tutti::host::network {

using platform::Nanoseconds;

namespace {

constexpr Nanoseconds refusal_before_probe = 1000 * millisecond;

}  // namespace

/// A server outlives its clients. If the two jobs were connected, the directory ends this one.
bool FabricLink::is_lost(Remote& to) {
  return to.is_lost = to.is_lost || (to.id.job != self_.job && directory_.has_gone(to.id));
}

// The provider refuses for ever both a peer that it cannot reach and one that stays outside MPI.
void FabricLink::on_refusal(Remote& to) {
  was_refused_ = true;
  if (patience_ == 0 || leaving_until_ != 0) return;
  const Nanoseconds now = clock_.now();
  if (to.refused_since == 0) to.refused_since = now;
  if (now - to.refused_since >= refusal_before_probe) {
    to.refused_since = now;
    if (is_lost(to)) return;
    if (!to.probe) to.probe = try_probe(directory_.sentry_near(to.id), patience_);
    if (!to.port_probe && to.sent == 0 && to.received == 0) {
      to.port_probe = try_probe(to.doubted_port, patience_);
    }
  }
  if (to.probe) judge_host(to);
  if (to.port_probe) judge_port(to);
}

void FabricLink::judge_host(Remote& to) {
  // It stays open once it is connected, as new ones would fill the backlog of a stopped process.
  const int error = to.probe->outcome().value_or(0);
  if (error == 0) return;
  to.probe.reset();
  // These are answers too: the host's first rank may have finished, or dropped the probe.
  if (error != ECONNREFUSED && error != ECONNRESET && error != EPIPE) {
    directory_.give_up_on(to.id, std::strerror(error));
  }
}

// A firewall may let the sentry through, but not the provider.
void FabricLink::judge_port(Remote& to) {
  const std::optional<int> error = to.port_probe->outcome();
  if (!error) return;
  to.port_probe.reset();
  const SocketAddress port = std::exchange(to.doubted_port, {});
  if (*error == 0 || *error == ECONNRESET) return;
  directory_.give_up_on(to.id,
                        fmt::format("tried {}: {}", port.to_string(), std::strerror(*error)));
}

void FabricLink::ask_for_receipts() {
  for (const auto& [process, peer] : remotes_) {
    if (process.job != self_.job || peer->receipt == Remote::Receipt::given) continue;
    if (!peer->is_talking() || peer->frames > 0) continue;
    peer->receipt = Remote::Receipt::asked_for;
    owe(*peer, Purpose::query);
  }
}

void FabricLink::watch_gaps() {
  std::erase_if(gapped_, [](Remote* from) { return !(from->is_gapped = !from->early.empty()); });
  if (gapped_.empty() || patience_ == 0) return;
  const Nanoseconds now = clock_.now();
  // Time outside MPI does not count, as the frame may be waiting in the provider.
  const Nanoseconds watched = std::min(now - std::exchange(gaps_watched_at_, now), long_sleep);
  for (Remote* from : gapped_) {
    from->gap_age += watched;
    if (from->gap_age > patience_ && directory_.knows(from->id)) {
      directory_.give_up_on(from->id, "messages from it were lost, as when a connection is reset");
    }
  }
}

}  // namespace tutti::host::network
