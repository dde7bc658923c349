#include "collective/estimate.hpp"

#include <bit>

#include "collective/reduction_tree.hpp"

namespace tutti::collective {
namespace {

/// A sender has at least this much credit, so a pipeline waits for a latency no more often.
constexpr Count least_credit = 4 * segment_bytes;

/// The sum over the distances 1, 2, 4, ... below `limit`.
template <class Step>
Count over_doublings(int limit, Step step) {
  Count sum = 0;
  for (Count distance = 1; distance < limit; distance *= 2) sum += step(static_cast<int>(distance));
  return sum;
}

/// The slowest way through a BinomialTree. `step` gets a child's distance and its reach.
template <class Step>
Count along_tree(int ranks, Step step) {
  Count longest = 0;
  Count above = 0;
  while (ranks > 1) {
    const auto farthest = static_cast<int>(std::bit_floor(static_cast<unsigned>(ranks - 1)));
    const Count nearer = over_doublings(farthest, [&](int child) { return step(child, child); });
    longest = std::max(longest, above + nearer);
    ranks -= farthest;
    above += step(farthest, ranks);
  }
  return std::max(longest, above);
}

/// Each function is named after the algorithm, or the part of one, whose time it gives.
class Estimator : Steps {
 public:
  Estimator(const CostModel& costs, const Crowd& crowd)
      : Steps(costs, crowd), ranks_(crowd.ranks), leaves_(ReductionTree(ranks_).leaves()) {}

  using Steps::arithmetic;

  Count direct(Count block) const { return star(block, ranks_ - 1); }

  Count dissemination() const {
    return over_doublings(ranks_, [&](int distance) { return time(shift(distance), 0); });
  }

  /// No message wraps round the circle, so the slowest chain is that of a tree.
  Count doubling_scan(Count bytes) const {
    return over_doublings(ranks_, [&](int distance) {
      Traffic traffic = shift(distance);
      traffic.latency = level(distance).latency;
      return time(traffic, bytes);
    });
  }

  Count tree_bcast(Count bytes) const {
    return along_tree(ranks_, [&](int distance, int /*reach*/) {
      // The nearer children have a head start on the link.
      Traffic traffic = fan(distance);
      traffic.load_percent -= (traffic.load_percent - level(distance).load_percent) / 4;
      return time(traffic, bytes);
    });
  }

  /// The slowest way leads through the root's farthest child, or else through the one before it.
  Count knomial_bcast(Count bytes, int ranks) const {
    if (ranks == 1) return 0;
    int stride = 1;
    Count full_subtree = 0;
    for (; stride <= (ranks - 1) / knomial_radix; stride *= knomial_radix) {
      full_subtree += wide_hop(stride, knomial_radix - 1, bytes);
    }
    const int children = (ranks - 1) / stride;
    const Count hop = wide_hop(stride, children, bytes);
    return std::max(full_subtree + (children > 1 ? hop : 0),
                    hop + knomial_bcast(bytes, ranks - children * stride));
  }

  Count tree_gather(Count block) const {
    const Count path = along_tree(
        ranks_, [&](int distance, int reach) { return time(level(distance), reach * block); });
    // The farthest child of an uneven tree sends while the others do, maybe over the same link.
    const Traffic lone = level(leaves_);
    const bool collides = ranks_ > leaves_ && fan(leaves_).load_percent > lone.load_percent;
    return path + (collides ? volume((ranks_ - leaves_) * block, lone.load_percent) : 0);
  }

  Count tree_scatter(Count block) const {
    return along_tree(ranks_, [&](int distance, int reach) {
      // The nearer children together get one block less than the distance.
      Traffic traffic = fan(distance);
      const Count lone = level(distance).load_percent;
      traffic.load_percent = std::min(traffic.load_percent, lone + lone * (distance - 1) / reach);
      return time(traffic, reach * block);
    });
  }

  Count bruck_allgather(Count block) const {
    return over_doublings(ranks_, [&](int distance) {
      // Ranks whose blocks wrap round the end send two messages, and fall out of step.
      Traffic traffic = shift(distance);
      if (crowd_.hosts > 1) traffic.load_percent += traffic.load_percent / 5;
      return time(traffic, std::min(distance, ranks_ - distance) * block);
    });
  }

  Count doubling_allgather(Count block) const {
    return fold_pairs(block) + fold_pairs(ranks_ * block) +
           over_doublings(leaves_, [&](int distance) {
             const int blocks = distance + std::min(distance, ranks_ - leaves_);
             return time(swap(distance), blocks * block);
           });
  }

  /// If few parts have data, no rank of an uneven circle needs all the steps to get them.
  Count circulate_parts(Count part, int owners) const {
    const bool skips_step = ranks_ > leaves_ && 2 * owners < ranks_;
    return bruck_allgather(part) - (skips_step ? time(ring(), part) : 0);
  }

