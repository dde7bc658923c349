#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "message/endpoint.hpp"
#include "shm/board_memory.hpp"

namespace tutti::collective {

class BoardSeat;

/// What each rank tells the others when they agree on a board.
struct BoardOffer {
  std::uint64_t last_round : 48 = 0;  ///< That its memory may have seen.
  std::uint64_t index : 16 = 0;       ///< Zero, which is MPI_COMM_WORLD's, if it has none to spare.
};

/// Hands out a rank's boards. Each of its endpoints has a stock, and all draw on the same boards.
class BoardStock {
 public:
  /// Persistent operations leave a quarter of the boards to communicators.
  enum class User : bool { communicator, operation };

  explicit BoardStock(message::Endpoint& endpoint);
  BoardStock(const BoardStock&) = delete;
  BoardStock& operator=(const BoardStock&) = delete;
  ~BoardStock();

  BoardOffer take(User user);
  void give_back(int index);
  /// Gives its board back once the other members have read all that is on it.
  void retire(std::unique_ptr<BoardSeat> seat);

 private:
  shm::BoardClaims& claims() const;
  bool try_to_give_back(const BoardSeat& seat);

  message::Endpoint& endpoint_;
  std::vector<std::unique_ptr<BoardSeat>> retired_;
};

/// A board that a rank offers. It goes back to the stock unless a BoardSeat takes it.
class BoardClaim {
 public:
  BoardClaim() = default;
  explicit BoardClaim(BoardStock& stock, BoardStock::User user = BoardStock::User::communicator)
      : stock_(&stock), offer_(stock.take(user)) {}
  BoardClaim(BoardClaim&& other) noexcept
      : stock_(other.stock_), offer_(std::exchange(other.offer_, {})) {}
  BoardClaim& operator=(BoardClaim&& other) noexcept {
    std::swap(stock_, other.stock_);
    std::swap(offer_, other.offer_);
    return *this;
  }
  ~BoardClaim() {
    if (offer_.index != 0) stock_->give_back(offer_.index);
  }

  BoardOffer offer() const { return offer_; }
  /// The caller is to give the board back to that stock.
  BoardStock* release() {
    offer_ = {};
    return stock_;
  }

 private:
  BoardStock* stock_ = nullptr;
  BoardOffer offer_;
};

struct RetireSeat {
  void operator()(BoardSeat* seat) const;
};
using OwnedSeat = std::unique_ptr<BoardSeat, RetireSeat>;

}  // namespace tutti::collective
