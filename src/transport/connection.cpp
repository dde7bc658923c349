#include "transport/connection.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"

namespace tutti::transport {

Context::Context(const platform::Platform& outside, const Settings& choices, Pool& memory_pool)
    : platform(outside),
      settings(choices),
      pool(memory_pool),
      rank_memory(std::make_shared<shm::NodeMemory>(outside.bootstrap)) {
  if (platform.network != nullptr) set_network(*platform.network);
  if (platform.process_memory != nullptr) {
    platform::Presence& own = memory.presence(node_rank);
    own.card = platform.process_memory->own_card();
    own.has_card.store(true, std::memory_order_release);
  }
}

Context::Context(const Context& first, int index, const platform::Platform& outside,
                 Pool& memory_pool)
    : platform(outside),
      settings(first.settings),
      pool(memory_pool),
      rank_memory(first.rank_memory),
      endpoint(index) {}

Connection::Connection(Context& context, ProcessId process)
    : waiting_(context.platform.waiting),
      context_(context),
      process_(process),
      copier_(context.platform.clock, context.settings.bypass_cache) {
  const int own = context.node_rank;
  const int other = context.platform.bootstrap.node_rank_of(process);
  if (other == undefined) {
    if (context.network == nullptr) {
      fail(ErrorClass::other, "rank {} is on another host, and there is no network", process.rank);
    }
    largest_bulk_ = context.abilities.largest_bulk;
    smallest_in_place_ = context.abilities.smallest_in_place;
    return;
  }
  presence_ = &context.memory.presence(other);
  node_rank_ = other;
  inbox_ = shm::InboxWriter(context.memory.inbox(context.inboxes, other), own);
  start_without_rings();
  takes_large_crates_ = other != own;
  tiny_limit_ = std::min(Packet::inline_capacity, context.settings.eager_limit);
}

shm::TicketGate& Connection::map_gate() {
  gate_ = &context_.memory.gate(context_.endpoint, node_rank_, context_.node_rank);
  return *gate_;
}

bool Connection::is_folded(const SendBuffer& payload) const {
  return !is_real() && payload.bytes > Packet::inline_capacity && payload.contiguous() &&
         context_.network->is_folded(payload.address);
}

Count Connection::piece_bytes(const SendBuffer& message) const {
  if (!shares_memory()) {
    if (is_folded(message)) return largest_folded;
    return reads_in_place(message) ? context_.abilities.largest_in_place : largest_bulk_;
  }
  // Ranks that share cores gain nothing from a pipeline, as every core is busy anyway. But
  // between near cores, what fits in the crates stays in the cache.
  constexpr Count all_crates = shm::CrateStock::most_per_rank * shm::CrateStock::crate_bytes;
  const bool suits_crates = message.bytes <= all_crates && copier_.reader_is_near();
  if (context_.crowded && !suits_crates) return largest_bulk_;
  return std::min(context_.pipeline.piece_of(message.bytes, copier_.reader_is_far()),
                  largest_bulk_);
}

// Small pieces let the receiver copy while the sender does. That gains nothing if the receiver is
// busy sending too, as it usually is when the sender does not wait; but not if they take turns.
Count Connection::piece_for_crates(const SendBuffer& message, bool attended) const {
  constexpr Count crates_that_show_turns = 2 * shm::LargeCrates::most_held;
  constexpr Count whole = shm::LargeCrates::crate_bytes;
  const bool takes_turns = crates_sent_ != 0 && uncrossed_crates_ >= crates_that_show_turns;
  if (!context_.crowded && (attended || takes_turns)) {
    // Packing is slower than copying, and a large first piece would keep the receiver waiting.
    return std::min(context_.pipeline.piece_of(message.bytes, message.contiguous()), whole);
  }
  if (message.bytes <= whole) return whole;
  // Equal pieces use the same lines of each crate, and those are the ones in the cache.
  return round_up(divide_up(message.bytes, divide_up(message.bytes, whole)), cache_line);
}

// A ring's reader may keep up for ever, while a network refuses once its queue is full.
int Connection::pieces_per_turn() const {
  return shares_memory() ? 4 : std::numeric_limits<int>::max();
}

bool Connection::send_eager(const Envelope& envelope, const SendBuffer& data, std::uint8_t label) {
  const bool fits_inline = data.bytes <= Packet::inline_capacity;
  return send(fits_inline ? SendBuffer{} : data, [&](Packet& packet) {
    if (fits_inline) datatype::pack(data, packet.body.data());
    fill_eager(packet, envelope, data.bytes, label);
  });
}

bool Connection::send(const Packet& control) {
  return send({}, [&](Packet& packet) {
    packet.kind = control.kind;
    packet.label = control.label;
    packet.length = 0;
    packet.envelope = control.envelope;
    packet.body = control.body;
  });
}

Connection::Progress Connection::send_in_place(const Packet& packet, const SendBuffer& payload,
                                               RequestId send) {
  const Progress progress =
      context_.network->send_in_place(process_, packet, payload.address, send);
  if (progress != Progress::refused) balance_ += weight_of(packet);
  if (progress == Progress::pending) ++balance_;  // For its event.
  return progress;
}

void Connection::read_medium(std::byte* to, Count bytes, bool in_burst) const {
  if (!in_burst) return shm::copy_by_vectors(to, payload(), bytes);
  // A reply will be written to this crate, so its lines make the trip only once.
  if (inbound_.is_crated()) shm::prefetch_for_writing(payload(), bytes);
  std::memcpy(to, payload(), static_cast<std::size_t>(bytes));
}

Connection::Load Connection::load(const SendBuffer& bulk) {
  if (!shares_memory()) {
    if (is_folded(bulk)) return {context_.network->claim_folded(process_)};
    const platform::Outlet outlet = context_.network->claim(process_, bulk.bytes);
    if (outlet.packet != nullptr && bulk.bytes > 0) datatype::pack(bulk, outlet.bulk);
    return {outlet.packet};
  }
  if (!writes_ring_) return load_without_ring(bulk);
  if (bulk.bytes > 0 && crates_.can_carry(bulk.bytes) && copier_.may_divert(bulk.bytes)) {
    Packet* packet = outbound_.claim(0).packet;
    if (packet == nullptr) return {};
    const shm::Crate crate = crates_.take();
    write_cached(bulk, crates_.at(crate));
    return {packet, crate};
  }
  const bool is_rewound = bulk.bytes > 0 && outbound_.try_rewind();
  const platform::Outlet outlet = outbound_.claim(bulk.bytes);
  if (outlet.packet != nullptr && bulk.bytes > 0) {
    write_shared(copier_, context_.pool, bulk, outlet.bulk);
  }
  return {outlet.packet, is_rewound ? shm::RingMemory::rewound : shm::Crate::none};
}

}  // namespace tutti::transport
