#pragma once

#include <algorithm>
#include <array>

#include "shm/arena.hpp"
#include "shm/board_memory.hpp"

namespace tutti::shm {

/// Keeps track of the room in a ring buffer for a member's posts.
class BoardArena {
 public:
  /// Posts stay in a first part that holds `depth` of them, or half as many of the longest. Its
  /// pages are mapped and its lines are in the caches.
  BoardArena(Count capacity, Count depth) : arena_(nullptr, capacity), depth_(depth) {}

  bool has_room(Count bytes) const {
    return arena_.fits(Arena::end_of(next_place(bytes), bytes), freed_);
  }
  Count next_offset(Count bytes) const {
    return static_cast<Count>(arena_.offset_of(next_place(bytes)));
  }

  /// Returns the offset.
  Count take(Round round, Count bytes) {
    const Position start = next_place(bytes);
    end_ = Arena::end_of(start, bytes);
    last_bytes_ = bytes;
    // If the list is full, the newest entry grows.
    if (use_count_ - freed_use_count_ < uses_.size()) ++use_count_;
    uses_[(use_count_ - 1) % uses_.size()] = {round, end_};
    return static_cast<Count>(arena_.offset_of(start));
  }

  /// Of the posts that take room. There is one whenever room is lacking.
  Round oldest_round() const { return uses_[freed_use_count_ % uses_.size()].round; }
  void free_until(Round round) {
    for (; freed_use_count_ < use_count_ && oldest_round() <= round; ++freed_use_count_) {
      freed_ = uses_[freed_use_count_ % uses_.size()].end;
    }
  }

  /// Of the last post, or zero if the arena is at its start.
  Round newest_round() const {
    return arena_.offset_of(end_) == 0 ? 0 : uses_[(use_count_ - 1) % uses_.size()].round;
  }
  /// Goes back to the start. All posts must have been read.
  void rewind() {
    freed_use_count_ = use_count_;
    freed_ = end_ = arena_.next_lap(end_);
  }

 private:
  struct Use {
    Round round;
    Position end;
  };

  Position next_place(Count bytes) const {
    // A short post that wrapped behind a long one would have to wait for that to be read.
    const Count unit = round_up(std::max({bytes, last_bytes_, kibibyte}), cache_line);
    const Count depth = unit > arena_.max_payload() / 2 ? depth_ / 2 : depth_;
    return arena_.place_within(depth * unit, end_, bytes);
  }

  Arena arena_;
  Count depth_;
  Count last_bytes_ = 0;
  Position end_ = 0;
  Position freed_ = 0;
  std::size_t use_count_ = 0;
  std::size_t freed_use_count_ = 0;
  std::array<Use, 32> uses_;
};

}  // namespace tutti::shm
