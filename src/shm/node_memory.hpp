#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "platform/bootstrap.hpp"
#include "platform/presence.hpp"
#include "shm/board_memory.hpp"
#include "shm/inbox.hpp"
#include "shm/ring.hpp"
#include "shm/tickets.hpp"

namespace tutti::shm {

/// Numbers that one rank lends out, for any rank of the node to count on.
struct alignas(2 * cache_line) Counters {
  static constexpr int capacity = 63;

  std::uint64_t lent;  ///< A bit for each. Only the owner uses it.
  std::array<std::atomic<Count>, capacity> values;
};

/// A mapped ring, at one place of its reader's store.
struct RingBlock {
  RingMemory ring;
  std::byte* crates = nullptr;  ///< Those that its writer starts with.
  RingStore* store = nullptr;
  int place = 0;
};

/// One rank's view of its node's shared memory. Any thread may call.
///
/// The front has each rank's control block, and the inboxes of endpoint 0. All else is a block that
/// the first rank to need it allocates, and that only the ranks which use it map. Zeros are a valid
/// state for every part, so nothing is set up, and no rank waits for another.
///
/// Once it is made, a block that cannot be had ends the job, unless the function says otherwise.
class NodeMemory {
 public:
  static constexpr int most_endpoints = 16;
  static constexpr Count window_area_bytes = 512 * kibibyte;

  explicit NodeMemory(platform::Bootstrap& bootstrap);

  platform::Presence& presence(int rank) const { return presences_[rank]; }
  Counters& counters(int rank) const { return directories_[rank].counters; }
  int boards_per_rank() const { return static_cast<int>(sizes_.boards); }
  BoardClaims& board_claims(int rank) const { return directories_[rank].board_claims; }

  // Mapping takes a lock, so callers keep what these return.

  BoardMemory& board(int rank, int index, Lane lane) const;
  std::byte* board_arena(int rank, int index, Lane lane) const;
  /// Whole pages for the rank's windows, which rma/ lays out.
  std::byte* window_area(int rank) const {
    return block(directories_[rank].window_area, window_area_bytes);
  }

  /// The offset of a new block of zeros. It is never 0, and the block is never given back.
  Count allocate(Count bytes) const;
  /// Page-aligned. It stays mapped, and asking again gives the same address.
  std::byte* map(Count offset, Count bytes) const;

  /// Where the inboxes of all ranks' endpoints with this index start.
  std::byte* inboxes(int endpoint) const;
  InboxMemory inbox(std::byte* inboxes, int rank) const;
  TicketGate& gate(int endpoint, int from, int to) const;

  /// The block of LargeCrates, or null if there is none just now. Throws if it cannot be mapped,
  /// unless it is required.
  std::byte* large_crates(Count bytes, bool is_required) const;

  /// Whether a store has a place for every rank.
  bool has_ring_for_each() const { return ranks_ <= RingStore::capacity; }
  int crates_per_ring() const { return static_cast<int>(sizes_.crates); }
  /// For a writer. Nothing if the store is full, or memory or address space is short.
  std::optional<RingBlock> take_ring(RingStore& store) const;
  /// For the reader, once the writer has named the place.
  RingBlock map_ring(RingStore& store, int place) const;
  /// When both have left it, the ring's pages go back to the system, and its place to the store.
  void leave_ring(const RingBlock& block) const;

 private:
  /// The offset of a block, or 0 until it has been allocated.
  using Entry = std::atomic<Count>;

  struct alignas(2 * cache_line) Root {
    std::atomic<Count> allocated;  ///< Behind the front.
    std::array<Entry, most_endpoints> inboxes;
    Entry large_crates;  ///< Negative while it is being allocated, or if there is no room.
  };

  struct BoardEntries {
    Entry memory;
    Entry arena;
  };

  struct Directory {
    Counters counters;
    std::array<Entry, most_endpoints> gates;
    Entry window_area;
    BoardClaims board_claims;
    std::array<std::array<BoardEntries, lane_count>, BoardClaims::capacity> boards;
  };

  struct Sizes {
    Sizes(int ranks, const platform::Segment& segment);
    Count boards, ring_arena, crates, ring, waiters, inbox_slots, inbox_arena, inbox, front;
  };

  /// In granules.
  struct alignas(8) Spare {
    std::uint32_t offset = 0;
    std::uint32_t size = 0;
  };

  Count allocate_below(Count end, Count bytes) const;
  BoardEntries& board_entries(int rank, int index, Lane lane) const;
  std::byte* block(Entry& entry, Count bytes) const;
  RingBlock ring_at(std::byte* start, RingStore& store, int place) const;
  [[noreturn]] void give_up(const std::exception& error) const;

  platform::Bootstrap& bootstrap_;
  platform::Segment& segment_;
  int ranks_;
  Sizes sizes_;
  Root* root_;
  platform::Presence* presences_;
  Directory* directories_;
  /// A block that this rank allocated for an entry which another filled first.
  mutable std::atomic<Spare> spare_{Spare{0, 0}};
};

}  // namespace tutti::shm
