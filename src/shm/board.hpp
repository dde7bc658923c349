#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "platform/waiting.hpp"
#include "shm/arena.hpp"

namespace tutti::shm {

/// The members of a board count its rounds alike, from 1.
using Round = std::uint64_t;

/// What one member shows all the others in one round.
///
/// The last line holds the stamp and the end of a small payload, which takes as many lines before
/// that as it needs. So small posts go round a few pages, and never wait for room in the arena.
struct alignas(cache_line) Notice {
  static constexpr Count beside_stamp = 48;
  static constexpr Count lines_before = 4;
  static constexpr Count inline_capacity = lines_before * cache_line + beside_stamp;

  /// The part of a payload that lies before the last line. So each starts a line, and suits any
  /// alignment.
  static Count bytes_before(Count bytes) {
    return (bytes + cache_line - 1 - beside_stamp) & -cache_line;
  }
  std::byte* place_for(Count bytes) {
    return room.data() + lines_before * cache_line - bytes_before(bytes);
  }

  /// For a larger payload, it holds that one's Position in the owner's arena.
  std::array<std::byte, inline_capacity> room;
  Count total_bytes;                 ///< Of the whole collective, so that a mismatch is seen.
  std::atomic<std::uint64_t> stamp;  ///< The round, above the 16 bits of the label.

  std::uint16_t label() const {
    return static_cast<std::uint16_t>(stamp.load(std::memory_order_relaxed));
  }
};

/// One member's part of a board. Only `visitors` is written by anyone else.
struct BoardMemory {
  static constexpr Round notice_count = 32;
  static constexpr Count arena_bytes = 1 * mebibyte;

  /// The owner reads nothing more of this round or an earlier one.
  alignas(2 * cache_line) std::atomic<Round> finished;
  /// The members that may still read this memory, which must not be reused until they are gone.
  alignas(2 * cache_line) std::atomic<int> visitors;
  alignas(2 * cache_line) std::array<Notice, notice_count> notices;
  std::array<std::byte, arena_bytes> arena;

  /// Wipes memory that has no visitors, for a new board of `members`.
  void reset(int members);
};

/// Lets the ranks of a communicator on one node run a collective in one hop: in each round some
/// members post a notice, and the others read it where it lies.
class Board {
 public:
  static constexpr Count max_payload = BoardMemory::arena_bytes / 4;

  struct Member {
    BoardMemory* memory;
    platform::Presence* presence;
  };

  Board(std::vector<Member> members, int own_index, platform::Waiting& waiting);
  Board(const Board&) = delete;
  Board& operator=(const Board&) = delete;
  ~Board();

  int size() const { return static_cast<int>(members_.size()); }
  Round next_round() { return ++round_; }
  const platform::Presence& presence(int member) const { return *members_[member].presence; }

  /// A member that has yet to read what a post of `bytes` would overwrite, or `undefined`.
  int straggler(Round round, Count bytes) {
    return has_room(round, bytes) ? undefined : find_straggler(round, bytes);
  }

  /// Where to write the payload, once there is no straggler. `post` must follow.
  std::byte* claim(Round round, Count bytes) {
    TUTTI_ASSERT(has_room(round, bytes));
    if (bytes > Notice::beside_stamp) {
      warm_bytes_ = bytes;
      warmings_left_ = warmings_per_post;
    }
    if (bytes <= Notice::inline_capacity) return own_notice(round).place_for(bytes);
    claimed_ = next_place(bytes);
    arena_end_ = Arena::end_of(claimed_, bytes);
    uses_[use_count_++ % BoardMemory::notice_count] = {round, arena_end_};
    return arena_.at(claimed_);
  }

  void post(Round round, Count bytes, std::uint16_t label, Count total_bytes) {
    Notice& notice = own_notice(round);
    if (bytes > Notice::inline_capacity) {
      std::memcpy(notice.place_for(sizeof claimed_), &claimed_, sizeof claimed_);
    }
    notice.total_bytes = total_bytes;
    notice.stamp.store(round << 16 | label, std::memory_order_release);
    notify_all();
  }

  /// Null until `member` has posted in `round`.
  const Notice* find(int member, Round round) const {
    const Notice& notice = members_[member].memory->notices[round % BoardMemory::notice_count];
    return notice.stamp.load(std::memory_order_acquire) >> 16 == round ? &notice : nullptr;
  }

  /// What `member` posted in `round`, given the size that it claimed.
  const std::byte* payload(int member, Round round, Count bytes) const {
    BoardMemory& memory = *members_[member].memory;
    Notice& notice = memory.notices[round % BoardMemory::notice_count];
    if (bytes <= Notice::inline_capacity) return notice.place_for(bytes);
    Position start = 0;
    std::memcpy(&start, notice.place_for(sizeof start), sizeof start);
    return memory.arena.data() + arena_.offset_of(start);
  }

  /// Says that this member is done with all rounds so far, and prepares for its next post.
  void finish() {
    prefetch_for_writing(&own_notice(round_ + 1).stamp);
    if (warmings_left_ > 0) warm_next_payload();
    own_->finished.store(round_, std::memory_order_release);
    notify_all();
  }

 private:
  /// A reader's processor fetches ahead, and so takes back the lines that follow a post. By the end
  /// of the next round it has done that.
  static constexpr int warmings_per_post = 2;

  struct ArenaUse {
    Round round;
    Position end;
  };

  Notice& own_notice(Round round) { return own_->notices[round % BoardMemory::notice_count]; }
  /// Small posts stay in the first part of the arena, whose pages are mapped and whose lines are in
  /// the caches. It holds as many of them as there are notices.
  Position next_place(Count bytes) const {
    const Count span = std::max<Count>(bytes * Count{BoardMemory::notice_count}, 64 * kibibyte);
    return arena_.place_within(span, arena_end_, bytes);
  }
  bool has_room(Round round, Count bytes) const {
    return round <= all_finished_ + BoardMemory::notice_count &&
           (bytes <= Notice::inline_capacity ||
            arena_.fits(Arena::end_of(next_place(bytes), bytes), arena_freed_));
  }
  void warm_next_payload();
  int find_straggler(Round round, Count bytes);
  void notify_all() {
    for (const Member& member : members_) waiting_.notify(*member.presence);
  }

  std::vector<Member> members_;
  BoardMemory* own_;
  platform::Waiting& waiting_;
  Round round_ = 0;
  Round all_finished_ = 0;  ///< As last seen.
  Arena arena_;
  Position claimed_ = 0;
  Position arena_end_ = 0;
  Position arena_freed_ = 0;
  Count warm_bytes_ = 0;
  int warmings_left_ = 0;
  std::array<ArenaUse, BoardMemory::notice_count> uses_{};
  std::uint64_t use_count_ = 0;
  std::uint64_t freed_use_count_ = 0;
};

}  // namespace tutti::shm
