#include "collective/channel.hpp"

#include <algorithm>
#include <vector>

#include "collective/board_turn.hpp"
#include "collective/cost_model.hpp"
#include "collective/host_layout.hpp"
#include "collective/operations.hpp"

namespace tutti::collective {
namespace {

// Agreeing on a board and touching its pages costs what it saves in about this many calls.
constexpr Count calls_before_board = 32;
/// After a rank had no board to spare.
constexpr Count calls_before_retry = 4096;
/// A communicator that is used less would not win back the time of agreeing on its costs.
constexpr Count calls_before_costs = 32;
/// Two ranks may share a core for a while, or the network be busy. So there is a second chance.
constexpr Count calls_before_second_costs = 2048;
constexpr Count never = 0;
constexpr std::size_t recent_layouts = 8;

/// What each rank tells the others when they agree on a board.
struct BoardOffer {
  Count index = undefined;
  std::uint64_t nonblockings = 0;  ///< That it has started, without the board.
};

bool is_vacant(const shm::BoardMemory& lane) {
  return lane.visitors.load(std::memory_order_acquire) == 0;
}

/// Board 0 of every rank is kept for MPI_COMM_WORLD.
int reserve_board(const shm::NodeMemory& memory, int node_rank, int members) {
  for (int index = 1; index < memory.boards_per_rank(); ++index) {
    shm::BoardLanes& board = memory.board(node_rank, index);
    if (is_vacant(board.blocking) && is_vacant(board.nonblocking)) {
      board.blocking.reset(members);
      board.nonblocking.reset(members);
      return index;
    }
  }
  return undefined;
}

void release_board(shm::BoardLanes& board) {
  board.blocking.visitors.store(0);
  board.nonblocking.visitors.store(0);
}

const CostModel* cost_model_of(const platform::Bootstrap& bootstrap) {
  const auto* source = dynamic_cast<const CostModelSource*>(&bootstrap);
  return source != nullptr ? &source->cost_model() : nullptr;
}

}  // namespace

Services::Services(message::Endpoint& rank_endpoint)
    : endpoint(rank_endpoint),
      tuning(endpoint.settings().algorithms, endpoint.settings().reproducible,
             cost_model_of(endpoint.platform().bootstrap)),
      deputy(endpoint.platform().bootstrap.job().deputy) {}

std::shared_ptr<const HostLayout> RecentLayouts::find(const group::Group& group,
                                                      const platform::Bootstrap& bootstrap) {
  // A reference to the group would keep its handle valid, so only plain runs are remembered.
  const group::Run* members = group.single_run();
  if (members == nullptr) return HostLayout::find(group, bootstrap);
  const auto known = std::ranges::find(entries_, *members, &Entry::members);
  if (known != entries_.end()) {
    std::rotate(known, known + 1, entries_.end());
  } else {
    if (entries_.size() == recent_layouts) entries_.erase(entries_.begin());
    entries_.push_back({*members, HostLayout::find(group, bootstrap)});
  }
  return entries_.back().layout;
}

Channel::Channel(Services& services, ContextId context, Ref<const group::Group> local, int rank,
                 Ref<const group::Group> remote)
    : services_(services),
      endpoint_(services.endpoint),
      local_{local, context + 1, local->size(), rank},
      remote_{remote, context + 2, remote ? remote->size() : 0, rank},
      calls_until_board_(calls_before_board),
      calls_until_costs_(calls_before_costs) {}

Channel::~Channel() = default;

void Channel::adopt_first_board() {
  owns_first_board_ = true;
  nonblockings_before_lane_ = 0;
  if (could_share_board()) take_seat(std::vector<int>(static_cast<std::size_t>(board_side().size)));
}

void Channel::find_layout() {
  const platform::Bootstrap& bootstrap = endpoint_.platform().bootstrap;
  const int hosts = bootstrap.job().host_count;
  // A rank knows the hosts of its own job only.
  if (hosts > 1 && !local_.group->spans_jobs()) {
    if (hosts < bootstrap.job().size) layout_ = services_.layouts.find(*local_.group, bootstrap);
    has_host_for_each_ = !layout_ && bootstrap.host_of(local_.process(0)) !=
                                         bootstrap.host_of(local_.process(local_.size - 1));
  }
  knows_layout_ = true;
  if (layout_ && owns_first_board_) adopt_first_board();
}

Side Channel::board_side() const { return layout_ ? local_.own_host(*layout_) : local_; }

bool Channel::could_share_board() const {
  const platform::Bootstrap& bootstrap = endpoint_.platform().bootstrap;
  const Side side = board_side();
  if ((is_inter() && !layout_) || side.size < 2 || side.size > bootstrap.job().node_size) {
    return false;
  }
  for (int rank = 0; rank < side.size; ++rank) {
    if (bootstrap.node_rank_of(side.process(rank)) == undefined) return false;
  }
  return true;
}

void Channel::agree_on_board(Kind kind) {
  if (!knows_layout_) find_layout();
  if (seat_ || !could_share_board()) return;
  const Side side = board_side();
  const shm::NodeMemory& memory = endpoint_.peers().node_memory();
  const int node_rank = endpoint_.platform().bootstrap.job().node_rank;
  std::vector<BoardOffer> offers(static_cast<std::size_t>(side.size));
  const int own_index = reserve_board(memory, node_rank, side.size);
  offers[static_cast<std::size_t>(side.own_rank)] = {own_index, nonblockings_};
  // Other hosts may not take this step, so it borrows the tag of the call that it precedes.
  Execution execution(*this, kind, Form::blocking, static_cast<int>(operations_ % tag_range));
  allgather(Peers(execution).within(side), {},
            ReceiveBlocks::raw(offers.data(), sizeof(BoardOffer)))
      .await_resume();
  execution.throw_noted_error();
  std::vector<int> indices;
  indices.reserve(offers.size());
  for (const BoardOffer& offer : offers) indices.push_back(static_cast<int>(offer.index));
  if (std::ranges::find(indices, undefined) == indices.end()) {
    nonblockings_before_lane_ =
        std::ranges::max(offers, {}, &BoardOffer::nonblockings).nonblockings;
    take_seat(indices);
    return;
  }
  if (own_index != undefined) release_board(memory.board(node_rank, own_index));
  calls_until_board_ = calls_before_retry;
}

void Channel::agree_on_costs(Kind kind) {
  if (is_inter() || services_.tuning.is_simulated()) return;
  if (layout() == nullptr && !has_host_for_each()) return;
  // The root of a broadcast, for one, must not start to wait for the others.
  if (!waits_for_all(kind)) {
    calls_until_costs_ = 1;
    return;
  }
  Calibration agreed{services_.timings, static_cast<Count>(nonblockings_),
                     static_cast<Count>(persistents_)};
  // With the tag and the kind of the call that it precedes, so that a report of a deadlock or of
  // different calls names that one.
  Execution execution(*this, kind, Form::blocking, static_cast<int>(operations_ % tag_range));
  calibrate(Peers(execution), &agreed, calibrated_ ? 2 : 1).await_resume();
  execution.throw_noted_error();
  services_.timings = agreed.timings;
  if (!calibrated_) calls_until_costs_ = calls_before_second_costs;
  calibrated_ = std::make_unique<const Calibrated>(
      Calibrated{costs_from(agreed.timings), static_cast<std::uint64_t>(agreed.nonblockings),
                 static_cast<std::uint64_t>(agreed.persistents), std::move(calibrated_)});
}

void Channel::take_seat(std::span<const int> board_indices) {
  const platform::Platform& platform = endpoint_.platform();
  const shm::NodeMemory& memory = endpoint_.peers().node_memory();
  const Side side = board_side();
  std::vector<shm::Board::Member> blocking;
  std::vector<shm::Board::Member> nonblocking;
  for (int rank = 0; const int index : board_indices) {
    const int node_rank = platform.bootstrap.node_rank_of(side.process(rank++));
    shm::BoardLanes& board = memory.board(node_rank, index);
    blocking.push_back({&board.blocking, &memory.presence(node_rank)});
    nonblocking.push_back({&board.nonblocking, &memory.presence(node_rank)});
  }
  seat_ = std::make_unique<BoardSeat>(std::move(blocking), std::move(nonblocking), side.own_rank,
                                      endpoint_);
  if (!layout_) local_.seat = seat_.get();
  calls_until_board_ = never;
}

}  // namespace tutti::collective
