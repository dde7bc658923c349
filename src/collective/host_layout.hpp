#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "group/group.hpp"
#include "platform/bootstrap.hpp"

namespace tutti::collective {

/// Which ranks of a group are on which host. It is the same on all of them.
///
/// Hosts are numbered in the order of their first ranks. A rank has a *place* among the ranks of
/// its host, and a *position* in the list of all ranks, host by host. Only an irregular layout
/// needs tables.
class HostLayout {
 public:
  /// Null if the ranks are all on one host, or all on different ones. Takes no communication.
  static std::shared_ptr<const HostLayout> find(const group::Group& group,
                                                const platform::Bootstrap& bootstrap);

  int ranks() const { return ranks_; }
  int hosts() const { return hosts_; }
  int smallest_host() const { return smallest_host_; }
  int largest_host() const { return largest_host_; }
  bool has_tables() const { return pattern_ == Pattern::listed; }
  bool is_round_robin() const { return pattern_ == Pattern::round_robin; }
  /// Whether every rank's position is the rank itself.
  bool is_consecutive() const {
    return pattern_ == Pattern::listed ? ranks_in_order_.empty() : pattern_ == Pattern::blocks;
  }
  /// Whether a ReductionTree in each host and one over the hosts make up that of all ranks.
  bool keeps_brackets() const { return keeps_brackets_; }

  /// The position of a host's first rank. `start(hosts())` is `ranks()`.
  int start(int host) const;
  int size_of(int host) const { return start(host + 1) - start(host); }
  int rank_at(int host, int place) const;
  int rank_at_position(int position) const;

  int host_of(int rank) const;
  int position_of(int rank) const;
  int place_of(int rank) const { return position_of(rank) - start(host_of(rank)); }

 private:
  enum class Pattern : std::uint8_t { blocks, round_robin, tiles, listed };
  class PatternFinder;

  /// One axis of a grid of ranks, which equal tiles divide, one for each host.
  struct Axis {
    int tile_size;
    int tiles;
  };

  HostLayout(Pattern pattern, int ranks, int hosts)
      : pattern_(pattern), ranks_(ranks), hosts_(hosts) {}

  int host_at_position(int position) const;
  int rank_in_tile(int host, int place) const;
  int position_in_tiles(int rank) const;
  bool splits_like_ranks(int first_host, int hosts) const;
  void summarise();

  Pattern pattern_;
  int ranks_;
  int hosts_;
  int smallest_host_ = 0;
  int largest_host_ = 0;
  bool keeps_brackets_ = false;

  // Blocks are of one width, but the first and the last may be cut short. A tile has `width_`
  // ranks.
  int width_ = 0;
  int missing_from_first_ = 0;
  std::vector<Axis> axes_;  ///< From the fastest.

  std::vector<int> starts_;
  std::vector<int> ranks_in_order_;  ///< Empty if the layout is consecutive, like `positions_`.
  std::vector<int> positions_;
};

}  // namespace tutti::collective
