#include "shm/large_crates.hpp"

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "base/memcheck.hpp"
#include "shm/node_memory.hpp"

namespace tutti::shm {
namespace {

/// Every rank maps the whole pool, and batch systems limit address space.
constexpr int large_crates_per_node = 1024;
/// A crate from the pool costs this much of the budget, and each that a rank has to do without adds
/// one. So a rank whose crates have gone to a silent peer gets new ones in time.
constexpr Count price_of_drawing = 16;
constexpr int lenders_per_try = 4;

int large_crates_per_rank(int ranks) {
  return std::clamp(large_crates_per_node / ranks, 1, LargeCrates::most_held);
}

/// Ranks that share cores share their caches too, so those of a node keep 16 MiB between them.
int most_kept_when_crowded(int ranks) { return std::max(256 / ranks, 8); }

Count bytes_of_shares(int ranks) {
  return round_up(Count{ranks} * 2 * cache_line, LargeCrates::crate_bytes);
}

}  // namespace

// Memcheck would take a reply for as uninitialised as the padding of the message before.
LargeCrates::LargeCrates(const NodeMemory& memory, int node_rank, int ranks, bool crowded)
    : memory_(memory),
      node_rank_(node_rank),
      ranks_(ranks),
      per_rank_(large_crates_per_rank(ranks)),
      most_kept_(crowded ? std::min(per_rank_, most_kept_when_crowded(ranks)) : per_rank_),
      lender_((node_rank + 1) % ranks),
      budget_(most_kept_ * price_of_drawing),
      is_unavailable_(ranks == 1 || is_under_memcheck()) {
  // A receiver cannot refuse a crate, and by then the program may have used up its address space.
  if (!is_unavailable_) is_unavailable_ = !map(false);
}

LargeCrates::~LargeCrates() {
  for (const LargeCrate crate : held_) give_back(crate);
}

void LargeCrates::keep(LargeCrate crate) {
  if (is_unavailable_) return give_back(crate);
  while (std::ssize(held_) >= most_kept_) {
    give_back(held_.front());
    held_.erase(held_.begin());
  }
  held_.push_back(crate);
}

int LargeCrates::draw(Count wanted, Need need) {
  if (is_unavailable_) return 0;
  wanted = std::min<Count>(wanted, need == Need::insists ? most_held : most_kept_);
  for (int tries = 0; std::ssize(held_) < wanted && tries < lenders_per_try &&
                      (need == Need::insists || budget_ >= price_of_drawing);) {
    if (draw_from(node_rank_) || draw_from(lender_)) {
      budget_ = std::max<Count>(budget_ - price_of_drawing, 0);
    } else {
      lender_ = (lender_ + 1) % ranks_;
      ++tries;
    }
  }
  const Count got = std::min(wanted, std::ssize(held_));
  budget_ = std::min(budget_ + wanted - got, most_kept_ * price_of_drawing);
  return static_cast<int>(got);
}

bool LargeCrates::draw_from(int rank) {
  std::atomic<std::uint32_t>& drawn = shares_[rank].drawn;
  std::uint32_t seen = drawn.load(std::memory_order_relaxed);
  for (int index = 0; (index = std::countr_one(seen)) < per_rank_;) {
    if (drawn.compare_exchange_weak(seen, seen | 1U << index, std::memory_order_acquire)) {
      held_.insert(held_.begin(), static_cast<LargeCrate>(rank * per_rank_ + index));
      return true;
    }
  }
  return false;
}

void LargeCrates::give_back(LargeCrate crate) {
  if (shares_ == nullptr) map(true);
  const int number = static_cast<int>(crate);
  shares_[number / per_rank_].drawn.fetch_and(~(1U << number % per_rank_),
                                              std::memory_order_release);
}

bool LargeCrates::map(bool is_required) {
  std::byte* pool = nullptr;
  try {
    pool = memory_.large_crates(bytes_of_shares(ranks_) + stride * ranks_ * per_rank_, is_required);
  } catch (const Error&) {
    return false;
  }
  if (pool == nullptr) return false;
  shares_ = reinterpret_cast<Share*>(pool);
  crates_ = pool + bytes_of_shares(ranks_);
  return true;
}

}  // namespace tutti::shm
