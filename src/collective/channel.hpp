#pragma once

#include <limits>
#include <memory>
#include <vector>

#include "collective/board_stock.hpp"
#include "collective/calibration.hpp"
#include "collective/kind.hpp"
#include "collective/side.hpp"
#include "collective/tuning.hpp"
#include "group/group.hpp"
#include "message/endpoint.hpp"

namespace tutti::collective {

class Offload;
/// Remembers the layouts of the last few groups, as most communicators repeat another's group.
class RecentLayouts {
 public:
  /// As HostLayout::find.
  std::shared_ptr<const HostLayout> find(const group::Group& group,
                                         const platform::Bootstrap& bootstrap);

 private:
  struct Entry {
    group::Run members;
    std::shared_ptr<const HostLayout> layout;
  };

  std::vector<Entry> entries_;  ///< The one used last is at the back.
};

/// What all the collectives of one rank share.
struct Services {
  /// Throws if the `algorithms` setting is wrong.
  explicit Services(message::Endpoint& rank_endpoint);

  message::Endpoint& endpoint;
  Tuning tuning;
  RecentLayouts layouts;
  BoardStock boards;
  Timings timings;   ///< From the last calibration that this rank took part in.
  Offload* offload;  ///< Null if the platform has none.
};

/// The collective state of one communicator. It outlives the operations on it.
class Channel {
 public:
  /// `remote` is null for an intracommunicator. Making one takes no communication.
  Channel(Services& services, ContextId context, Ref<const group::Group> local, int rank,
          Ref<const group::Group> remote = {});
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  /// For the job's first MPI_COMM_WORLD, on every rank and before any other collective: lets it use
  /// shared memory from its first operation on, where other communicators have to agree on that.
  void adopt_first_board();
  /// The same for a seat of all its ranks that they have agreed on while making it, or for null.
  void adopt_board(OwnedSeat seat);

  Services& services() const { return services_; }
  message::Endpoint& endpoint() const { return endpoint_; }
  ContextId context() const { return local_.context - 1; }
  const Side& local() const { return local_; }
  /// The local group of an intercommunicator, for a step inside it.
  const Side& own_group() const { return own_group_; }
  const Side& remote() const { return remote_; }
  bool is_inter() const { return remote_.size > 0; }

  /// Of the local group, found on first use. Null if it has no hierarchy.
  const HostLayout* layout() {
    if (!knows_layout_) find_layout();
    return layout_.get();
  }
  /// Whether no two ranks of the local group share a host. False if their hosts are not known.
  bool has_host_for_each() {
    if (!knows_layout_) find_layout();
    return has_host_for_each_;
  }

  /// At the board of the ranks on this host, which are all ranks unless there is a `layout`. Null
  /// if they have none.
  BoardSeat* seat() const { return seat_.get(); }
  /// Whether it is an intracommunicator of several ranks that all share memory.
  bool is_on_one_node() const { return !is_inter() && share_node(local_); }

  /// Operations are started in the same order on all ranks, so counting them gives each a tag.
  /// Each form counts apart: persistent ones keep their tags for good, and some programs start a
  /// nonblocking one before a blocking one on one rank and after it on another.
  int next_tag() { return static_cast<int>(operations_++ % tag_range); }
  int coming_tag() const { return static_cast<int>(operations_ % tag_range); }
  int next_nonblocking_tag() { return static_cast<int>(tag_range + nonblockings_++ % tag_range); }
  int next_persistent_tag() { return static_cast<int>(2 * tag_range + persistents_++ % tag_range); }
  void skip_to_nonblocking(std::uint32_t number) { nonblockings_ = number; }

  /// Whether the nonblocking operation that took the last tag finds the same `seat` on all ranks.
  bool last_nonblocking_has_lane() const { return nonblockings_ > nonblockings_before_lane_; }

  /// Between the hosts of the local group. Null until they are known, and in a simulation.
  const LinkCosts* measured_costs() const { return calibrated_ ? &calibrated_->costs : nullptr; }
  /// The latest that all ranks have for the operation that took the last tag of its form. Some may
  /// have started it before a calibration, and others after. They last as long as the channel.
  const LinkCosts* costs_of_last_request(bool is_persistent) const {
    for (const Calibrated* known = calibrated_.get(); known != nullptr;
         known = known->earlier.get()) {
      const bool is_later = is_persistent ? persistents_ > known->persistents_before
                                          : nonblockings_ > known->nonblockings_before;
      if (is_later) return &known->costs;
    }
    return nullptr;
  }

  /// Precedes each blocking operation: a communicator that was made without a board gets one, and
  /// one that is used often gets the costs of its network.
  void count_blocking_call(Kind kind) {
    if (--calls_until_board_ == 0) [[unlikely]] {
      agree_on_board(kind);
    }
    if (--calls_until_costs_ == 0) [[unlikely]] {
      agree_on_costs(kind);
    }
  }

 private:
  static constexpr std::uint32_t tag_range = 1U << 29;

  struct Calibrated {
    LinkCosts costs;
    std::uint64_t nonblockings_before;
    std::uint64_t persistents_before;
    std::unique_ptr<const Calibrated> earlier;
  };

  void find_layout();
  /// The ranks that a board would serve.
  Side board_side() const;
  bool share_node(const Side& side) const;
  bool could_share_board() const;
  void agree_on_board(Kind kind);
  void agree_on_costs(Kind kind);
  void take_seat(OwnedSeat seat);

  Services& services_;
  message::Endpoint& endpoint_;
  Ref<const group::Group> local_group_;
  Ref<const group::Group> remote_group_;
  Side local_;
  Side own_group_;
  Side remote_;
  OwnedSeat seat_;
  std::shared_ptr<const HostLayout> layout_;
  std::unique_ptr<const Calibrated> calibrated_;
  bool knows_layout_ = false;
  bool has_host_for_each_ = false;
  bool owns_first_board_ = false;
  std::uint32_t operations_ = 0;
  std::uint64_t persistents_ = 0;
  std::uint64_t nonblockings_ = 0;
  std::uint64_t nonblockings_before_lane_ = std::numeric_limits<std::uint64_t>::max();
  Count calls_until_board_;
  Count calls_until_costs_;
};

}  // namespace tutti::collective
