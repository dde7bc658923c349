#include "collective/host_layout.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <unordered_map>

#include "collective/reduction_tree.hpp"
#include "collective/regular_hosts.hpp"

namespace tutti::collective {

/// Guesses a pattern from the first ranks and checks it against all, which takes no memory.
class HostLayout::PatternFinder {
 public:
  PatternFinder(const group::Group& group, const platform::Bootstrap& bootstrap)
      : group_(group), bootstrap_(bootstrap), ranks_(group.size()) {}

  HostLayout layout() const {
    const int first_block = block_from(0);
    if (first_block == ranks_) return {Pattern::round_robin, ranks_, 1};
    if (HostLayout guess = blocks(first_block);
        guess.width_ > 1 && (is_in_blocks() || is_right(guess))) {
      return guess;
    }
    if (HostLayout guess = round_robin(); is_right(guess)) return guess;
    if (std::optional<HostLayout> guess = tiles(); guess && is_right(*guess)) return *guess;
    return listed();
  }

 private:
  int id_of(int rank) const { return bootstrap_.host_of(group_.at(rank)); }

  bool is_in_blocks() const {
    const auto* blocks = dynamic_cast<const RegularHosts*>(&bootstrap_);
    const group::Run* run = group_.single_run();
    return blocks != nullptr && run != nullptr && run->stride == 1 &&
           run->job == bootstrap_.job().self.job && blocks->ranks_per_host() > 0;
  }

  int block_from(int first) const {
    const int id = id_of(first);
    int end = first + 1;
    while (end < ranks_ && id_of(end) == id) ++end;
    return end - first;
  }

  HostLayout blocks(int first_block) const {
    const int width = std::max(first_block, block_from(first_block));
    const int later_hosts = static_cast<int>(divide_up(ranks_ - first_block, width));
    HostLayout guess(Pattern::blocks, ranks_, 1 + later_hosts);
    guess.width_ = width;
    guess.missing_from_first_ = width - first_block;
    return guess;
  }

  HostLayout round_robin() const {
    const int id = id_of(0);
    int hosts = 1;
    while (hosts < ranks_ && id_of(hosts) != id) ++hosts;
    return {Pattern::round_robin, ranks_, hosts};
  }

  /// Along each axis from rank 0, a tile ends where the host changes, and the axis ends where that
  /// host comes again.
  std::optional<HostLayout> tiles() const {
    const int id = id_of(0);
    int stride = 1;
    const auto count_while = [&](bool on_first_host) {
      int count = 1;
      while (Count{count} * stride < ranks_ && (id_of(count * stride) == id) == on_first_host) {
        ++count;
      }
      return count;
    };
    HostLayout guess(Pattern::tiles, ranks_, 1);
    while (stride < ranks_) {
      Axis& axis = guess.axes_.emplace_back();
      for (int* count : {&axis.tile_size, &axis.tiles}) {
        *count = count_while(count == &axis.tile_size);
        if (ranks_ / stride % *count != 0) return std::nullopt;
        stride *= *count;
      }
      guess.hosts_ *= axis.tiles;
    }
    guess.width_ = ranks_ / guess.hosts_;
    return guess;
  }

  std::optional<int> id_of_tile(const HostLayout& guess, int host) const {
    const int id = id_of(guess.rank_in_tile(host, 0));
    for (int place = 1; place < guess.width_; ++place) {
      if (id_of(guess.rank_in_tile(host, place)) != id) return {};
    }
    return id;
  }

  /// The host of `count` ranks that are `stride` apart, if they have the same one. Every rank
  /// runs this loop over all ranks, so it steps through a strided group directly.
  std::optional<int> common_id(int first, int count, int stride) const {
    ProcessId process = group_.at(first);
    const int id = bootstrap_.host_of(process);
    if (const group::Run* run = group_.single_run()) {
      for (const int step = stride * run->stride; count > 1; --count) {
        process.rank += step;
        if (bootstrap_.host_of(process) != id) return {};
      }
    }
    for (int index = 1; index < count; ++index) {
      if (id_of(first + index * stride) != id) return {};
    }
    return id;
  }

  bool is_right(const HostLayout& guess) const {
    const bool in_blocks = guess.pattern_ == Pattern::blocks;
    bool ascending = true;
    for (int host = 0, start = 0, previous_id = 0; host < guess.hosts_; ++host) {
      const int size = guess.start(host + 1) - start;
      const std::optional<int> id =
          guess.pattern_ == Pattern::tiles
              ? id_of_tile(guess, host)
              : common_id(in_blocks ? start : host, size, in_blocks ? 1 : guess.hosts_);
      if (!id) return false;
      ascending = ascending && (host == 0 || previous_id < *id);
      previous_id = *id;
      start += size;
    }
    return ascending || hosts_are_distinct(guess);
  }

  bool hosts_are_distinct(const HostLayout& guess) const {
    std::vector<int> ids(guess.hosts_);
    for (int host = 0; host < guess.hosts_; ++host) ids[host] = id_of(guess.rank_at(host, 0));
    std::ranges::sort(ids);
    return std::ranges::adjacent_find(ids) == ids.end();
  }

