#include "shm/board.hpp"

#include <limits>
#include <utility>

namespace tutti::shm {

void BoardMemory::reset(int members) {
  TUTTI_ASSERT(visitors.load() == 0);
  finished.store(0, std::memory_order_relaxed);
  for (Notice& notice : notices) notice.stamp.store(0, std::memory_order_relaxed);
  visitors.store(members, std::memory_order_release);
}

Board::Board(std::vector<Member> members, int own_index, platform::Waiting& waiting)
    : members_(std::move(members)),
      own_(members_[own_index].memory),
      waiting_(waiting),
      arena_(own_->arena.data(), BoardMemory::arena_bytes) {}

Board::~Board() {
  for (const Member& member : members_) {
    member.memory->visitors.fetch_sub(1, std::memory_order_release);
  }
}

void Board::warm_next_payload() {
  --warmings_left_;
  if (warm_bytes_ > Notice::inline_capacity)
    return arena_.warm(next_place(warm_bytes_), warm_bytes_);
  prefetch_for_writing(own_notice(round_ + 1).place_for(warm_bytes_),
                       Notice::bytes_before(warm_bytes_));
}

int Board::find_straggler(Round round, Count bytes) {
  int slowest = undefined;
  all_finished_ = std::numeric_limits<Round>::max();
  for (int member = 0; member < size(); ++member) {
    const Round finished = members_[member].memory->finished.load(std::memory_order_acquire);
    if (finished < all_finished_) {
      all_finished_ = finished;
      slowest = member;
    }
  }
  for (; freed_use_count_ < use_count_; ++freed_use_count_) {
    const ArenaUse& use = uses_[freed_use_count_ % BoardMemory::notice_count];
    if (use.round > all_finished_) break;
    arena_freed_ = use.end;
  }
  return has_room(round, bytes) ? undefined : slowest;
}

}  // namespace tutti::shm
