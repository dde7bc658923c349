#include "message/peer.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace tutti::message {
namespace {

constexpr Count smallest_share = 256 * kibibyte;

}  // namespace

PeerTable::PeerTable(const platform::Platform& platform, const Settings& settings, Pool& pool)
    : context_(platform, settings, pool),
      self_(platform.bootstrap.job().self),
      share_(std::max(settings.unexpected_limit / platform.bootstrap.job().size, smallest_share)) {}

PeerTable::PeerTable(const PeerTable& first, int index, const platform::Platform& platform,
                     Pool& pool)
    : context_(first.context_, index, platform, pool), self_(first.self_), share_(first.share_) {}

PeerTable::Entry& PeerTable::entry_for(ProcessId process) {
  std::size_t index = home_of(process);
  while (entries_[index].peer != nullptr && entries_[index].process != process) {
    index = (index + 1) & (entries_.size() - 1);
  }
  return entries_[index];
}

Peer& PeerTable::find_or_add(ProcessId process) {
  TUTTI_ASSERT(process.rank >= 0);
  if (Peer* known = entry_for(process).peer) return *known;
  // A quarter full at most, so that nearly every peer is at its home.
  if (4 * peers_.size() >= entries_.size()) {
    entries_ = std::vector<Entry>(2 * entries_.size());
    --shift_;
    for (const auto& peer : peers_) entry_for(peer->id()) = {peer->id(), peer.get()};
  }
  Peer& peer = *peers_.emplace_back(std::make_unique<Peer>(context_, process));
  entry_for(process) = {process, &peer};
  // Both sides must have the same figure, and another job has another size.
  peer.credit = process.job == self_.job ? share_ : smallest_share;
  peer.account.share = peer.credit;
  peer.repayment = peer.credit / 4;
  return peer;
}

}  // namespace tutti::message
