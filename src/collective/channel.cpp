#include "collective/channel.hpp"

#include <algorithm>
#include <vector>

#include "collective/board_seat.hpp"
#include "collective/cost_model.hpp"
#include "collective/host_layout.hpp"
#include "collective/offload.hpp"
#include "collective/operations.hpp"

namespace tutti::collective {
namespace {

/// A communicator that is used just once would not win back the time of agreeing on a board.
constexpr Count calls_before_board = 2;
/// Until then it agrees only in a call in which all ranks wait for each other anyway.
constexpr std::uint32_t most_calls_before_board = 32;
/// After a rank had no board to spare.
constexpr Count calls_before_retry = 4096;
/// A communicator that is used less would not win back the time of agreeing on its costs.
constexpr Count calls_before_costs = 32;
/// Two ranks may share a core for a while, or the network be busy. So there is a second chance.
constexpr Count calls_before_second_costs = 2048;
constexpr Count never = 0;
constexpr std::size_t recent_layouts = 8;

struct LateOffer {
  BoardOffer board;
  std::uint64_t nonblockings = 0;  ///< That the rank has started, without the board.
};

const CostModel* cost_model_of(const platform::Bootstrap& bootstrap) {
  const auto* source = dynamic_cast<const CostModelSource*>(&bootstrap);
  return source != nullptr ? &source->cost_model() : nullptr;
}

}  // namespace

Services::Services(message::Endpoint& rank_endpoint)
    : endpoint(rank_endpoint),
      tuning(endpoint.settings().algorithms, endpoint.settings().reproducible,
             cost_model_of(endpoint.platform().bootstrap)),
      boards(endpoint),
      offload(dynamic_cast<Offload*>(&endpoint.platform().bootstrap)) {}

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
      local_group_(std::move(local)),
      remote_group_(std::move(remote)),
      local_{local_group_.get(), context + 1, local_group_->size(), rank},
      own_group_{local_.group, local_.context, local_.size, rank},
      remote_{remote_group_.get(), context + 2, remote_group_ ? remote_group_->size() : 0, rank},
      calls_until_board_(calls_before_board),
      calls_until_costs_(calls_before_costs) {
  local_.is_whole = true;
  local_.faces_remote = is_inter();
}

Channel::~Channel() = default;

void Channel::adopt_first_board() {
  owns_first_board_ = true;
  nonblockings_before_lane_ = 0;
  if (could_share_board()) take_seat(BoardSeat::first(endpoint_, board_side()));
}

void Channel::adopt_board(OwnedSeat seat) {
  if (!seat) return;
  nonblockings_before_lane_ = 0;
  take_seat(std::move(seat));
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

Side Channel::board_side() const { return layout_ ? local_.own_host(*layout_) : own_group_; }

bool Channel::could_share_board() const {
  return (!is_inter() || layout_) && share_node(board_side());
}

bool Channel::share_node(const Side& side) const {
  const platform::Bootstrap& bootstrap = endpoint_.platform().bootstrap;
  if (side.size < 2 || side.size > bootstrap.job().node_size) return false;
  for (int rank = 0; rank < side.size; ++rank) {
    if (bootstrap.node_rank_of(side.process(rank)) == undefined) return false;
  }
  return true;
}

void Channel::agree_on_board(Kind kind) {
  if (!knows_layout_) find_layout();
  if (seat_ || !could_share_board()) return;
  if (!waits_for_all(kind) && operations_ + 1 < most_calls_before_board) {
    calls_until_board_ = 1;
    return;
  }
  const Side side = board_side();
  BoardClaim claim(services_.boards);
  std::vector<LateOffer> offers(static_cast<std::size_t>(side.size));
  offers[static_cast<std::size_t>(side.own_rank)] = {claim.offer(), nonblockings_};
  // Other hosts may not take this step, so it borrows the tag of the call that it precedes.
  Execution execution(*this, kind, Form::blocking, coming_tag());
  allgather(Peers(execution).within(side), {}, ReceiveBlocks::raw(offers.data(), sizeof(LateOffer)))
      .await_resume();
  execution.throw_noted_error();
  OwnedSeat seat = BoardSeat::agreed(endpoint_, side, std::move(claim), [&](int rank) {
    return offers[static_cast<std::size_t>(rank)].board;
  });
  if (!seat) {
    calls_until_board_ = calls_before_retry;
    return;
  }
  nonblockings_before_lane_ = std::ranges::max(offers, {}, &LateOffer::nonblockings).nonblockings;
  take_seat(std::move(seat));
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
  Execution execution(*this, kind, Form::blocking, coming_tag());
  calibrate(Peers(execution), &agreed, calibrated_ ? 2 : 1).await_resume();
  execution.throw_noted_error();
  services_.timings = agreed.timings;
  if (!calibrated_) calls_until_costs_ = calls_before_second_costs;
  calibrated_ = std::make_unique<const Calibrated>(
      Calibrated{costs_from(agreed.timings), static_cast<std::uint64_t>(agreed.nonblockings),
                 static_cast<std::uint64_t>(agreed.persistents), std::move(calibrated_)});
}

void Channel::take_seat(OwnedSeat seat) {
  seat_ = std::move(seat);
  if (!layout_) local_.seat = seat_.get();
  calls_until_board_ = never;
}

}  // namespace tutti::collective