  HostLayout listed() const {
    std::unordered_map<int, int> hosts_by_id;
    std::vector<int> hosts(ranks_);
    for (int rank = 0; rank < ranks_; ++rank) {
      const int next_host = static_cast<int>(hosts_by_id.size());
      hosts[rank] = hosts_by_id.try_emplace(id_of(rank), next_host).first->second;
    }
    HostLayout layout(Pattern::listed, ranks_, static_cast<int>(hosts_by_id.size()));
    layout.starts_.resize(hosts_by_id.size() + 1);
    for (const int host : hosts) ++layout.starts_[host + 1];
    std::partial_sum(layout.starts_.begin(), layout.starts_.end(), layout.starts_.begin());
    if (std::ranges::is_sorted(hosts)) return layout;

    std::vector<int> next_positions = layout.starts_;
    layout.positions_.resize(hosts.size());
    layout.ranks_in_order_.resize(hosts.size());
    for (int rank = 0; rank < ranks_; ++rank) {
      layout.positions_[rank] = next_positions[hosts[rank]]++;
      layout.ranks_in_order_[layout.positions_[rank]] = rank;
    }
    return layout;
  }

  const group::Group& group_;
  const platform::Bootstrap& bootstrap_;
  int ranks_;
};

std::shared_ptr<const HostLayout> HostLayout::find(const group::Group& group,
                                                   const platform::Bootstrap& bootstrap) {
  HostLayout layout = PatternFinder(group, bootstrap).layout();
  if (layout.hosts_ == 1 || layout.hosts_ == layout.ranks_) return nullptr;
  layout.summarise();
  return std::make_shared<const HostLayout>(std::move(layout));
}

void HostLayout::summarise() {
  smallest_host_ = largest_host_ = size_of(hosts_ - 1);
  // In a pattern, no host is larger or smaller than all of the first two and the last.
  for (int host = 0; host < (has_tables() ? hosts_ : 2); ++host) {
    smallest_host_ = std::min(smallest_host_, size_of(host));
    largest_host_ = std::max(largest_host_, size_of(host));
  }
  const bool equal_powers_of_two =
      smallest_host_ == largest_host_ && std::has_single_bit(static_cast<unsigned>(largest_host_));
  keeps_brackets_ = is_consecutive() && (equal_powers_of_two || splits_like_ranks(0, hosts_));
}

// Each branch of a ReductionTree is the ReductionTree of its ranks, so it is enough to compare
// where the two trees fork, down to single hosts.
bool HostLayout::splits_like_ranks(int first_host, int hosts) const {
  if (hosts == 1) return true;
  const int left_hosts = ReductionTree(hosts).left_ranks();
  const int ranks = start(first_host + hosts) - start(first_host);
  return start(first_host + left_hosts) - start(first_host) == ReductionTree(ranks).left_ranks() &&
         splits_like_ranks(first_host, left_hosts) &&
         splits_like_ranks(first_host + left_hosts, hosts - left_hosts);
}

int HostLayout::start(int host) const {
  switch (pattern_) {
    case Pattern::blocks: return std::clamp(host * width_ - missing_from_first_, 0, ranks_);
    case Pattern::tiles: return host * width_;
    case Pattern::round_robin: return host * (ranks_ / hosts_) + std::min(host, ranks_ % hosts_);
    default: return starts_[host];
  }
}

int HostLayout::rank_at(int host, int place) const {
  if (pattern_ == Pattern::round_robin) return place * hosts_ + host;
  return rank_at_position(start(host) + place);
}

int HostLayout::rank_at_position(int position) const {
  if (pattern_ == Pattern::tiles) return rank_in_tile(position / width_, position % width_);
  if (pattern_ != Pattern::round_robin) {
    return is_consecutive() ? position : ranks_in_order_[position];
  }
  const int host = host_at_position(position);
  return (position - start(host)) * hosts_ + host;
}

int HostLayout::host_of(int rank) const {
  return pattern_ == Pattern::round_robin ? rank % hosts_ : host_at_position(position_of(rank));
}

int HostLayout::position_of(int rank) const {
  if (pattern_ == Pattern::round_robin) return start(rank % hosts_) + rank / hosts_;
  if (pattern_ == Pattern::tiles) return position_in_tiles(rank);
  return is_consecutive() ? rank : positions_[rank];
}

int HostLayout::rank_in_tile(int host, int place) const {
  int rank = 0;
  for (int stride = 1; const Axis& axis : axes_) {
    rank += stride * (host % axis.tiles * axis.tile_size + place % axis.tile_size);
    stride *= axis.tiles * axis.tile_size;
    host /= axis.tiles;
    place /= axis.tile_size;
  }
  return rank;
}

int HostLayout::position_in_tiles(int rank) const {
  int position = 0;
  for (int place_stride = 1, host_stride = width_; const Axis& axis : axes_) {
    position += rank % axis.tile_size * place_stride;
    rank /= axis.tile_size;
    position += rank % axis.tiles * host_stride;
    rank /= axis.tiles;
    place_stride *= axis.tile_size;
    host_stride *= axis.tiles;
  }
  return position;
}

int HostLayout::host_at_position(int position) const {
  switch (pattern_) {
    case Pattern::tiles: return position / width_;
    case Pattern::blocks: return (position + missing_from_first_) / width_;
    case Pattern::round_robin: {
      // The first hosts have one rank more than the others.
      const int fewer = ranks_ / hosts_;
      return std::max(position / (fewer + 1), (position - ranks_ % hosts_) / fewer);
    }
    default:
      return static_cast<int>(std::ranges::upper_bound(starts_, position) - starts_.begin()) - 1;
  }
}

}  // namespace tutti::collective
