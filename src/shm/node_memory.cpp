#include "shm/node_memory.hpp"

#include <algorithm>

namespace tutti::shm {
namespace {

constexpr Count page = 4 * kibibyte;
constexpr Count board_bytes = round_up(sizeof(BoardLanes), page);

/// Every rank maps all boards, and batch systems limit address space, so large nodes get fewer.
constexpr Count boards_per_node = 128;
constexpr Count fewest_boards = 6;
constexpr Count most_boards = 32;

/// The arenas of all rings to one rank share this. So up to 256 ranks, where they reach their
/// smallest, a node's memory grows with its ranks and not with their square.
constexpr Count arenas_per_rank = 4 * mebibyte;
constexpr Count smallest_arena = 16 * kibibyte;
constexpr Count largest_arena = 512 * kibibyte;

Count power_of_two_below(Count value) {
  return static_cast<Count>(std::bit_floor(static_cast<std::uint64_t>(value)));
}

}  // namespace

NodeMemory::Sizes::Sizes(int ranks)
    : header(round_up(Count{sizeof(Header)} + divide_up(ranks, 64) * 8, alignof(Header))),
      boards(std::clamp(boards_per_node / ranks, fewest_boards, most_boards)),
      slot_count(ranks <= 16 ? 256 : 64),
      arena(std::clamp(power_of_two_below(arenas_per_rank / ranks), smallest_arena, largest_arena)),
      crates(divide_up(CrateStock::most_per_rank * arena, largest_arena)),
      ring(Count{sizeof(RingProgress)} + slot_count * cache_line + arena +
           crates * CrateStock::crate_bytes),
      all_headers(round_up(ranks * header, page)),
      segment(round_up(boards * board_bytes + ranks * ring, page) + window_area_bytes) {}

std::size_t NodeMemory::bytes_for(int ranks) {
  const Sizes sizes(ranks);
  return static_cast<std::size_t>(sizes.all_headers + ranks * sizes.segment);
}

NodeMemory::NodeMemory(std::byte* start, int ranks) : start_(start), ranks_(ranks), sizes_(ranks) {}

RingMemory NodeMemory::ring(int from, int to) const {
  auto* progress = reinterpret_cast<RingProgress*>(segment(to) + sizes_.boards * board_bytes +
                                                   from * sizes_.ring);
  auto* slots = reinterpret_cast<platform::Packet*>(progress + 1);
  return {slots, static_cast<Position>(sizes_.slot_count), progress,
          Arena(reinterpret_cast<std::byte*>(slots + sizes_.slot_count), sizes_.arena)};
}

CrateStock NodeMemory::crates(int own, int other) const {
  if (own == other) return {};
  const auto behind_arena = [this](int from, int to) {
    return ring(from, to).arena.at(0) + sizes_.arena;
  };
  return {behind_arena(own, other), behind_arena(other, own), static_cast<int>(sizes_.crates),
          own < other};
}

BoardLanes& NodeMemory::board(int rank, int index) const {
  TUTTI_ASSERT(index >= 0 && index < boards_per_rank());
  return *reinterpret_cast<BoardLanes*>(segment(rank) + index * board_bytes);
}

void NodeMemory::announce(int from, int to) const {
  announcers(to)[from / 64].fetch_or(std::uint64_t{1} << from % 64, std::memory_order_relaxed);
  header(to).announcements.fetch_add(1, std::memory_order_release);
}

}  // namespace tutti::shm
