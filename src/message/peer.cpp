#include "message/peer.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.hpp"

namespace tutti::message {
namespace {

constexpr Count smallest_share = 256 * kibibyte;
/// A rank with more peers keeps them, as both lists are searched one by one. The trees and grids of
/// a very large job need fewer.
constexpr std::size_t most_retired = 256;

bool can_retire(const Peer& peer) {
  const auto fits = [](Count value) { return std::in_range<std::int32_t>(value); };
  return !peer.connection.shares_memory() && peer.unexpected_messages == 0 && !peer.linked() &&
         peer.uncredited_sends.empty() && peer.filling == nullptr && peer.note == no_note &&
         peer.asking == Peer::Asking::no && peer.account.held == 0 && peer.account.lent == 0 &&
         fits(peer.account.share - peer.credit) && fits(peer.owed) &&
         fits(peer.connection.balance()) && std::in_range<std::uint32_t>(peer.barriers_marked);
}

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
  if (4 * peers_.size() >= entries_.size()) rebuild_entries(2 * entries_.size());
  Peer& peer = *peers_.emplace_back(std::make_unique<Peer>(context_, process));
  entry_for(process) = {process, &peer};
  // Both sides must have the same figure, and another job has another size.
  peer.credit = process.job == self_.job ? share_ : smallest_share;
  peer.account.share = peer.credit;
  peer.repayment = peer.credit / 4;
  bring_back(peer);
  return peer;
}

void PeerTable::rebuild_entries(std::size_t size) {
  if (size != entries_.size()) entries_ = std::vector<Entry>(size);
  std::ranges::fill(entries_, Entry());
  shift_ = 32 - std::countr_zero(size);
  for (const auto& peer : peers_) entry_for(peer->id()) = {peer->id(), peer.get()};
}

void PeerTable::retire_idle_peers() {
  if (peers_.size() + retired_.size() > most_retired) return;
  const std::size_t retired = std::erase_if(peers_, [this](const std::unique_ptr<Peer>& peer) {
    if (!can_retire(*peer)) return false;
    retired_.push_back({peer->id(), static_cast<std::int32_t>(peer->account.share - peer->credit),
                        static_cast<std::int32_t>(peer->owed),
                        static_cast<std::int32_t>(peer->connection.balance()),
                        static_cast<std::uint32_t>(peer->barriers_marked)});
    return true;
  });
  if (retired > 0) rebuild_entries(std::max(std::bit_ceil(4 * peers_.size() + 1), fewest_entries));
}

void PeerTable::bring_back(Peer& peer) {
  const auto found = std::ranges::find(retired_, peer.id(), &RetiredPeer::process);
  if (found == retired_.end()) return;
  peer.credit -= found->spent_credit;
  peer.owed = found->owed;
  peer.connection.restore_balance(found->balance);
  peer.barriers_marked = found->barriers_marked;
  *found = retired_.back();
  retired_.pop_back();
}

}  // namespace tutti::message
