// The part of FabricTransport that lets a process exit with nothing that it has sent lost.

#include "host/network/fabric/transport.hpp"

namespace tutti::host::network::fabric {
namespace {

/// How long a process waits for the answer of a peer that lacks none of its data.
constexpr platform::Nanoseconds linger = 2'000'000'000;

}  // namespace

void FabricTransport::say_goodbye(Peer& to) {
  to.parting_until = clock_.now() + linger;
  if (to.parted) return;
  to.is_told_goodbye = true;
  to.owed_parting = Purpose::goodbye;
  send_or_retry(to);
}

void FabricTransport::on_parting(Peer& from, Purpose purpose) {
  from.parted = true;
  // A peer that has this process's goodbye, or is about to, needs no other answer.
  if (std::exchange(from.is_told_goodbye, false) || purpose != Purpose::goodbye) return;
  from.owed_parting = Purpose::farewell;
  send_or_retry(from);
}

void FabricTransport::part_from(ProcessId process) {
  const Call call(*this);
  if (const auto known = peers_.find(process); known != peers_.end()) say_goodbye(*known->second);
}

// Not `parted`, as the two may go on talking on another communicator.
bool FabricTransport::has_parted_from(ProcessId process) {
  const std::lock_guard lock(mutex_);
  const auto known = peers_.find(process);
  if (known == peers_.end()) return true;
  const Peer& peer = *known->second;
  return (!peer.is_told_goodbye && !peer.owed_parting) || clock_.now() >= peer.parting_until;
}

void FabricTransport::take_leave() {
  directory_.on_leaving();
  const Call call(*this);
  has_left_ = true;
  leaving_until_ = clock_.now() + linger;
  for (const auto& [process, peer] : peers_) say_goodbye(*peer);
}

// A peer that may lack data is waited for as long as it lives. If nothing can tell whether a rank
// of this job does, it is enough that the provider has sent all.
bool FabricTransport::is_done_with(const Peer& peer, bool is_late) const {
  if (peer.is_lost) return true;
  if (peer.parted) {
    const bool is_idle = !peer.owed_parting && peer.signals == 0 && peer.frames == 0;
    if (is_idle || is_late) return true;
  }
  if (!is_late || peer.frames > 0) return false;
  return !peer.is_unconfirmed() || (!listener_ && peer.id.job == options_.self.job);
}

bool FabricTransport::settled() {
  const std::lock_guard lock(mutex_);
  const bool is_late = clock_.now() >= leaving_until_;
  // Nothing wakes the rank for that.
  const bool may_exit = directory_.may_exit();
  signal_.longest_sleep = may_exit ? longest_sleep : millisecond;
  if (!may_exit) return false;
  for (const auto& [process, peer] : peers_) {
    if (!is_done_with(*peer, is_late)) return false;
  }
  leaving_until_ = 0;
  return true;
}

}  // namespace tutti::host::network::fabric
