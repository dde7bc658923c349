#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "collective/board_stock.hpp"
#include "collective/channel.hpp"
#include "shm/board.hpp"

namespace tutti::collective {

class BoardTurn;
class BoardTree;
class NeighbourOrder;

/// Up to so many ranks, each reads all the others. More go through a BoardTree where they can.
inline constexpr int widest_flat_board = 16;

/// A rank's place at one lane of a board.
struct LaneSeat {
  LaneSeat(message::Endpoint& endpoint, std::vector<shm::Board::Member> members,
           shm::Board::Terms terms);
  ~LaneSeat();

  shm::Board board;
  shm::Copier copier;
  bool crowded;
  /// A shortcut has begun the round and made its post, and has left the rest to the algorithm.
  bool is_in_mid_round = false;
  IntrusiveList<BoardTurn> turns;
  std::shared_ptr<const NeighbourOrder> neighbours;  ///< Of the last neighbourhood collective.
};

/// A rank's place at the board of a communicator, of its ranks on one host, or of a persistent
/// operation. It touches no shared memory until a lane is used.
class BoardSeat {
 public:
  /// On the first board of each member, which takes no agreement.
  static OwnedSeat first(message::Endpoint& endpoint, const Side& members);

  /// On the boards that the members have offered. Null unless each has offered one.
  template <class OfferOf>
  static OwnedSeat agreed(message::Endpoint& endpoint, const Side& members, BoardClaim claim,
                          OfferOf offer_of) {
    std::vector<std::uint16_t> indices(static_cast<std::size_t>(members.size));
    shm::Round last_round = 0;
    for (int rank = 0; rank < members.size; ++rank) {
      const BoardOffer offer = offer_of(rank);
      if (offer.index == 0) return nullptr;
      indices[static_cast<std::size_t>(rank)] = offer.index;
      last_round = std::max<shm::Round>(last_round, offer.last_round);
    }
    OwnedSeat seat(new BoardSeat(endpoint, members));
    seat->indices_ = std::move(indices);
    seat->round_before_ = last_round;
    seat->stock_ = claim.release();
    return seat;
  }
  ~BoardSeat();

  LaneSeat& lane(shm::Lane which) {
    const std::unique_ptr<LaneSeat>& found = lanes_[static_cast<std::size_t>(which)];
    return found ? *found : open_lane(which);
  }

  /// As the functions of BoardTree.
  const BoardTree& tree_by_caches();
  const BoardTree& tree_by_brackets();

  // For the stock, which also asks after the members' group is gone.
  BoardStock* stock() const { return stock_; }
  int own_index() const { return indices_[static_cast<std::size_t>(members_.own_rank)]; }
  bool is_used() const { return lanes_[0] || lanes_[1]; }
  bool is_all_read() const;
  shm::Round last_round() const;

 private:
  BoardSeat(message::Endpoint& endpoint, const Side& members);
  [[gnu::noinline]] LaneSeat& open_lane(shm::Lane which);

  std::array<std::unique_ptr<LaneSeat>, shm::lane_count> lanes_;
  message::Endpoint& endpoint_;
  Side members_;
  std::vector<std::uint16_t> indices_;  ///< Of each member's board. Empty for the first.
  shm::Round round_before_ = 0;
  BoardStock* stock_ = nullptr;
  std::unique_ptr<const BoardTree> tree_by_caches_;
  std::unique_ptr<const BoardTree> tree_by_brackets_;
};

/// For a new intracommunicator on one node, whose ranks have exchanged offers while making it.
template <class OfferOf>
void adopt_board(Channel& channel, BoardClaim claim, OfferOf offer_of) {
  if (channel.local().size < 2) return;
  channel.adopt_board(
      BoardSeat::agreed(channel.endpoint(), channel.local(), std::move(claim), offer_of));
}

}  // namespace tutti::collective
