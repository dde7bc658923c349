#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "platform/presence.hpp"
#include "shm/board.hpp"
#include "shm/ring.hpp"

namespace tutti::shm {

/// Numbers that one rank lends out, for any rank of the node to count on.
struct alignas(2 * cache_line) Counters {
  static constexpr int capacity = 63;

  std::uint64_t lent;  ///< A bit for each. Only the owner uses it.
  std::array<std::atomic<Count>, capacity> values;
};

/// A communicator's blocking collectives take turns on one Board, and its nonblocking ones on
/// another.
struct BoardLanes {
  BoardMemory blocking;
  BoardMemory nonblocking;
};

/// The layout of a node's shared memory, which depends on the number of its ranks alone. Zeros are
/// a valid state for every part, so nothing is set up, and only what is used is ever backed.
class NodeMemory {
 public:
  static constexpr Count window_area_bytes = 192 * kibibyte;

  static std::size_t bytes_for(int ranks);
  NodeMemory(std::byte* start, int ranks);

  platform::Presence& presence(int rank) const { return header(rank).presence; }
  Counters& counters(int rank) const { return header(rank).counters; }
  RingMemory ring(int from, int to) const;
  /// The crates that rank `own` starts with, for its packets to rank `other`.
  CrateStock crates(int own, int other) const;
  int boards_per_rank() const { return static_cast<int>(sizes_.boards); }
  BoardLanes& board(int rank, int index) const;
  /// Whole pages for the rank's windows, which rma/ lays out. Only their users touch them.
  std::byte* window_area(int rank) const { return segment(rank + 1) - window_area_bytes; }

  /// Asks rank `to` to start polling its ring from rank `from`.
  void announce(int from, int to) const;

  /// Counts the announcements to `rank`.
  const std::atomic<std::uint32_t>& announcements(int rank) const {
    return header(rank).announcements;
  }

  template <class Visitor>
  void for_each_announcer(int rank, Visitor visit) const {
    for (int first = 0; first < ranks_; first += 64) {
      std::uint64_t bits = announcers(rank)[first / 64].load(std::memory_order_relaxed);
      for (; bits != 0; bits &= bits - 1) visit(first + std::countr_zero(bits));
    }
  }

 private:
  /// Followed by a bit for each rank of the node.
  struct Header {
    platform::Presence presence;
    Counters counters;
    std::atomic<std::uint32_t> announcements;
  };

  struct Sizes {
    explicit Sizes(int ranks);
    Count header, boards, slot_count, arena, crates, ring, all_headers, segment;
  };

  Header& header(int rank) const {
    return *reinterpret_cast<Header*>(start_ + rank * sizes_.header);
  }
  std::atomic<std::uint64_t>* announcers(int rank) const {
    return reinterpret_cast<std::atomic<std::uint64_t>*>(&header(rank) + 1);
  }
  /// A rank's boards, the rings to it, and its window area.
  std::byte* segment(int rank) const { return start_ + sizes_.all_headers + rank * sizes_.segment; }

  std::byte* start_;
  int ranks_;
  Sizes sizes_;
};

}  // namespace tutti::shm
