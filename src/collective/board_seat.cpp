#include "collective/board_seat.hpp"

#include "collective/board_tree.hpp"
#include "collective/board_turn.hpp"

namespace tutti::collective {
namespace {

/// How many posts an arena holds. There may be many communicators, persistent operations and ranks,
/// so beyond the first few they get less memory, and long posts cannot run as far ahead.
constexpr Count usual_arena_depth = 32;
constexpr Count frugal_arena_depth = 4;
constexpr int usual_boards = 8;

/// Empty if they are not known.
std::vector<platform::Seat> seats_of(const Side& members, const platform::Bootstrap& bootstrap) {
  std::vector<platform::Seat> seats;
  for (int rank = 0; rank < members.size; ++rank) {
    const std::optional<platform::Seat> seat = bootstrap.seat_of(members.process(rank));
    if (!seat) return {};
    seats.push_back(*seat);
  }
  return seats;
}

}  // namespace

LaneSeat::LaneSeat(message::Endpoint& endpoint, std::vector<shm::Board::Member> members,
                   shm::Board::Terms terms)
    : board(endpoint.peers().node_memory(), std::move(members), terms, endpoint.platform().waiting),
      copier(endpoint.platform().clock, endpoint.settings().bypass_cache),
      crowded(endpoint.platform().waiting.crowded()) {}

LaneSeat::~LaneSeat() = default;

BoardSeat::BoardSeat(message::Endpoint& endpoint, const Side& members)
    : endpoint_(endpoint), members_(members) {}

BoardSeat::~BoardSeat() = default;

OwnedSeat BoardSeat::first(message::Endpoint& endpoint, const Side& members) {
  return OwnedSeat(new BoardSeat(endpoint, members));
}

LaneSeat& BoardSeat::open_lane(shm::Lane which) {
  const platform::Bootstrap& bootstrap = endpoint_.platform().bootstrap;
  std::vector<shm::Board::Member> members;
  members.reserve(static_cast<std::size_t>(members_.size));
  for (int rank = 0; rank < members_.size; ++rank) {
    members.emplace_back(bootstrap.node_rank_of(members_.process(rank)),
                         indices_.empty() ? 0 : indices_[static_cast<std::size_t>(rank)]);
  }
  const bool is_frugal =
      members_.size > widest_flat_board || (!indices_.empty() && own_index() >= usual_boards);
  const shm::Board::Terms terms{members_.own_rank, which, round_before_,
                                is_frugal ? frugal_arena_depth : usual_arena_depth};
  std::unique_ptr<LaneSeat>& lane = lanes_[static_cast<std::size_t>(which)];
  lane = std::make_unique<LaneSeat>(endpoint_, std::move(members), terms);
  return *lane;
}

const BoardTree& BoardSeat::tree_by_caches() {
  if (!tree_by_caches_) {
    tree_by_caches_ = std::make_unique<BoardTree>(BoardTree::by_caches(
        members_.own_rank, members_.size, seats_of(members_, endpoint_.platform().bootstrap)));
  }
  return *tree_by_caches_;
}

const BoardTree& BoardSeat::tree_by_brackets() {
  if (!tree_by_brackets_) {
    tree_by_brackets_ = std::make_unique<BoardTree>(BoardTree::by_brackets(
        members_.own_rank, members_.size, seats_of(members_, endpoint_.platform().bootstrap)));
  }
  return *tree_by_brackets_;
}

bool BoardSeat::is_all_read() const {
  return std::ranges::all_of(lanes_,
                             [](const auto& lane) { return !lane || lane->board.is_all_read(); });
}

shm::Round BoardSeat::last_round() const {
  shm::Round last = 0;
  for (const auto& lane : lanes_) {
    if (lane) last = std::max(last, lane->board.round());
  }
  return last;
}

}  // namespace tutti::collective
