#include "shm/board.hpp"

#include <algorithm>

#include "shm/node_memory.hpp"

namespace tutti::shm {
namespace {

/// The member looks after each round, and forgets the wish once it has met it.
void ask_for_wake_up(BoardMemory& member, Round round) {
  Round earliest = member.awaited.load(std::memory_order_relaxed);
  while ((earliest == 0 || earliest > round) &&
         !member.awaited.compare_exchange_weak(earliest, round)) {
  }
}

}  // namespace

Board::Board(const NodeMemory& node, std::vector<Member> members, Terms terms,
             platform::Waiting& waiting)
    : members_(std::move(members)),
      own_(&members_[static_cast<std::size_t>(terms.own_member)]),
      waiting_(waiting),
      round_(terms.last_round),
      all_finished_(terms.last_round),
      size_(static_cast<int>(members_.size())),
      lane_(terms.lane),
      node_(node),
      short_arena_(BoardMemory::short_arena_bytes, terms.arena_depth),
      long_arena_(BoardMemory::long_arena_bytes, terms.arena_depth) {
  get_to_know(*own_);
  if (size_ == 2) {
    own_crate_ = &own_->memory_->crate;
    partner_ = &known(1 - terms.own_member);
    other_crate_ = &partner_->memory_->crate;
  }
}

void Board::get_to_know(Member& member) {
  member.presence_ = &node_.presence(member.node_rank_);
  member.memory_ = &node_.board(member.node_rank_, member.index_, lane_);
}

std::byte* Board::long_arena_of(Member& member) {
  if (member.long_arena_ == nullptr) [[unlikely]] {
    member.long_arena_ = node_.board_arena(member.node_rank_, member.index_, lane_);
  }
  return member.long_arena_;
}

std::byte* Board::claim_apart(Count bytes, Copier& copier) {
  TUTTI_ASSERT(has_room(bytes));
  Count offset = in_crate;
  std::byte* place = nullptr;
  has_claimed_crate_ =
      own_crate_ != nullptr && bytes <= BoardCrate::capacity && copier.may_divert(bytes);
  if (has_claimed_crate_) {
    place = own_crate_->payload.data();
  } else if (bytes < least_long) {
    offset = last_short_offset_ = short_arena_.take(round_, bytes);
    place = own_->memory_->short_arena.data() + offset;
  } else {
    place = long_arena_of(*own_);
    rewind_if_idle();
    offset = long_arena_.take(round_, bytes);
    place += offset;
  }
  claimed_offset_ = offset;
  return place;
}

// Long posts that come now and then would otherwise take ever more pages, in every reader too.
void Board::rewind_if_idle() {
  constexpr Round least_pause = 3;
  const Round last = long_arena_.newest_round();
  if (last != 0 && round_ - last >= least_pause && find_reader_behind(last, false) == undefined) {
    long_arena_.rewind();
  }
}

const std::byte* Board::payload_apart(int member, const Notice& notice, Count bytes) {
  Count offset = 0;
  std::memcpy(&offset, notice.room.data(), sizeof offset);
  if (offset == in_crate) return other_crate_->payload.data();
  Member& writer = known(member);
  return (bytes < least_long ? writer.memory_->short_arena.data() : long_arena_of(writer)) + offset;
}

// A longer payload may bypass the cache.
void Board::warm_next_payload() {
  --warmings_left_;
  if (warm_bytes_ >= least_long) return;
  if (own_crate_ != nullptr) {
    prefetch_for_writing(end_of_crate(*own_crate_, warm_bytes_), bytes_before_notice(warm_bytes_));
  } else {
    prefetch_for_writing(own_->memory_->short_arena.data() + short_arena_.next_offset(warm_bytes_),
                         warm_bytes_);
  }
}

int Board::find_straggler(Count bytes) {
  if (!has_notice()) {
    const int reader = find_reader_behind(round_ - BoardMemory::notice_count, true);
    if (reader != undefined) return reader;
  }
  BoardArena& arena = arena_for(bytes);
  while (needs_arena(bytes) && !arena.has_room(bytes)) {
    const int reader = find_reader_behind(arena.oldest_round(), false);
    if (reader != undefined) return reader;
    arena.free_until(all_finished_);
  }
  return undefined;
}

int Board::find_reader_behind(Round needed, bool by_milestones) {
  if (needed <= all_finished_) return undefined;
  Round least = round_ - 1;
  for (Member** link = &first_reader_; *link != nullptr;) {
    Member& reader = **link;
    BoardMemory& memory = *reader.memory_;
    const Round finished =
        (by_milestones ? memory.milestone : memory.finished).load(std::memory_order_acquire);
    if (finished >= reader.reads_until_) {
      reader.reads_until_ = 0;
      *link = reader.next_reader_;
      continue;
    }
    if (finished < needed) {
      const Round step = by_milestones ? BoardMemory::rounds_per_milestone : 1;
      // A rank looks once more before it sleeps.
      if (own_->presence_->doorbell.armed()) {
        ask_for_wake_up(memory, (std::min(needed, reader.reads_until_) + step - 1) & ~(step - 1));
      }
      return static_cast<int>(&reader - members_.data());
    }
    least = std::min(least, finished);
    link = &reader.next_reader_;
  }
  all_finished_ = least;
  return undefined;
}

void Board::wake_writers() {
  own_->memory_->awaited.exchange(0);
  for (const Member& member : members_) waiting_.notify(node_.presence(member.node_rank_));
}

bool Board::is_out_of_step() const {
  if (partner_ == nullptr) return false;
  const Notice* in_ring = &partner_->memory_->notices[round_ % BoardMemory::notice_count];
  const Notice* expected = other_crate_ != nullptr ? &other_crate_->notice : in_ring;
  const Notice* own = own_crate_ != nullptr && has_posted_ ? &own_crate_->notice : nullptr;
  const std::array<const Notice*, 3> places{in_ring, &partner_->memory_->crate.notice,
                                            &own_->memory_->crate.notice};
  return std::ranges::any_of(places, [&](const Notice* place) {
    return place != expected && place != own && place->round() == round_;
  });
}

// A reader whose memory serves another board by now has finished later rounds still.
bool Board::is_all_read() const {
  for (const Member* reader = first_reader_; reader != nullptr; reader = reader->next_reader_) {
    if (reader->memory_->finished.load(std::memory_order_acquire) < reader->reads_until_) {
      return false;
    }
  }
  return true;
}

}  // namespace tutti::shm
