#pragma once

#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "platform/waiting.hpp"
#include "shm/board_arena.hpp"
#include "shm/board_memory.hpp"
#include "shm/copier.hpp"

namespace tutti::shm {

class NodeMemory;

/// Some of a board's members: those in a list, or so many in a row round the circle.
struct Members {
  static Members only(int member) { return {nullptr, member, 1}; }
  static Members listed(std::span<const int> members) {
    return {members.data(), 0, static_cast<int>(members.size())};
  }

  int at(int index, int board_size) const {
    if (list != nullptr) return list[index];
    return first + index < board_size ? first + index : first + index - board_size;
  }

  const int* list = nullptr;
  int first = 0;
  int count = 0;
};

/// Lets the ranks of a communicator on one node run a collective in one hop: in each round some
/// members post a notice, and others read it where it lies. A member touches the memory of only
/// those that it reads, or that read it.
///
/// On a board of two, each post must be read in its round.
class Board {
 public:
  static constexpr Count max_payload = BoardMemory::long_arena_bytes / 4;

  class Member {
   public:
    Member(int node_rank, int index) : node_rank_(node_rank), index_(index) {}

   private:
    friend class Board;

    BoardMemory* memory_ = nullptr;  ///< Null until it is needed, and so is the next.
    std::byte* long_arena_ = nullptr;
    platform::Presence* presence_ = nullptr;
    Round reads_until_ = 0;  ///< The last post for it, or zero if it is known to have read that.
    Member* next_reader_ = nullptr;
    int node_rank_;
    int index_;
  };

  struct Terms {
    int own_member;
    Lane lane;
    Round last_round;   ///< That any member's memory has seen.
    Count arena_depth;  ///< How many posts of one size an arena holds, if they fit. At least 4.
  };

  Board(const NodeMemory& node, std::vector<Member> members, Terms terms,
        platform::Waiting& waiting);
  Board(const Board&) = delete;
  Board& operator=(const Board&) = delete;

  int size() const { return size_; }
  Round round() const { return round_; }
  void begin_round() { ++round_; }
  /// Only if there is room for a post of `bytes`.
  bool try_to_begin_round(Count bytes) {
    ++round_;
    if (straggler(bytes) == undefined) [[likely]] {
      return true;
    }
    --round_;
    return false;
  }
  const platform::Presence& presence(int member) { return *known(member).presence_; }

  /// A member that has yet to read what a post of `bytes` would overwrite, or `undefined`.
  int straggler(Count bytes) { return has_room(bytes) ? undefined : find_straggler(bytes); }

  /// Where to write the payload, once there is no straggler. It starts a cache line. `post` must
  /// follow.
  std::byte* claim(Count bytes, Copier& copier) {
    if (bytes <= Notice::beside_stamp) return own_notice().room.data();
    warm_bytes_ = bytes;
    warmings_left_ = warmings_per_post;
    if (own_crate_ != nullptr && bytes < least_long) return end_of_crate(*own_crate_, bytes);
    return claim_apart(bytes, copier);
  }
  /// Whether the last claim for a long payload was in a crate, which has to stay in the cache.
  bool has_claimed_crate() const { return has_claimed_crate_; }

  void post(Count bytes, std::uint16_t label, Count total_bytes, Members readers) {
    // The line is written in one go, as a reader that polls it takes it away between two stores.
    Notice& notice = own_notice();
    if (needs_arena(bytes)) std::memcpy(notice.room.data(), &claimed_offset_, sizeof(Count));
    notice.total_bytes = total_bytes;
    notice.stamp.store(round_ << 16 | label, std::memory_order_release);
    has_posted_ = true;
    if (partner_ != nullptr) return tell(*partner_);
    for (int index = 0; index < readers.count; ++index) {
      Member& reader = known(readers.at(index, size_));
      if (&reader != own_) tell(reader);
    }
  }

  /// Where another member posts in this round. Its stamp tells whether it has.
  const Notice& notice_of(int member) {
    has_read_ = true;
    if (other_crate_ != nullptr) return other_crate_->notice;
    return known(member).memory_->notices[round_ % BoardMemory::notice_count];
  }

  /// For a member whose post was up already. It may be far ahead, and then its next posts are too.
  void look_ahead(int member) {
    if (other_crate_ != nullptr) return;
    __builtin_prefetch(&known(member).memory_->notices[(round_ + 3) % BoardMemory::notice_count]);
  }

  /// What `member` posted with `notice`, given the size that it claimed.
  const std::byte* payload(int member, const Notice& notice, Count bytes) {
    if (bytes <= Notice::beside_stamp) return notice.room.data();
    if (other_crate_ != nullptr && bytes < least_long) return end_of_crate(*other_crate_, bytes);
    return payload_apart(member, notice, bytes);
  }
  /// Where that will be if `member` has posted just what this one has. For a prefetch of a
  /// few lines.
  const std::byte* likely_payload(int member, Count bytes) {
    if (other_crate_ != nullptr) return end_of_crate(*other_crate_, bytes);
    return known(member).memory_->short_arena.data() + last_short_offset_;
  }

