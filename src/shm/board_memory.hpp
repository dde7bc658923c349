#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/types.hpp"

// What boards keep in shared memory. Zeros are a valid state, and so is whatever an earlier
// communicator has left: each starts its rounds above all that its members' memory has seen.

namespace tutti::shm {

/// The members of a board count its rounds alike.
using Round = std::uint64_t;

/// What one member shows some of the others in one round.
struct alignas(cache_line) Notice {
  static constexpr Count beside_stamp = 48;

  /// A short payload, or else where the payload is.
  std::array<std::byte, beside_stamp> room;
  Count total_bytes;                 ///< As the algorithm defines it, so that a mismatch is seen.
  std::atomic<std::uint64_t> stamp;  ///< The round, above the 16 bits of the label.

  Round round() const { return stamp.load(std::memory_order_acquire) >> 16; }
  std::uint16_t label() const {
    return static_cast<std::uint16_t>(stamp.load(std::memory_order_relaxed));
  }
};

/// On a board of two, it belongs to whoever read it last. So a reply is written to lines that are
/// in the writer's cache already, as with the crates of a ring.
struct BoardCrate {
  static constexpr Count capacity = 24 * kibibyte;

  /// A payload of a few lines ends in the notice's, and a longer one starts here.
  std::array<std::byte, capacity> payload;
  Notice notice;
};

/// One member's part of a board, but for the arena of its long posts.
struct BoardMemory {
  static constexpr Round notice_count = 256;
  static constexpr Round rounds_per_milestone = 16;
  static constexpr Count short_arena_bytes = 32 * kibibyte;
  static constexpr Count long_arena_bytes = 1 * mebibyte;

  /// The owner reads nothing more of this round or an earlier one.
  alignas(2 * cache_line) std::atomic<Round> finished;
  /// The same, but it changes seldom. A writer that is far ahead can poll it, and not slow the
  /// owner down.
  alignas(2 * cache_line) std::atomic<Round> milestone;
  /// Set by writers that sleep until the owner has finished this round. Zero if there is none.
  alignas(2 * cache_line) std::atomic<Round> awaited;
  alignas(2 * cache_line) std::array<Notice, notice_count> notices;
  std::array<std::byte, short_arena_bytes> short_arena;
  BoardCrate crate;
};

/// Which of a rank's boards are in use. Its threads share this, and no other rank reads it.
struct alignas(2 * cache_line) BoardClaims {
  static constexpr int capacity = 256;

  std::array<std::atomic<std::uint64_t>, capacity / 64> taken;
  std::atomic<Round> last_round;  ///< Of all the boards that have been given back.
};

/// A communicator's blocking collectives take turns on one lane of its board, and its nonblocking
/// ones on another.
enum class Lane : std::uint8_t { blocking, nonblocking };
inline constexpr int lane_count = 2;

}  // namespace tutti::shm
