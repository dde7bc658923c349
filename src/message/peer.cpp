#include "message/peer.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/memcheck.hpp"

namespace tutti::message {
namespace {

constexpr Count smallest_share = 256 * kibibyte;

shm::NodeMemory map_node(platform::Bootstrap& bootstrap) {
  const int ranks = bootstrap.job().node_size;
  return {bootstrap.map_node_memory(shm::NodeMemory::bytes_for(ranks)).data(), ranks};
}

}  // namespace

PeerTable::PeerTable(const platform::Platform& platform, const Settings& settings)
    : platform_(platform),
      settings_(settings),
      self_(platform.bootstrap.job().self),
      node_rank_(platform.bootstrap.job().node_rank),
      share_(std::max(settings.unexpected_limit / platform.bootstrap.job().size, smallest_share)),
      memory_(map_node(platform.bootstrap)),
      own_presence_(memory_.presence(node_rank_)),
      announcements_(memory_.announcements(node_rank_)) {
  if (platform.process_memory != nullptr) {
    own_presence_.card = platform.process_memory->own_card();
    own_presence_.has_card.store(true, std::memory_order_release);
  }
}

platform::ProcessMemory* PeerTable::direct_access(Peer& peer) const {
  if (peer.reach == Peer::Reach::untried && peer.has_ring() &&
      peer.presence->has_card.load(std::memory_order_acquire)) {
    const bool works = settings_.single_copy && platform_.process_memory != nullptr &&
                       platform_.process_memory->can_reach(peer.presence->card);
    peer.reach = works ? Peer::Reach::works : Peer::Reach::denied;
  }
  return peer.reach == Peer::Reach::works ? platform_.process_memory : nullptr;
}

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
    for (const auto& peer : peers_) entry_for(peer->id) = {peer->id, peer.get()};
  }
  auto added =
      std::make_unique<Peer>(process, shm::Copier(platform_.clock, settings_.bypass_cache));
  connect(*added);
  entry_for(process) = {process, added.get()};
  return *peers_.emplace_back(std::move(added));
}

void PeerTable::connect(Peer& peer) {
  // Both sides must have the same figure, and another job has another size.
  peer.credit = peer.id.job == self_.job ? share_ : smallest_share;
  peer.repayment = peer.credit / 4;
  const int node_rank = platform_.bootstrap.node_rank_of(peer.id);
  if (node_rank == undefined) {
    if (link_ == nullptr) {
      fail(ErrorClass::other, "rank {} is on another host, and there is no link", peer.id.rank);
    }
    peer.max_bulk_bytes = link_->max_bulk_bytes();
    return;
  }
  peer.presence = &memory_.presence(node_rank);
  peer.outbound = shm::RingWriter(memory_.ring(node_rank_, node_rank));
  peer.inbound = shm::RingReader(memory_.ring(node_rank, node_rank_));
  peer.crates = memory_.crates(node_rank_, node_rank);
  // It would take a reply for as uninitialised as the padding of the message before.
  if (is_under_memcheck()) peer.crates.stop_sending();
  peer.max_bulk_bytes = peer.outbound.max_bulk_bytes();
  peer.tiny_limit = std::min(platform::Packet::inline_capacity, settings_.eager_limit);
  neighbours_.push_back(&peer);
  memory_.announce(node_rank_, node_rank);
}

void PeerTable::meet_announcers() {
  announcements_seen_ = announcements_.load(std::memory_order_acquire);
  memory_.for_each_announcer(node_rank_, [this](int node_rank) {
    (void)(*this)[platform_.bootstrap.process_at(node_rank)];
  });
}

}  // namespace tutti::message
