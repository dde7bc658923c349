#include "collective/channel.hpp"

#include <algorithm>
#include <vector>

#include "collective/board_turn.hpp"
#include "collective/operations.hpp"

namespace tutti::collective {
namespace {

// Agreeing on a board and touching its pages costs what it saves in about this many calls.
constexpr Count calls_before_board = 32;
/// After a rank had no board to spare.
constexpr Count calls_before_retry = 4096;
constexpr Count never = 0;

/// Board 0 of every rank is kept for MPI_COMM_WORLD.
int reserve_board(const shm::NodeMemory& memory, int node_rank, int members) {
  for (int index = 1; index < memory.boards_per_rank(); ++index) {
    shm::BoardMemory& board = memory.board(node_rank, index);
    if (board.visitors.load(std::memory_order_acquire) == 0) {
      board.reset(members);
      return index;
    }
  }
  return undefined;
}

}  // namespace

Channel::Channel(Services& services, ContextId context, Ref<const group::Group> local, int rank,
                 Ref<const group::Group> remote)
    : services_(services),
      endpoint_(services.endpoint),
      local_{local, context + 1, local->size(), rank},
      remote_{remote, context + 2, remote ? remote->size() : 0, rank},
      calls_until_board_(calls_before_board) {}

Channel::~Channel() = default;

void Channel::adopt_first_board() {
  if (could_share_board()) take_seat(std::vector<int>(static_cast<std::size_t>(local_.size), 0));
}

bool Channel::could_share_board() const {
  const platform::Bootstrap& bootstrap = endpoint_.platform().bootstrap;
  if (is_inter() || local_.size < 2 || local_.size > bootstrap.job().node_size) return false;
  for (int rank = 0; rank < local_.size; ++rank) {
    if (bootstrap.node_rank_of(local_.group->at(rank)) == undefined) return false;
  }
  return true;
}

void Channel::agree_on_board(Kind kind) {
  if (!could_share_board()) return;
  const shm::NodeMemory& memory = endpoint_.peers().node_memory();
  const int node_rank = endpoint_.platform().bootstrap.job().node_rank;
  std::vector<int> indices(static_cast<std::size_t>(local_.size));
  const int own_index = reserve_board(memory, node_rank, local_.size);
  indices[static_cast<std::size_t>(local_.own_rank)] = own_index;
  Execution execution(*this, kind, Form::blocking, next_tag());
  allgather(Peers(execution), {}, ReceiveBlocks::raw(indices.data(), sizeof(int))).await_resume();
  execution.throw_noted_error();
  if (std::ranges::find(indices, undefined) == indices.end()) {
    take_seat(indices);
    return;
  }
  if (own_index != undefined) memory.board(node_rank, own_index).visitors.store(0);
  calls_until_board_ = calls_before_retry;
}

void Channel::take_seat(std::span<const int> board_indices) {
  const platform::Platform& platform = endpoint_.platform();
  const shm::NodeMemory& memory = endpoint_.peers().node_memory();
  std::vector<shm::Board::Member> members;
  members.reserve(board_indices.size());
  for (int rank = 0; const int index : board_indices) {
    const int node_rank = platform.bootstrap.node_rank_of(local_.group->at(rank++));
    members.push_back({&memory.board(node_rank, index), &memory.presence(node_rank)});
  }
  seat_ = std::make_unique<BoardSeat>(std::move(members), local_.own_rank, platform);
  calls_until_board_ = never;
}

}  // namespace tutti::collective
