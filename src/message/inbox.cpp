// The endpoint's inbox, and which rings a poll visits.

#include <algorithm>

#include "message/progress.hpp"

namespace tutti::message {
namespace {

using Change = header::RingChange::Change;

constexpr unsigned inbox_packets_per_sweep = 256;
/// So many rings cost a poll too little to be worth a packet.
constexpr std::size_t few_rings = 8;
constexpr unsigned idle_sweeps_before_pause = 2;
constexpr unsigned idle_sweeps_before_leaving = 4;

/// A message that waits for room may have been cut to the size of the ring's arena.
void leave_rings_if_possible(Peer& peer) {
  if (peer.unsent.empty() && peer.uncredited_sends.empty()) peer.connection.leave_rings();
}

/// False if it has to be tried again.
bool try_to_answer(Peer& peer) {
  if (!peer.connection.is_left_by_peer()) return peer.connection.pause_ring();
  leave_rings_if_possible(peer);
  return !peer.connection.is_left_by_peer();
}

}  // namespace

// It takes all that was there at its start, so that one poll finds a message from any rank.
void Progress::drain_inbox() {
  shm::InboxReader& inbox = peers_.inbox();
  std::uint32_t count = 0;
  for (const Packet* packet = nullptr;
       count < inbox.slot_count() && (packet = inbox.peek()) != nullptr;) {
    Peer& peer = peers_[platform_.bootstrap.process_at(inbox.writer())];
    if (packet->kind == platform::PacketKind::ring_change) {
      const auto change = packet->as<header::RingChange>();
      if (change.change == Change::paused || change.change == Change::left) drain_ring(peer, true);
      peers_.on_ring_change(peer, change);
    } else {
      receiver_.on_packet(peer, *packet, inbox.payload(), true);
      peer.connection.count_from_inbox();
    }
    const bool is_long = packet->length >= 4 * kibibyte;
    inbox.consume();
    // Writers that are awake go on meanwhile. Those that sleep may be hundreds, and are woken once.
    if (++count % shm::RingReader::slots_per_report == 0 || is_long) inbox.free();
  }
  peers_.make_room_in_inbox();
  peers_.count_inbox_packets(count);
}

void PeerTable::make_room_in_inbox() {
  context_.inbox.make_room([this](int node_rank) {
    context_.platform.waiting.notify(context_.memory.presence(node_rank));
  });
}

void PeerTable::count_inbox_packets(unsigned packets) {
  unswept_packets_ += packets;
  if (unswept_packets_ >= inbox_packets_per_sweep) sweep_rings();
}

void PeerTable::on_ring_change(Peer& peer, const header::RingChange& change) {
  switch (change.change) {
    case Change::started:
      peer.connection.read_ring(change.place);
      peer.ring_use = {};
      polled_.push_back(&peer);
      break;
    case Change::pause_wanted: answer_soon(peer); break;
    case Change::paused: std::erase(polled_, &peer); break;
    case Change::left:
      std::erase(polled_, &peer);
      peer.connection.on_peer_left_rings();
      if (peer.connection.is_left_by_peer()) answer_soon(peer);
  }
}

// A rank that finds no room is woken when there is some, so each of its polls tries again.
void PeerTable::answer_soon(Peer& peer) {
  if (try_to_answer(peer)) return;
  unanswered_.push_back(&peer);
  polls_until_tending_ = 1;
}

void PeerTable::tend_rings() {
  if (unanswered_.empty()) sweep_rings();
  std::erase_if(unanswered_, [](Peer* peer) { return try_to_answer(*peer); });
  polls_until_tending_ = unanswered_.empty() ? polls_per_sweep : 1;
}

// A ring is polled until its writer says that it has paused, so no packet can be missed, and the
// writer needs no fence. A paused ring keeps its pages, and starts again with the next packet.
void PeerTable::sweep_rings() {
  unswept_packets_ = 0;
  Peer* idlest = nullptr;
  for (const transport::Connection* connection : context_.with_rings) {
    Peer& peer = (*this)[connection->process()];
    RingUse& use = peer.ring_use;
    use.received.note(connection->packets_received());
    use.sent.note(connection->packets_sent());
    if (!connection->is_leaving_rings() &&
        (idlest == nullptr || use.idle_sweeps() > idlest->ring_use.idle_sweeps())) {
      idlest = &peer;
    }
  }
  if (polled_.size() > few_rings) {
    for (Peer* peer : polled_) {
      RingUse& use = peer->ring_use;
      if (use.received.idle_sweeps >= idle_sweeps_before_pause && !use.is_asked_to_pause) {
        use.is_asked_to_pause = peer->connection.ask_to_pause();
      }
    }
  }
  // One at a time, which bounds what mapping costs when the busy peers keep changing.
  if (idlest != nullptr && idlest->ring_use.idle_sweeps() >= idle_sweeps_before_leaving) {
    std::atomic<bool>& is_wanted = context_.inbox.rings().is_wanted;
    if (is_wanted.load(std::memory_order_relaxed) && is_wanted.exchange(false)) {
      leave_rings_if_possible(*idlest);
    }
  }
}

}  // namespace tutti::message
