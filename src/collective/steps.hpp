#pragma once

#include <cstdint>

#include "collective/cost_model.hpp"

namespace tutti::collective {

/// How the ranks of an operation lie on hosts.
struct Crowd {
  enum class Order : std::uint8_t { blocks, round_robin, scattered };

  static Crowd on_one_host(int ranks) { return {ranks, 1, ranks, ranks}; }
  static Crowd on_a_host_each(int ranks, int abreast = 1) {
    return {ranks, ranks, 1, 1, Order::blocks, abreast};
  }

  int ranks = 0;
  int hosts = 0;
  int width = 0;  ///< The ranks of the largest host.
  int least_width = 0;
  Order order = Order::blocks;
  int abreast = 1;  ///< So many such operations run at once, between the same hosts.

  friend bool operator==(const Crowd&, const Crowd&) = default;
};

/// The steps that algorithms are made of: which Traffic each makes among a Crowd, and its time.
/// Distances are in ranks.
class Steps {
 public:
  using Traffic = CostModel::Traffic;

  Steps(const CostModel& costs, const Crowd& crowd) : costs_(costs), crowd_(crowd) {}

  /// Every rank sends so far ahead, round the circle.
  Traffic shift(int distance) const;
  /// Leaves of the ReductionTree send to those whose number differs in this bit.
  Traffic swap(int distance) const;
  /// That level of the ReductionTree sends towards a root.
  Traffic rise(int distance) const;
  /// The pairs of the ReductionTree, in one direction.
  Traffic pairing() const;
  /// Every rank sends to the next, again and again.
  Traffic ring() const;
  /// A level of a BinomialTree, in which one rank in twice the distance sends.
  Traffic level(int distance) const;
  /// The same, as each parent also sends to all its nearer children.
  Traffic fan(int distance) const;
  /// A level of the k-nomial tree, whose parents have so many `children`, `stride` apart.
  Traffic wide_fan(int stride, int children) const;
  /// Every rank sends to the one with its bits in reverse.
  Traffic shuffle() const;
  /// Messages that stay in their host: so many from one rank, and from all of its ranks.
  Traffic inside(int of_rank, int of_host) const;
  /// Roughly. Zero inside a host.
  int hosts_apart(int distance) const;
  /// Of leaves of the ReductionTree, at most.
  int ranks_apart(int leaves) const { return pairs() >= leaves ? 2 * leaves : leaves; }

  Count per_message() const {
    return crowd_.hosts > 1 ? costs_.per_message : costs_.per_message_inside;
  }
  Count arithmetic(Count bytes) const { return bytes * costs_.reduce_percent / 100; }
  Count latency(Count of_route, Count bytes) const;
  Count volume(Count bytes, Count load_percent) const;
  Count time(const Traffic& traffic, Count bytes) const;

  /// Between a root and the `others` ranks after it.
  Count star(Count bytes, int others) const;
  /// From every rank to each of the first `owners` ranks.
  Count all_pairs(Count bytes, int owners) const;

 protected:
  const CostModel& costs_;
  Crowd crowd_;

 private:
  const CostModel::Band& band(Count bytes) const;
  int pairs() const;
  bool has_hosts_as_branches() const;
  Traffic among_leaves(const CostModel::ByDistance& table, int distance, int senders) const;
  Count crowded(const Traffic& traffic, Count bytes, Count messages) const;
};

}  // namespace tutti::collective
