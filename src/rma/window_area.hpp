#pragma once

#include <array>
#include <atomic>

#include "rma/memory.hpp"
#include "shm/node_memory.hpp"

// What each rank has in the node's memory for the windows whose parts are private. Zeros are a
// valid state.

namespace tutti::rma {

/// What a rank shows its neighbours of one window.
struct Listing {
  Control control;

  // These never change. The addresses hold in the owner's process.
  alignas(2 * cache_line) Extent part;
  platform::MemoryKey key{};
  Listing* self = this;

  /// The number of fences that the owner has entered, times 256, and a bit for each of the last 8
  /// that says whether it had MPI_MODE_NOSUCCEED.
  alignas(2 * cache_line) std::atomic<std::uint64_t> arrival = 0;
  /// The number of those that it has left, with all operations of their epochs done. It wraps.
  alignas(2 * cache_line) std::atomic<std::uint32_t> passed_fences = 0;
  LogHead attachments;

  bool has_passed(std::uint32_t fences) const {
    return static_cast<std::int32_t>(passed_fences.load(std::memory_order_acquire) - fences) >= 0;
  }
};

/// An origin's operations on one target, as commands.hpp lays them out. It is the origin's own.
struct alignas(2 * cache_line) CommandBuffer {
  static constexpr Count capacity = 33 * kibibyte;

  /// What the target needs in order to start.
  struct Header {
    Listing* listing;
    std::uint32_t fences;  ///< That the target must have passed.
    std::uint16_t first;   ///< Where the first command is that has not been carried out, or zero.
    std::uint8_t serial;
    bool has_updates : 1;
    std::uint8_t operand_crate : 7;  ///< If not zero, it has the first command's operand.
  };

  /// The origin spins on the first line, and the target reads from the third on. The second would
  /// be fetched along with the first.
  static constexpr Count short_results_at = 8;
  static constexpr Count header_at = 2 * cache_line;
  static constexpr Count commands_at = header_at + sizeof(Header);

  std::byte* at(Count offset) { return reinterpret_cast<std::byte*>(this) + offset; }

  std::atomic<std::uint8_t> served;  ///< The last serial that a target has carried out.
  std::uint8_t result_crate;         ///< If not zero, that target put the first result there.
  alignas(2 * cache_line) Header header;
  std::array<std::byte, capacity - commands_at> body;
};
static_assert(sizeof(CommandBuffer) == CommandBuffer::capacity);

/// Another place for the data of one long command. See CrateExchange.
struct alignas(2 * cache_line) Crate {
  std::atomic<bool> is_taken;
  alignas(2 * cache_line) std::array<std::byte, CommandBuffer::capacity - 2 * cache_line> data;
};

/// Where origins offer a target their command buffers. Whoever first replaces an offer carries the
/// commands out: the target, or the origin that has run out of patience.
struct alignas(2 * cache_line) MailboxSlots {
  static constexpr int capacity = 14;
  static constexpr std::uint32_t empty = 0;
  static constexpr std::uint32_t taken = 1U << 31;
  /// A bit of `news` that asks only for a round.
  static constexpr std::uint32_t knock = 1U << capacity;

  static std::uint32_t offer_of(int node_rank, int buffer) {
    return static_cast<std::uint32_t>((node_rank + 1) << 8 | buffer);
  }
  static int origin_of(std::uint32_t offer) { return static_cast<int>(offer >> 8) - 1; }
  static std::size_t buffer_of(std::uint32_t offer) { return offer & 0xffU; }

  std::atomic<std::uint32_t> news;    ///< A bit for each offer that the target has to look at.
  std::atomic<std::uint32_t> rounds;  ///< Counts its looks, which show that it is inside MPI.
  std::array<std::atomic<std::uint32_t>, capacity> offers;
  /// Those who wait for room here, or for the target to pass a fence.
  alignas(2 * cache_line) Sleepers sleepers;
};

struct WindowArea {
  static constexpr int listing_count = 56;
  static constexpr int buffer_count = 8;

  MailboxSlots slots;
  /// For each listing the complement of its window's context id, or zero if it is free.
  std::array<std::atomic<std::uint64_t>, listing_count> labels;
  std::array<Listing, listing_count> listings;
  std::array<CommandBuffer, buffer_count> buffers;
  std::array<Crate, 4> crates;
};
static_assert(sizeof(WindowArea) <= shm::NodeMemory::window_area_bytes);

}  // namespace tutti::rma
