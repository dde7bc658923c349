#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "platform/packet.hpp"
#include "shm/arena.hpp"
#include "shm/crates.hpp"

namespace tutti::shm {

/// How far a ring's reader has come. The writer looks only when it seems to be out of room.
struct alignas(2 * cache_line) RingProgress {
  std::atomic<Position> slots;
  std::atomic<Position> bulk;
  std::atomic<bool> is_left;  ///< By one of the two ranks, for good.
};

/// One direction between two ranks: a slot for each packet, and an arena for larger payloads.
///
/// A slot's stamp is written last and tells this lap's packet from the previous lap's, so a small
/// message costs the reader one cache miss. Payloads never touch the slots and cannot fake a stamp.
/// The stamp's upper bits name the crate, if the payload is in one and not in the arena.
struct RingMemory {
  static constexpr int position_bits = 11;
  static constexpr unsigned position_mask = (1U << position_bits) - 1;
  /// In place of a crate: the payload is at the start of the arena, whose rest is skipped.
  static constexpr Crate rewound{(1 << (16 - position_bits)) - 1};
  static_assert(2 * CrateStock::most_per_rank < static_cast<int>(rewound));
  static bool is_crate(Crate crate) { return crate != Crate::none && crate != rewound; }

  platform::Packet* slots = nullptr;
  Position slot_count = 0;  ///< A power of two, below 2^position_bits.
  RingProgress* progress = nullptr;
  Arena arena;

  platform::Packet& slot(Position position) const { return slots[position & (slot_count - 1)]; }
  static std::uint16_t stamp_for(Position position, Crate crate) {
    return static_cast<std::uint16_t>(((position + 1) & position_mask) |
                                      static_cast<unsigned>(crate) << position_bits);
  }
  static bool is_stamp_of(Position position, std::uint16_t stamp) {
    return ((position + 1 - stamp) & position_mask) == 0;
  }
};

class RingWriter {
 public:
  RingWriter() = default;
  explicit RingWriter(const RingMemory& memory)
      : memory_(memory), slot_(memory.slots), limit_(memory.slot_count) {}

  Position position() const { return next_; }
  Count max_bulk_bytes() const { return memory_.arena.max_payload(); }

  /// The next slot, if it is known to be free. Never true of a writer that has no ring.
  bool has_free_slot() const { return next_ != limit_; }
  /// No slot is known to be free until the next `claim`.
  void stop() { limit_ = next_; }
  platform::Packet& slot() const { return *slot_; }
  /// Whether the last packet between the two ranks was this one's.
  bool is_in_burst() const { return in_burst_; }
  /// Follows a packet from the reader: a reply is likely, with a payload like the last.
  void expect_reply() {
    in_burst_ = false;
    prefetch_for_writing(slot_);
    if (last_bulk_bytes_ > 0) memory_.arena.warm(bulk_end_, std::exchange(last_bulk_bytes_, 0));
  }

  /// Goes back to the start of an arena that is empty and seldom used, which would otherwise take
  /// ever more pages. After true, the next `claim` succeeds, and its packet is to be `rewound`.
  bool try_rewind() {
    constexpr Position seldom = 8;
    constexpr Position least_offset = 32 * kibibyte;
    if (next_ - std::exchange(last_bulk_slot_, next_) < seldom ||
        memory_.arena.offset_of(bulk_end_) < least_offset || !has_free_slot() ||
        memory_.progress->bulk.load(std::memory_order_acquire) != bulk_end_) {
      return false;
    }
    bulk_freed_ = bulk_end_ = memory_.arena.next_lap(bulk_end_);
    return true;
  }

  /// Room for a packet and its bulk. `publish` must follow if there is.
  platform::Outlet claim(Count bulk_bytes) {
    if (!has_free_slot()) {
      limit_ = memory_.progress->slots.load(std::memory_order_acquire) + memory_.slot_count;
      if (!has_free_slot()) return {};
    }
    if (bulk_bytes == 0) return {&slot(), nullptr};
    const Position start = memory_.arena.place(bulk_end_, bulk_bytes);
    const Position end = Arena::end_of(start, bulk_bytes);
    if (!memory_.arena.fits(end, bulk_freed_)) {
      bulk_freed_ = memory_.progress->bulk.load(std::memory_order_acquire);
      if (!memory_.arena.fits(end, bulk_freed_)) return {};
    }
    bulk_end_ = end;
    memory_.arena.warm(end, bulk_bytes);
    last_bulk_bytes_ = bulk_bytes;
    return {&slot(), memory_.arena.at(start)};
  }