  Count ring_allgather(Count block) const { return (ranks_ - 1) * time(ring(), block); }

  Count bruck_alltoall(Count block) const {
    return over_doublings(ranks_, [&](int distance) {
      const Count period = Count{2} * distance;
      const Count moving =
          ranks_ / period * distance + std::max<Count>(ranks_ % period - distance, 0);
      return time(shift(distance), moving * block);
    });
  }

  Count direct_alltoall(Count block) const {
    const Count rounds = divide_up(ranks_, exchanges_at_once);
    if (rounds == 1 || crowd_.hosts == 1) {
      return rounds * all_pairs(block, std::min(ranks_, exchanges_at_once));
    }
    // A round's shifts spread over the links better than one does, if they go to several hosts. If
    // not, the ranks of a host are at different shifts, which collide.
    const Traffic& one = costs_.any_shift;
    const bool spreads = 2 * crowd_.width < exchanges_at_once;
    const Count load_percent =
        spreads ? (one.load_percent + costs_.all_pairs.load_percent) / 2 : one.load_percent * 5 / 4;
    const Count of_host = Count{crowd_.width} * crowd_.abreast * (ranks_ - crowd_.width);
    return rounds * latency((one.latency + 3 * one.longest_latency) / 4, block) +
           volume(block, load_percent * of_host) + Count{2} * ranks_ * per_message();
  }

  Count tree_reduce(Count bytes) const {
    Count filling = over_doublings(leaves_, [&](int distance) {
      return first_burst(rise(distance), hosts_apart(ranks_apart(distance)) == 0, bytes);
    });
    if (ranks_ > leaves_) filling += first_burst(pairing(), hosts_apart(1) == 0, bytes);
    Traffic at_root = fan(leaves_ / 2);
    const int children = std::countr_zero(static_cast<unsigned>(leaves_));
    at_root.load_percent = std::max(at_root.load_percent, inside(children, 1).load_percent);
    // A parent takes a segment from each child in turn, so one that is out of credit stays so.
    return filling + later_bursts(at_root, crowd_.hosts == 1, bytes, segment_bytes);
  }

  Count chain(Count bytes) const {
    const Count credit = std::max(costs_.burst_bytes, least_credit);
    if (crowd_.order != Crowd::Order::blocks) {
      return (ranks_ - 1) * first_burst(ring(), false, bytes) +
             later_bursts(ring(), false, bytes, credit);
    }
    const Traffic near = inside(1, crowd_.width);
    const Traffic far = costs_.next;
    return (ranks_ - crowd_.hosts) * first_burst(near, true, bytes) +
           (crowd_.hosts - 1) * first_burst(far, false, bytes) +
           later_bursts(crowd_.hosts == 1 ? near : far, crowd_.hosts == 1, bytes, credit);
  }

  Count fold_pairs(Count bytes) const { return ranks_ > leaves_ ? time(pairing(), bytes) : 0; }

  Count doubling(Count bytes) const {
    return over_doublings(leaves_, [&](int distance) { return time(swap(distance), bytes); });
  }

  Count halve(Count bytes) const {
    return over_doublings(leaves_,
                          [&](int distance) { return time(swap(distance), bytes / 2 / distance); });
  }

  /// Ranks without a part send an empty message, which does not wait for the reduction.
  Count gather_parts(Count bytes, int owners) const {
    return (owners > 1 ? star(bytes / owners, owners - 1) : 0) + (ranks_ - owners) * per_message();
  }

  Count deal_out(Count part) const { return time(shuffle(), part); }

  Count reduce_own_parts(Count bytes, int owners) const {
    return all_pairs_in_rounds(divide_up(bytes, owners), bytes_per_round(ranks_), owners);
  }

  /// The busiest links carry as much as between all pairs, but a rank has half the messages.
  Count direct_scan(Count bytes) const {
    return all_pairs_in_rounds(bytes, bytes_per_scan_round(ranks_), ranks_) -
           ranks_ * per_message();
  }

 private:
  /// A parent starts its messages one after another.
  Count wide_hop(int stride, int children, Count bytes) const {
    return time(wide_fan(stride, children), bytes) + (children - 1) * per_message();
  }

  Count all_pairs_in_rounds(Count bytes, Count piece, int owners) const {
    return bytes / piece * all_pairs(piece, owners) +
           (bytes % piece > 0 ? all_pairs(bytes % piece, owners) : 0);
  }

  Count burst_of(Count bytes) const {
    return std::min(std::max(costs_.burst_bytes, segment_bytes), bytes);
  }

