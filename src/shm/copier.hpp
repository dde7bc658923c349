#pragma once

#include <cstddef>
#include <cstring>

#include "base/types.hpp"
#include "platform/clock.hpp"

namespace tutti::shm {

template <std::size_t width>
[[gnu::always_inline]] inline void copy_both_ends(std::byte* to, const std::byte* from,
                                                  Count bytes) {
  std::memcpy(to, from, width);
  std::memcpy(to + bytes - width, from + bytes - width, width);
}

/// Copies at most 64 bytes with a few overlapping moves, for less than a call to memcpy costs.
[[gnu::always_inline]] inline void copy_tiny(std::byte* to, const std::byte* from, Count bytes) {
  if (bytes > 16) {
    bytes > 32 ? copy_both_ends<32>(to, from, bytes) : copy_both_ends<16>(to, from, bytes);
  } else if (bytes >= 8) {
    copy_both_ends<8>(to, from, bytes);
  } else if (bytes >= 4) {
    copy_both_ends<4>(to, from, bytes);
  } else if (bytes > 0) {
    to[bytes / 2] = from[bytes / 2];
    copy_both_ends<1>(to, from, bytes);
  }
}

/// Above this, the C library turns to a string instruction, which takes a few pages to make up for
/// its start.
inline constexpr Count longest_vector_copy = 2 * kibibyte;
/// Copies in steps that stay below that.
void copy_by_vectors(std::byte* to, const std::byte* from, Count bytes);

/// Writes payloads that another core will read, through the cache or around it.
///
/// Between cores that share no cache, stores that bypass it move data twice as fast; between cores
/// that do, they are slower. A virtual machine hides which is the case, and the scheduler changes
/// it, so now and then a payload is written half each way and the halves are timed.
class Copier {
 public:
  /// Below this, the fence that ends a bypassing copy costs more than the copy saves.
  static constexpr Count smallest_streamed = 2 * kibibyte;

  Copier(platform::Clock& clock, bool may_bypass) : clock_(may_bypass ? &clock : nullptr) {}

  /// `to` starts a cache line, and the rest of its last line may be overwritten.
  void copy(std::byte* to, const std::byte* from, Count bytes) {
    if (bytes < smallest_streamed || clock_ == nullptr) {
      std::memcpy(to, from, static_cast<std::size_t>(bytes));
    } else {
      copy_large(to, from, bytes);
    }
  }

  /// Whether a payload that has to be computed or packed is best written in place. If not, the
  /// caller builds it in private memory and calls `copy`.
  bool write_in_place(Count bytes) {
    if (bytes < smallest_streamed || clock_ == nullptr) return true;
    if (reader_is_far() || bytes_until_trial_ <= 0) return false;
    bytes_until_trial_ -= bytes;
    return true;
  }

  /// Whether a payload may go through the cache to some other place than the arena. Only so much
  /// may between two trials, since a trial misleads unless the arena has been in use just before.
  bool may_divert(Count bytes) {
    if (bytes < smallest_streamed || clock_ == nullptr) return true;
    if (bytes_to_divert_ < bytes) return false;
    bytes_to_divert_ -= bytes;
    return true;
  }

  /// Precedes a choice by the verdict, for so many bytes that may then avoid the arena. After
  /// enough of those it is false, and `wants_trial` is true, until the arena has given a new
  /// verdict.
  bool may_rely_on_verdict(Count bytes) {
    if (wants_trial()) return false;
    if (clock_ != nullptr) bytes_on_trust_ -= bytes;
    return true;
  }
  bool wants_trial() const { return bytes_on_trust_ < 0 && clock_ != nullptr; }

  bool reader_is_far() const { return votes_ > 0; }
  /// Whether every recent trial has found that the reader shares a cache with this core.
  bool reader_is_near() const { return votes_ == 1 - max_votes; }

 private:
  /// This many trials in a row change the verdict, so one that was interrupted does not.
  static constexpr int max_votes = 3;

  void copy_large(std::byte* to, const std::byte* from, Count bytes);
  void hold_trial(std::byte* to, const std::byte* from, Count bytes);

  platform::Clock* clock_;  ///< Null if no trials are held.
  Count bytes_until_trial_ = 0;
  Count bytes_to_divert_ = 0;
  Count bytes_on_trust_ = 8 * mebibyte;
  int votes_ = 0;
};

}  // namespace tutti::shm