  /// Says that this member is done with all rounds so far, and prepares for its next post.
  void finish() {
    if (partner_ != nullptr) pass_crates();
    prefetch_for_writing(own_crate_ != nullptr ? &own_crate_->notice : &notice_in_ring(round_ + 1));
    if (warmings_left_ > 0) warm_next_payload();
    BoardMemory& memory = *own_->memory_;
    const Round round = round_;
    memory.finished.store(round, std::memory_order_release);
    if (round % BoardMemory::rounds_per_milestone == 0) {
      memory.milestone.store(round, std::memory_order_release);
    }
    // Zero wraps, and is never reached.
    if (memory.awaited.load(std::memory_order_relaxed) - 1 < round) [[unlikely]] {
      wake_writers();
    }
  }

  /// Whether the other of two members has posted in this round, but not where this one looks. Then
  /// one of them has left an earlier post unread.
  bool is_out_of_step() const;

  /// Whether all posts have been read, so that this member's memory can serve another board.
  bool is_all_read() const;

 private:
  static constexpr Count least_long = Copier::smallest_streamed;
  static constexpr Count in_crate = -1;
  /// A reader's processor fetches ahead, and so takes back the lines that follow a post. By the end
  /// of the next round it has done that.
  static constexpr int warmings_per_post = 2;

  static Count bytes_before_notice(Count bytes) {
    return (bytes + cache_line - 1 - Notice::beside_stamp) & -cache_line;
  }
  static std::byte* end_of_crate(BoardCrate& crate, Count bytes) {
    return reinterpret_cast<std::byte*>(&crate) + BoardCrate::capacity - bytes_before_notice(bytes);
  }

  Member& known(int member) {
    Member& found = members_[static_cast<std::size_t>(member)];
    if (found.memory_ == nullptr) [[unlikely]] {
      get_to_know(found);
    }
    return found;
  }
  void tell(Member& reader) {
    if (std::exchange(reader.reads_until_, round_) == 0) {
      reader.next_reader_ = std::exchange(first_reader_, &reader);
    }
    waiting_.notify(*reader.presence_);
  }
  Notice& notice_in_ring(Round round) {
    return own_->memory_->notices[round % BoardMemory::notice_count];
  }
  Notice& own_notice() {
    return own_crate_ != nullptr ? own_crate_->notice : notice_in_ring(round_);
  }
  BoardArena& arena_for(Count bytes) { return bytes < least_long ? short_arena_ : long_arena_; }
  bool has_notice() const {
    return own_crate_ != nullptr || round_ <= all_finished_ + BoardMemory::notice_count;
  }
  bool needs_arena(Count bytes) const {
    return bytes > (own_crate_ != nullptr ? least_long - 1 : Notice::beside_stamp);
  }
  bool has_room(Count bytes) {
    return has_notice() && (!needs_arena(bytes) || arena_for(bytes).has_room(bytes));
  }

  /// Each member has one crate at first. One that has two uses first the one that it got last.
  void pass_crates() {
    const bool gave = std::exchange(has_posted_, false) && own_crate_ != nullptr;
    const bool got = std::exchange(has_read_, false) && other_crate_ != nullptr;
    if (gave && got) {
      std::swap(own_crate_, other_crate_);
    } else if (gave) {
      second_crate_ = std::exchange(other_crate_, std::exchange(own_crate_, second_crate_));
    } else if (got) {
      second_crate_ = std::exchange(own_crate_, std::exchange(other_crate_, second_crate_));
    }
  }

  void get_to_know(Member& member);
  std::byte* long_arena_of(Member& member);
  std::byte* claim_apart(Count bytes, Copier& copier);
  const std::byte* payload_apart(int member, const Notice& notice, Count bytes);
  void warm_next_payload();
  void rewind_if_idle();
  int find_straggler(Count bytes);
  int find_reader_behind(Round needed, bool by_milestones);
  void wake_writers();

  std::vector<Member> members_;
  Member* own_;
  Member* partner_ = nullptr;  ///< On a board of two.
  platform::Waiting& waiting_;
  Round round_;
  Round all_finished_;  ///< By the readers of this member, as last seen.
  BoardCrate* own_crate_ = nullptr;
  BoardCrate* other_crate_ = nullptr;
  BoardCrate* second_crate_ = nullptr;  ///< Of the member that has both.
  Member* first_reader_ = nullptr;
  Count warm_bytes_ = 0;
  Count claimed_offset_ = 0;
  Count last_short_offset_ = 0;
  int warmings_left_ = 0;
  int size_;
  bool has_posted_ = false;
  bool has_read_ = false;
  bool has_claimed_crate_ = false;
  Lane lane_;
  const NodeMemory& node_;
  BoardArena short_arena_;
  BoardArena long_arena_;
};

}  // namespace tutti::shm
