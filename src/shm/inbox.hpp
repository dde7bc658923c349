#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "platform/packet.hpp"
#include "shm/arena.hpp"

namespace tutti::shm {

/// How far an inbox's slots and arena are used. Both numbers wrap.
struct alignas(8) InboxPosition {
  std::uint32_t slots;
  std::uint32_t bulk;
};

/// The rings that may lead to one endpoint. A sender takes a place, and keeps it until both ranks
/// have left the ring.
struct RingStore {
  static constexpr int capacity = 32;

  /// The place, or `undefined` if all are taken.
  int take() {
    std::uint32_t seen = taken.load(std::memory_order_relaxed);
    for (int place = 0; (place = std::countr_one(seen)) < capacity;) {
      if (taken.compare_exchange_weak(seen, seen | 1U << place, std::memory_order_acquire)) {
        return place;
      }
    }
    is_wanted.store(true, std::memory_order_relaxed);
    return undefined;
  }
  void give_back(int place) { taken.fetch_and(~(1U << place), std::memory_order_release); }

  std::atomic<std::uint32_t> taken;
  std::atomic<bool> is_wanted;          ///< An endpoint has had to do without a ring.
  std::array<Count, capacity> offsets;  ///< Of each place's block, once it has one.
};

struct InboxHeader {
  alignas(2 * cache_line) std::atomic<InboxPosition> claimed;
  std::atomic<InboxPosition> freed;
  std::atomic<bool> has_waiters;
  alignas(2 * cache_line) RingStore rings;
};

/// The queue into which every rank of the node writes to one endpoint, unless it has a ring.
///
/// A writer claims a slot and its part of the arena with one compare-and-swap. The stamp, which it
/// writes last, holds its node rank and a bit that changes with each lap.
struct InboxMemory {
  static constexpr unsigned lap_bit = 1U << 15;
  static constexpr int most_writers = lap_bit;

  InboxHeader* header = nullptr;
  std::atomic<std::uint64_t>* waiters = nullptr;  ///< A bit for each rank that found no room.
  platform::Packet* slots = nullptr;
  std::uint32_t slot_count = 0;  ///< A power of two.
  Arena arena;

  platform::Packet& slot(std::uint32_t position) const {
    return slots[position & (slot_count - 1)];
  }
  unsigned lap_of(std::uint32_t position) const {
    return (position & slot_count) == 0 ? lap_bit : 0;
  }
  /// Each writer takes a page fault at its first touch of a page, so small payloads keep to a few.
  Position place(InboxPosition position, Count bulk_bytes) const {
    if (bulk_bytes == 0) return position.bulk;
    return arena.place_within(std::max(64 * bulk_bytes, 64 * kibibyte), position.bulk, bulk_bytes);
  }
  InboxPosition after(InboxPosition position, Count bulk_bytes) const {
    const Position end = Arena::end_of(place(position, bulk_bytes), bulk_bytes);
    return {position.slots + 1, static_cast<std::uint32_t>(end)};
  }
};

class InboxWriter {
 public:
  InboxWriter() = default;
  InboxWriter(const InboxMemory& memory, int node_rank) : memory_(memory), node_rank_(node_rank) {}

  Count max_bulk_bytes() const { return memory_.arena.max_payload(); }
  RingStore& rings() const { return memory_.header->rings; }
  /// Of the last slot that was claimed.
  std::uint32_t position() const { return position_; }

  /// Room for a packet and its bulk. `publish` must follow at once if there is, as later packets
  /// wait for this one. If there is none, the reader will name this rank when it has made some.
  platform::Outlet claim(Count bulk_bytes) {
    const platform::Outlet outlet = try_claim(bulk_bytes);
    std::atomic<std::uint64_t>& waiters = memory_.waiters[node_rank_ / 64];
    const std::uint64_t bit = std::uint64_t{1} << node_rank_ % 64;
    if (outlet.packet != nullptr || (waiters.load() & bit) != 0) return outlet;
    waiters.fetch_or(bit);
    memory_.header->has_waiters.store(true);
    return try_claim(bulk_bytes);
  }

  void publish() {
    const auto stamp = static_cast<std::uint16_t>(memory_.lap_of(position_) | node_rank_);
    std::atomic_ref(memory_.slot(position_).stamp).store(stamp, std::memory_order_release);
  }

 private:
  platform::Outlet try_claim(Count bulk_bytes) {
    InboxPosition start = memory_.header->claimed.load(std::memory_order_relaxed);
    InboxPosition end{};
    do {
      end = memory_.after(start, bulk_bytes);
      const InboxPosition freed = memory_.header->freed.load();
      // Signed, since the reader may have passed a `start` that is out of date.
      if (static_cast<std::int32_t>(end.slots - freed.slots) > Count{memory_.slot_count} ||
          static_cast<std::int32_t>(end.bulk - freed.bulk) > memory_.arena.capacity()) {
        return {};
      }
    } while (!memory_.header->claimed.compare_exchange_weak(start, end, std::memory_order_relaxed));
    position_ = start.slots;
    return {&memory_.slot(position_), memory_.arena.at(memory_.place(start, bulk_bytes))};
  }

  InboxMemory memory_;
  int node_rank_ = 0;
  std::uint32_t position_ = 0;
};

class InboxReader {
 public:
  InboxReader(const InboxMemory& memory, int ranks)
      : head_(memory.slots), memory_(memory), ranks_(ranks) {}

  std::uint32_t slot_count() const { return memory_.slot_count; }
  RingStore& rings() const { return memory_.header->rings; }

  /// The oldest packet, or null.
  const platform::Packet* peek() const {
    const std::uint16_t stamp = std::atomic_ref(head_->stamp).load(std::memory_order_acquire);
    return ((stamp ^ stale_lap_) & InboxMemory::lap_bit) != 0 ? head_ : nullptr;
  }
  /// False also while the oldest packet is being written, and `peek` hides those behind it.
  bool is_empty() const { return memory_.header->claimed.load().slots == next_.slots; }

  // These are about the packet that `peek` returned.

  int writer() const { return static_cast<int>(head_->stamp & ~InboxMemory::lap_bit); }
  const std::byte* payload() const {
    if (head_->is_inline()) return head_->body.data();
    return memory_.arena.at(memory_.place(next_, head_->length));
  }
  void consume() {
    next_ = memory_.after(next_, head_->bulk_bytes());
    head_ = &memory_.slot(next_.slots);
    stale_lap_ = static_cast<std::uint16_t>(memory_.lap_of(next_.slots) ^ InboxMemory::lap_bit);
  }

  /// Gives writers the room of what has been consumed. `make_room` must follow.
  void free() { memory_.header->freed.store(next_, std::memory_order_release); }
  /// The same, and visits the ranks that wait for room.
  template <class Visit>
  void make_room(Visit visit) {
    memory_.header->freed.store(next_);
    if (!memory_.header->has_waiters.load()) return;
    memory_.header->has_waiters.store(false);
    for (int first = 0; first < ranks_; first += 64) {
      std::uint64_t bits = memory_.waiters[first / 64].exchange(0);
      for (; bits != 0; bits &= bits - 1) visit(first + std::countr_zero(bits));
    }
  }

 private:
  platform::Packet* head_;
  std::uint16_t stale_lap_ = 0;
  InboxPosition next_{};
  InboxMemory memory_;
  int ranks_;
};

}  // namespace tutti::shm