  /// For `bytes` in segments. Where nothing is shared, they all take as long as one.
  Count in_segments(const Traffic& traffic, bool is_inside, Count bytes) const {
    const Count segment = std::clamp<Count>(bytes, 1, segment_bytes);
    const Count each = volume(segment, traffic.load_percent);
    if (is_inside && costs_.sharing == CostModel::Sharing::none) return each;
    return each * (bytes / segment) + each * (bytes % segment) / segment;
  }

  /// One stage of a pipeline that fills.
  Count first_burst(const Traffic& traffic, bool is_inside, Count bytes) const {
    return latency(traffic.latency, std::min(bytes, segment_bytes)) + 2 * per_message() +
           in_segments(traffic, is_inside, burst_of(bytes));
  }

  /// The slowest stage of a pipeline that is full.
  Count later_bursts(const Traffic& traffic, bool is_inside, Count bytes,
                     Count bytes_per_wait) const {
    const Count rest = bytes - burst_of(bytes);
    if (rest == 0) return 0;
    return divide_up(rest, bytes_per_wait) * latency(traffic.longest_latency, segment_bytes) +
           in_segments(traffic, is_inside, rest);
  }

  int ranks_;
  int leaves_;
};

Count estimate_movement(const Estimator& time, Family family, Algorithm algorithm, Count block) {
  using enum Algorithm;
  switch (family) {
    case Family::gather: return algorithm == tree ? time.tree_gather(block) : time.direct(block);
    case Family::scatter: return algorithm == tree ? time.tree_scatter(block) : time.direct(block);
    case Family::allgather:
      if (algorithm == doubling) return time.doubling_allgather(block);
      return algorithm == ring ? time.ring_allgather(block) : time.bruck_allgather(block);
    default: return algorithm == bruck ? time.bruck_alltoall(block) : time.direct_alltoall(block);
  }
}

Count estimate_reduction(const Estimator& time, int ranks, Family family, Algorithm algorithm,
                         Count bytes) {
  using enum Algorithm;
  const int owners = owners_of(bytes, ranks);
  const Count part = divide_up(bytes, ranks);
  switch (family) {
    case Family::scan:
      if (algorithm == direct) return time.direct_scan(bytes);
      return algorithm == chain ? time.chain(bytes) : time.doubling_scan(bytes);
    case Family::reduce:
      if (algorithm == tree) return time.tree_reduce(bytes);
      if (algorithm == halving) return time.fold_pairs(bytes) + 2 * time.halve(bytes);
      return time.reduce_own_parts(bytes, owners) + time.gather_parts(bytes, owners);
    case Family::allreduce:
      if (algorithm == doubling) return 2 * time.fold_pairs(bytes) + time.doubling(bytes);
      if (algorithm == halving) return 2 * (time.fold_pairs(bytes) + time.halve(bytes));
      return time.reduce_own_parts(bytes, owners) + time.circulate_parts(part, owners);
    default:
      if (algorithm == direct) return time.reduce_own_parts(bytes, ranks);
      return time.fold_pairs(bytes) + time.halve(bytes) + time.deal_out(part);
  }
}

/// The bytes that the busiest rank reduces.
Count bytes_reduced(int ranks, Family family, Algorithm algorithm, Count bytes) {
  const ReductionTree tree(ranks);
  const Count rounds = std::bit_width(static_cast<unsigned>(ranks - 1));
  switch (algorithm) {
    case Algorithm::tree:
    case Algorithm::doubling: return rounds * bytes;
    case Algorithm::halving: return bytes - bytes / tree.leaves() + (tree.is_pair(0) ? bytes : 0);
    case Algorithm::chain: return bytes;
    default: return family == Family::scan ? (ranks - 1) * bytes : bytes - bytes / ranks;
  }
}

}  // namespace

Count estimate(const CostModel& costs, const Crowd& crowd, Family family, Algorithm algorithm,
               Count bytes) {
  using enum Algorithm;
  const int ranks = crowd.ranks;
  if (ranks < 2) return 0;
  const Estimator time(costs, crowd);
  switch (family) {
    case Family::barrier: return time.dissemination();
    case Family::bcast:
      if (algorithm == tree) return time.tree_bcast(bytes);
      if (algorithm == knomial) return time.knomial_bcast(bytes, ranks);
      if (algorithm == chain) return time.chain(bytes);
      return time.tree_scatter(divide_up(bytes, ranks)) +
             (algorithm == doubling ? time.doubling_allgather(divide_up(bytes, ranks))
                                    : time.bruck_allgather(divide_up(bytes, ranks)));
    case Family::scan:
    case Family::reduce:
    case Family::allreduce:
    case Family::reduce_scatter:
      return estimate_reduction(time, ranks, family, algorithm, bytes) +
             time.arithmetic(bytes_reduced(ranks, family, algorithm, bytes));
    default: return estimate_movement(time, family, algorithm, bytes);
  }
}

}  // namespace tutti::collective