  void publish(Crate crate) {
    std::atomic_ref(slot().stamp)
        .store(RingMemory::stamp_for(next_, crate), std::memory_order_release);
    slot_ = &memory_.slot(++next_);
    // In a burst, the stores would otherwise wait for their lines one after another.
    if (std::exchange(in_burst_, true)) prefetch_for_writing(&memory_.slot(next_ + burst_lead));
  }

 private:
  static constexpr Position burst_lead = 4;

  RingMemory memory_;
  platform::Packet* slot_ = nullptr;
  Position next_ = 0;
  Position limit_ = 0;
  Position bulk_end_ = 0;
  Position bulk_freed_ = 0;
  Position last_bulk_slot_ = 0;
  Count last_bulk_bytes_ = 0;
  bool in_burst_ = false;
};

class RingReader {
 public:
  RingReader() = default;
  explicit RingReader(const RingMemory& memory) : memory_(memory), head_(memory.slots) {}

  Position position() const { return next_; }

  bool has_ring() const { return memory_.slots != nullptr; }

  /// The oldest packet, or null. Always null for a reader that has no ring.
  const platform::Packet* peek() const {
    const std::uint16_t stamp = std::atomic_ref(head_->stamp).load(std::memory_order_acquire);
    if (head_ == nullptr) __builtin_unreachable();
    return RingMemory::is_stamp_of(next_, stamp) ? head_ : nullptr;
  }

  /// Starts to fetch the packets behind the oldest, and the start of their crates. Each would
  /// otherwise cost two cache misses, one after the other.
  void fetch_ahead(const CrateStock& crates) const {
    constexpr Count fetched_bytes = kibibyte;
    for (Position ahead = 1; ahead < fetched_packets; ++ahead) {
      __builtin_prefetch(&memory_.slot(next_ + ahead));
    }
    for (Position position = next_; position < next_ + fetched_packets; ++position) {
      platform::Packet& packet = memory_.slot(position);
      const std::uint16_t stamp = std::atomic_ref(packet.stamp).load(std::memory_order_acquire);
      const auto crate = static_cast<Crate>(stamp >> RingMemory::position_bits);
      if (!RingMemory::is_stamp_of(position, stamp) || !RingMemory::is_crate(crate)) return;
      prefetch_for_reading(crates.at(crate), std::min<Count>(packet.length, fetched_bytes));
    }
  }
  static constexpr Position fetched_packets = 6;

  /// The payload of the packet that `peek` returned.
  const std::byte* payload(const CrateStock& crates) const {
    if (head_->is_inline()) return head_->body.data();
    return is_crated() ? crates.at(crate()) : memory_.arena.at(place_in_arena(head_->length));
  }

  bool is_crated() const { return RingMemory::is_crate(crate()); }

  /// Frees the oldest packet. True if the writer was told, which happens in batches for packets
  /// with nothing in the arena; a full ring always holds enough for one.
  bool consume(CrateStock& crates) { return consume(crates, head_->bulk_bytes()); }
  /// The same, for a caller that knows the packet's `bulk_bytes`.
  [[gnu::always_inline]] bool consume(CrateStock& crates, Count bulk_bytes) {
    if (bulk_bytes > 0 && is_crated()) crates.keep(crate(), std::exchange(bulk_bytes, 0));
    if (bulk_bytes > 0) bulk_end_ = Arena::end_of(place_in_arena(bulk_bytes), bulk_bytes);
    head_ = &memory_.slot(++next_);
    if (bulk_bytes > 0) {
      memory_.progress->bulk.store(bulk_end_, std::memory_order_release);
    } else if (next_ % slots_per_report != 0) {
      return false;
    }
    memory_.progress->slots.store(next_, std::memory_order_release);
    return true;
  }

  static constexpr Position slots_per_report = 16;

 private:
  static constexpr platform::Packet no_packet{};

  Crate crate() const { return static_cast<Crate>(head_->stamp >> RingMemory::position_bits); }
  Position place_in_arena(Count bytes) const {
    return crate() == RingMemory::rewound ? memory_.arena.next_lap(bulk_end_)
                                          : memory_.arena.place(bulk_end_, bytes);
  }

  RingMemory memory_;
  platform::Packet* head_ = const_cast<platform::Packet*>(&no_packet);
  Position next_ = 0;
  Position bulk_end_ = 0;
};

}  // namespace tutti::shm
