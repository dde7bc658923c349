#include "shm/node_memory.hpp"

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "platform/waiting.hpp"

namespace tutti::shm {
namespace {

constexpr Count granule = platform::Segment::granule;

/// A rank may map all of them in four pieces each, and Linux allows a process 65,530 mappings.
constexpr Count boards_per_node = 8192;
constexpr Count fewest_boards = 4;
/// A limit on address space is meant for the program. Boards get one such part, and large crates
/// one.
constexpr Count parts_of_address_space = 16;

/// Where every pair has rings, the arenas of those to one rank share this.
constexpr Count arenas_per_rank = 4 * mebibyte;
constexpr Count largest_arena = 512 * kibibyte;
constexpr Count ring_slots = 256;
/// Rings start this far apart within their blocks. A halo moves all of them in step, and their
/// slots would otherwise compete for one set of the cache.
constexpr Count ring_stagger = 6 * cache_line;

/// A rank may write to all inboxes, so their arenas share this, which bounds its page tables.
constexpr Count inbox_arenas_per_node = 32 * mebibyte;
constexpr Count smallest_inbox_arena = 64 * kibibyte;
constexpr Count fewest_inbox_slots = 256;

Count power_of_two_below(Count value) {
  return static_cast<Count>(std::bit_floor(static_cast<std::uint64_t>(value)));
}

/// For each rank. A communicator can do without a board, but not without the rest of one that it
/// has. So they keep to their part of each limit even if all are used in full, but for the world's.
Count count_boards(int ranks, const platform::Segment& segment) {
  constexpr Count bytes =
      lane_count * (round_up(sizeof(BoardMemory), granule) + BoardMemory::long_arena_bytes);
  const Count room = std::min(segment.size() / 2, segment.address_space() / parts_of_address_space);
  return std::min(std::max<Count>(room / bytes / ranks, 1),
                  std::clamp<Count>(boards_per_node / ranks, fewest_boards, BoardClaims::capacity));
}

}  // namespace

NodeMemory::Sizes::Sizes(int ranks, const platform::Segment& segment)
    : boards(count_boards(ranks, segment)),
      ring_arena(ranks > RingStore::capacity
                     ? largest_arena
                     : std::min(power_of_two_below(arenas_per_rank / ranks), largest_arena)),
      crates(CrateStock::most_per_rank * ring_arena / largest_arena),
      ring(round_up(RingStore::capacity * ring_stagger + Count{sizeof(RingProgress)} +
                        ring_slots * cache_line + ring_arena + crates * CrateStock::crate_bytes,
                    granule)),
      waiters(round_up(divide_up(ranks, 64) * 8, 2 * cache_line)),
      inbox_slots(std::max<Count>(std::bit_ceil(static_cast<unsigned>(ranks)), fewest_inbox_slots)),
      inbox_arena(ranks > RingStore::capacity
                      ? std::clamp(power_of_two_below(inbox_arenas_per_node / ranks),
                                   smallest_inbox_arena, largest_arena)
                      : smallest_inbox_arena),
      inbox(Count{sizeof(InboxHeader)} + waiters + inbox_slots * cache_line + inbox_arena),
      front(round_up(Count{sizeof(Root)} +
                         ranks * (Count{sizeof(platform::Presence) + sizeof(Directory)} + inbox),
                     granule)) {
  if (ranks > InboxMemory::most_writers) {
    fail(ErrorClass::other, "{} ranks are on one host, but at most {} can be", ranks,
         InboxMemory::most_writers);
  }
}

NodeMemory::NodeMemory(platform::Bootstrap& bootstrap)
    : bootstrap_(bootstrap),
      segment_(bootstrap.node_segment()),
      ranks_(bootstrap.job().node_size),
      sizes_(ranks_, segment_),
      root_(reinterpret_cast<Root*>(segment_.map(0, sizes_.front))),
      presences_(reinterpret_cast<platform::Presence*>(root_ + 1)),
      directories_(reinterpret_cast<Directory*>(presences_ + ranks_)) {}

// Blocks

// The rank may be handling a packet, or others may wait for it, so no call can return the error.
void NodeMemory::give_up(const std::exception& error) const {
  bootstrap_.abort(1, fmt::format("rank {}: {}", bootstrap_.job().self.rank, error.what()));
  __builtin_unreachable();  // GCC ignores [[noreturn]] on a virtual function.
}

/// 0 if the block would reach past `end`.
Count NodeMemory::allocate_below(Count end, Count bytes) const {
  bytes = round_up(bytes, granule);
  Count before = root_->allocated.load();
  do {
    if (sizes_.front + before + bytes > end) return 0;
  } while (!root_->allocated.compare_exchange_weak(before, before + bytes));
  return sizes_.front + before;
}

Count NodeMemory::allocate(Count bytes) const {
  const Count offset = allocate_below(segment_.size(), bytes);
  try {
    if (offset == 0) segment_.refuse(sizes_.front + root_->allocated.load() + bytes);
  } catch (const Error& error) {
    give_up(error);
  }
  return offset;
}

std::byte* NodeMemory::map(Count offset, Count bytes) const {
  try {
    return segment_.map(offset, bytes);
  } catch (const Error& error) {
    give_up(error);
  }
}

std::byte* NodeMemory::block(Entry& entry, Count bytes) const {
  Count offset = entry.load();
  if (offset == 0) {
    const auto size = static_cast<std::uint32_t>(divide_up(bytes, granule));
    Spare spare = spare_.load();
    const bool reuses = spare.size == size && spare_.compare_exchange_strong(spare, {0, 0});
    const Count fresh = reuses ? spare.offset * granule : allocate(bytes);
    if (entry.compare_exchange_strong(offset, fresh)) {
      offset = fresh;
    } else {
      spare_.store({static_cast<std::uint32_t>(fresh / granule), size});
    }
  }
  return map(offset, bytes);
}

NodeMemory::BoardEntries& NodeMemory::board_entries(int rank, int index, Lane lane) const {
  TUTTI_ASSERT(index >= 0 && index < BoardClaims::capacity);
  return directories_[rank].boards[static_cast<std::size_t>(index)][static_cast<std::size_t>(lane)];
}

BoardMemory& NodeMemory::board(int rank, int index, Lane lane) const {
  return *reinterpret_cast<BoardMemory*>(
      block(board_entries(rank, index, lane).memory, sizeof(BoardMemory)));
}

std::byte* NodeMemory::board_arena(int rank, int index, Lane lane) const {
  return block(board_entries(rank, index, lane).arena, BoardMemory::long_arena_bytes);
}

// A job runs without them, so they leave room for rings.
std::byte* NodeMemory::large_crates(Count bytes, bool is_required) const {
  constexpr Count being_allocated = -1;
  constexpr Count no_room = -2;
  if (!is_required && bytes > segment_.address_space() / parts_of_address_space) return nullptr;
  Count offset = 0;
  if (root_->large_crates.compare_exchange_strong(offset, being_allocated)) {
    if (bytes <= segment_.size() / 4) offset = allocate_below(segment_.size() / 2, bytes);
    root_->large_crates.store(offset > 0 ? offset : no_room);
  }
  // The other rank is a few instructions from the answer.
  while ((offset = root_->large_crates.load()) == being_allocated) platform::relax();
  if (offset == no_room) return nullptr;
  return is_required ? map(offset, bytes) : segment_.map(offset, bytes);
}

// Inboxes

std::byte* NodeMemory::inboxes(int endpoint) const {
  TUTTI_ASSERT(endpoint >= 0 && endpoint < most_endpoints);
  if (endpoint == 0) return reinterpret_cast<std::byte*>(directories_ + ranks_);
  return block(root_->inboxes[static_cast<std::size_t>(endpoint)], ranks_ * sizes_.inbox);
}

InboxMemory NodeMemory::inbox(std::byte* inboxes, int rank) const {
  std::byte* start = inboxes + rank * sizes_.inbox;
  std::byte* waiters = start + sizeof(InboxHeader);
  std::byte* slots = waiters + sizes_.waiters;
  return {
      reinterpret_cast<InboxHeader*>(start), reinterpret_cast<std::atomic<std::uint64_t>*>(waiters),
      reinterpret_cast<platform::Packet*>(slots), static_cast<std::uint32_t>(sizes_.inbox_slots),
      Arena(slots + sizes_.inbox_slots * cache_line, sizes_.inbox_arena)};
}

TicketGate& NodeMemory::gate(int endpoint, int from, int to) const {
  Entry& entry = directories_[to].gates[static_cast<std::size_t>(endpoint)];
  return reinterpret_cast<TicketGate*>(block(entry, ranks_ * Count{sizeof(TicketGate)}))[from];
}

// Rings

RingBlock NodeMemory::ring_at(std::byte* start, RingStore& store, int place) const {
  auto* progress = reinterpret_cast<RingProgress*>(start + place * ring_stagger);
  auto* slots = reinterpret_cast<platform::Packet*>(progress + 1);
  auto* arena = reinterpret_cast<std::byte*>(slots + ring_slots);
  return {{slots, ring_slots, progress, Arena(arena, sizes_.ring_arena)},
          arena + sizes_.ring_arena,
          &store,
          place};
}

std::optional<RingBlock> NodeMemory::take_ring(RingStore& store) const {
  const int place = store.take();
  if (place == undefined) return std::nullopt;
  Count& offset = store.offsets[static_cast<std::size_t>(place)];
  // A job runs without rings, so they leave room for what it cannot do without.
  if (offset == 0) offset = allocate_below(segment_.size() / 2, sizes_.ring);
  try {
    if (offset != 0) return ring_at(segment_.map(offset, sizes_.ring), store, place);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  store.give_back(place);
  return std::nullopt;
}

RingBlock NodeMemory::map_ring(RingStore& store, int place) const {
  return ring_at(map(store.offsets[static_cast<std::size_t>(place)], sizes_.ring), store, place);
}

void NodeMemory::leave_ring(const RingBlock& block) const {
  const Count offset = block.store->offsets[static_cast<std::size_t>(block.place)];
  const bool is_last = block.ring.progress->is_left.exchange(true);
  if (is_last) segment_.clear(offset, sizes_.ring);
  segment_.unmap(offset);
  if (is_last) block.store->give_back(block.place);
}

}  // namespace tutti::shm
