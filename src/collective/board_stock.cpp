#include "collective/board_stock.hpp"

#include <bit>

#include "collective/board_seat.hpp"

namespace tutti::collective {

BoardStock::BoardStock(message::Endpoint& endpoint) : endpoint_(endpoint) {}

BoardStock::~BoardStock() = default;

shm::BoardClaims& BoardStock::claims() const {
  return endpoint_.peers().node_memory().board_claims(
      endpoint_.platform().bootstrap.job().node_rank);
}

// The lowest that is free, as its pages have most likely been used before.
BoardOffer BoardStock::take(User user) {
  std::erase_if(retired_, [this](const auto& seat) { return try_to_give_back(*seat); });
  const int boards = endpoint_.peers().node_memory().boards_per_rank();
  const int end = user == User::communicator ? boards : boards - boards / 4;
  shm::BoardClaims& own = claims();
  for (int first = 0; first < end; first += 64) {
    std::atomic<std::uint64_t>& word = own.taken[static_cast<std::size_t>(first / 64)];
    std::uint64_t taken = word.load(std::memory_order_relaxed);
    while (true) {
      const int bit = std::countr_one(first == 0 ? taken | 1 : taken);
      if (bit == 64 || first + bit >= end) break;
      if (word.compare_exchange_weak(taken, taken | std::uint64_t{1} << bit)) {
        return {own.last_round.load(), static_cast<std::uint16_t>(first + bit)};
      }
    }
  }
  return {};
}

void BoardStock::give_back(int index) {
  claims().taken[static_cast<std::size_t>(index / 64)].fetch_and(~(std::uint64_t{1} << index % 64));
}

void BoardStock::retire(std::unique_ptr<BoardSeat> seat) {
  // The others are most likely still reading the last post.
  if (seat->is_used() || !try_to_give_back(*seat)) retired_.push_back(std::move(seat));
}

bool BoardStock::try_to_give_back(const BoardSeat& seat) {
  if (!seat.is_all_read()) return false;
  std::atomic<shm::Round>& last_round = claims().last_round;
  shm::Round seen = last_round.load();
  while (seen < seat.last_round() && !last_round.compare_exchange_weak(seen, seat.last_round())) {
  }
  give_back(seat.own_index());
  return true;
}

void RetireSeat::operator()(BoardSeat* seat) const {
  std::unique_ptr<BoardSeat> owned(seat);
  if (BoardStock* stock = seat->stock()) stock->retire(std::move(owned));
}

}  // namespace tutti::collective
