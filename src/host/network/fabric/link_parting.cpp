// The part of FabricLink that lets a process exit with nothing that it has sent lost.

#include "host/network/fabric/link_state.hpp"

namespace tutti::host::network {

using platform::Nanoseconds;

namespace {

/// How long a process that leaves waits for a peer that is outside MPI.
constexpr Nanoseconds linger = 2000 * millisecond;

}  // namespace

void FabricLink::say_goodbye(Remote& to) {
  to.parting_until = clock_.now() + linger;
  if (to.parted) return;
  to.is_told_goodbye = true;
  owe(to, Purpose::goodbye);
}

void FabricLink::part_from(ProcessId process) {
  if (const auto known = remotes_.find(process); known != remotes_.end())
    say_goodbye(*known->second);
}

// Not `parted`, as the two may go on talking on another communicator.
bool FabricLink::has_parted_from(ProcessId process) {
  const auto known = remotes_.find(process);
  if (known == remotes_.end()) return true;
  const Remote& peer = *known->second;
  return (!peer.is_told_goodbye && !peer.owed) || clock_.now() >= peer.parting_until;
}

void FabricLink::take_leave() {
  leaving_until_ = clock_.now() + linger;
  directory_.on_leaving();
  for (const auto& [process, peer] : remotes_) say_goodbye(*peer);
  tend();
}

// The ranks of this job have met in a barrier, and so have all that was sent to them. Another job
// has not, and is waited for as long as it lives.
bool FabricLink::is_done_with(Remote& peer, bool is_late) {
  if (peer.is_lost || (peer.parted && !peer.owed && peer.frames == 0)) return true;
  const bool may_lack_data = peer.id.job != self_.job && !peer.parted;
  return is_late && (!may_lack_data || is_lost(peer));
}

bool FabricLink::settled() {
  const bool is_late = clock_.now() >= leaving_until_;
  bool is_done = is_late || sentry_ == nullptr || sentry_->is_watched();
  for (const auto& [process, peer] : remotes_) is_done &= is_done_with(*peer, is_late);
  if (!is_done || packets_in_flight_ > 0 || patrol_.is_probing()) return false;
  leaving_until_ = 0;
  return true;
}

}  // namespace tutti::host::network
