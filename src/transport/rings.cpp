// How a Connection moves between its peer's inbox and a ring.
//
// Every change travels through the inbox, where it keeps its place among the sender's packets. A
// change that finds no room there has not happened.

#include <algorithm>

#include "base/memcheck.hpp"
#include "transport/connection.hpp"

namespace tutti::transport {
namespace {

using Change = platform::header::RingChange::Change;

/// A packet scores as much as so many in the inbox take away. So only a sender with a larger share
/// of the inbox's traffic gains, and a store has places for all of those.
constexpr Count score_per_packet = shm::RingStore::capacity;
/// Mapping a ring and touching its first pages costs what a few dozen packets do.
constexpr Count busy_score = 32 * score_per_packet;

/// Other writers have touched the inbox's pages before. The kernel maps those 64 KiB at a time when
/// one is read, but singly when they are written.
void map_pages(const volatile std::byte* start, Count bytes) {
  if (bytes < 8 * kibibyte) return;
  for (Count at = 0; at < bytes; at += 32 * kibibyte) [[maybe_unused]]
    const std::byte seen = start[at];
  [[maybe_unused]] const std::byte last = start[bytes - 1];
}

}  // namespace

void Connection::start_without_rings() {
  const int own = context_.node_rank;
  packets_sent_aside_ += outbound_.position();
  packets_received_aside_ += inbound_.position();
  outbound_ = {};
  inbound_ = {};
  crates_ = shm::CrateStock(own < node_rank_);
  // It would take a reply for as uninitialised as the padding of the message before.
  if (is_under_memcheck()) crates_.stop_sending();
  rings_ = {.score = context_.memory.has_ring_for_each() ? busy_score : 0};
  largest_bulk_ = inbox_.max_bulk_bytes();
}

Connection::Load Connection::load_without_ring(const SendBuffer& bulk) {
  if (!rings_.has_left) {
    if (!rings_.outbound && rings_.score >= busy_score) take_ring();
    if (rings_.outbound) return turn_to_ring() ? load(bulk) : Load{};
  }
  const std::uint32_t before = inbox_.position();
  const platform::Outlet outlet = inbox_.claim(bulk.bytes);
  if (outlet.packet == nullptr) return {};
  map_pages(outlet.bulk, bulk.bytes);
  if (bulk.bytes > 0) write_cached(bulk, outlet.bulk);
  rings_.score = std::max<Count>(rings_.score - (inbox_.position() - before), 0) + score_per_packet;
  ++packets_sent_aside_;
  return {outlet.packet};
}

void Connection::publish_in_inbox() {
  inbox_.publish();
  waiting_.notify(*presence_);
}

bool Connection::announce(Change change) {
  Packet* packet = inbox_.claim(0).packet;
  if (packet == nullptr) return false;
  packet->set(platform::header::RingChange{change, rings_.outbound ? rings_.outbound->place : 0});
  publish_in_inbox();
  return true;
}

// The writer's side

void Connection::take_ring() {
  rings_.score = 0;
  if (context_.outbound_rings == shm::RingStore::capacity) {
    context_.inbox.rings().is_wanted.store(true, std::memory_order_relaxed);
    return;
  }
  const bool had_rings = has_rings();
  rings_.outbound = context_.memory.take_ring(inbox_.rings());
  if (!rings_.outbound) return;
  ++context_.outbound_rings;
  if (!had_rings) context_.with_rings.push_back(this);
  outbound_ = shm::RingWriter(rings_.outbound->ring);
  outbound_.stop();
  if (node_rank_ != context_.node_rank) {
    crates_.add_own(rings_.outbound->crates, context_.memory.crates_per_ring());
  }
}

bool Connection::turn_to_ring() {
  if (!announce(Change::started)) return false;
  rings_.is_announced = writes_ring_ = true;
  largest_bulk_ = std::max(largest_bulk_, outbound_.max_bulk_bytes());
  return true;
}

void Connection::stop_writing_ring() {
  writes_ring_ = false;
  outbound_.stop();
}

bool Connection::pause_ring() {
  if (writes_ring_ && announce(Change::paused)) stop_writing_ring();
  return !writes_ring_;
}

// The reader's side

void Connection::read_ring(int place) {
  if (rings_.inbound) return;
  if (!has_rings()) context_.with_rings.push_back(this);
  rings_.inbound = context_.memory.map_ring(context_.inbox.rings(), place);
  inbound_ = shm::RingReader(rings_.inbound->ring);
  crates_.add_others(rings_.inbound->crates);
}

bool Connection::ask_to_pause() { return announce(Change::pause_wanted); }

// Both rings end together, since the crates of each may be in use on the other.

void Connection::leave_rings() {
  // The peer must know of a ring to leave it.
  if (rings_.has_left || (rings_.outbound && !rings_.is_announced && !turn_to_ring())) return;
  if (!announce(Change::left)) return;
  stop_writing_ring();
  largest_bulk_ = inbox_.max_bulk_bytes();
  rings_.has_left = true;
  if (rings_.peer_has_left) drop_rings();
}

void Connection::on_peer_left_rings() {
  rings_.peer_has_left = true;
  if (rings_.has_left) drop_rings();
}

void Connection::drop_rings() {
  if (rings_.inbound) context_.memory.leave_ring(*rings_.inbound);
  if (rings_.outbound) {
    context_.memory.leave_ring(*rings_.outbound);
    --context_.outbound_rings;
  }
  std::erase(context_.with_rings, this);
  start_without_rings();
}

}  // namespace tutti::transport
