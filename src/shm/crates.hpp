#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/assertion.hpp"
#include "base/types.hpp"
#include "shm/copier.hpp"
#include "shm/prefetch.hpp"

namespace tutti::shm {

/// Names a buffer that travels between two ranks.
enum class Crate : std::uint8_t { none };

/// The crates that one rank of a pair holds.
///
/// A crate goes with the packet whose payload it carries, and then belongs to the reader. Its lines
/// are in the reader's cache by then, so a reply in the same crate moves each line once, where an
/// arena moves it twice. A rank that only sends runs out of crates, and uses its arena.
class CrateStock {
 public:
  static constexpr Count crate_bytes = 8 * kibibyte;
  static constexpr int most_per_rank = 8;

  CrateStock() = default;
  /// Just one of the two ranks is the `first`.
  explicit CrateStock(bool first) : own_home_(first ? 0 : 1) {}

  /// Each rank starts with the `count` crates beside its own ring.
  void add_own(std::byte* start, int count) {
    TUTTI_ASSERT(count <= most_per_rank);
    homes_[own_home_] = start;
    for (int index = 0; index < count; ++index) {
      held_[count_++] = static_cast<Crate>(1 + 2 * index + own_home_);
    }
  }
  /// Precedes the first packet on the other rank's ring.
  void add_others(std::byte* start) { homes_[1 - own_home_] = start; }

  bool can_carry(Count bytes) const { return count_ > 0 && bytes <= largest_payload_; }
  /// From now on the rank only reads crates.
  void stop_sending() { largest_payload_ = 0; }
  /// The one that came last, which is the likeliest to be in the cache.
  Crate take() { return held_[--count_]; }

  /// For a crate whose payload of `bytes` has been read.
  void keep(Crate crate, Count bytes) {
    held_[count_++] = crate;
    if (bytes < Copier::smallest_streamed) prefetch_for_writing(at(crate), bytes);
  }

  std::byte* at(Crate crate) const {
    const unsigned number = static_cast<unsigned>(crate) - 1;
    return homes_[number % 2] + number / 2 * crate_bytes;
  }

 private:
  std::array<std::byte*, 2> homes_{};
  std::array<Crate, 2 * most_per_rank> held_{};
  std::uint32_t count_ = 0;
  std::int32_t largest_payload_ = crate_bytes;
  std::uint8_t own_home_ = 0;
};

}  // namespace tutti::shm
