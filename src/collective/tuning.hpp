#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace tutti::collective {

class HostLayout;
struct CostModel;
struct LinkCosts;

/// Pipelines work in segments of this size, which travel without a handshake.
inline constexpr std::int64_t segment_bytes = std::int64_t{64} * 1024;

/// Of the `knomial` tree.
inline constexpr int knomial_radix = 4;

/// The operations that have several algorithms.
enum class Family : std::uint8_t {
  barrier,
  bcast,
  gather,
  scatter,
  allgather,
  alltoall,
  reduce,
  allreduce,
  reduce_scatter,
  scan,
};
inline constexpr std::size_t family_count = 10;

enum class Algorithm : std::uint8_t {
  automatic,
  flat,          ///< Like `automatic`, but never `hierarchical`.
  hierarchical,  ///< Inside each host, and across hosts.
  board,         ///< Through shared memory, in one hop or two. The choices above leave room for it.
  dissemination,
  tree,
  knomial,  ///< A tree that is half as deep, with three children at each level.
  chain,
  split,  ///< Each rank serves one part of the data.
  direct,
  bruck,
  ring,
  doubling,
  halving,
};

std::string_view name_of(Family family);
std::string_view name_of(Algorithm algorithm);
std::span<const Algorithm> algorithms_of(Family family);

/// What the choice of an algorithm depends on. All of it is equal on all ranks.
struct Problem {
  Family family;
  int ranks;
  std::int64_t bytes;  ///< Of one rank's block, or of the whole vector for bcast and reductions.
  const HostLayout* layout = nullptr;
  bool commutative = false;
  /// Without a `layout`: zero if the ranks are not known to have a host each. Otherwise, how many
  /// such operations run at once between those hosts.
  int rails = 0;
  int group_ranks = ranks;  ///< Of the whole group, if this is a step of a hierarchical algorithm.
  const LinkCosts* measured = nullptr;  ///< Between the hosts of the group.
};

class Tuning {
 public:
  /// `forced` is the `algorithms` setting. Throws if it names something that does not exist.
  /// `reproducible` rules out the algorithms whose brackets depend on where the ranks are.
  /// `simulated` outlives this, and is null in a real job.
  explicit Tuning(std::string_view forced, bool reproducible = false,
                  const CostModel* simulated = nullptr);
  ~Tuning();

  bool is_simulated() const { return simulated_ != nullptr; }
  /// A board is best wherever there is one, unless something else is forced.
  bool allows_board(Family family) const {
    return forced_[static_cast<std::size_t>(family)] <= Algorithm::board;
  }
  /// The choice where there is no board.
  Algorithm choose(const Problem& problem) const;
  /// Whether a hierarchical bcast or allgather passes through all ranks, host by host.
  bool goes_host_by_host(const Problem& problem) const;
  /// How many ranks of each host lead in a hierarchical allreduce.
  int rails(const Problem& problem) const;

 private:
  struct Plan;
  struct RecentPlans;

  /// `forced` is `automatic`, `flat` or `hierarchical`.
  Plan plan(const Problem& problem, Algorithm forced) const;

  std::array<Algorithm, family_count> forced_{};
  bool reproducible_;
  const CostModel* simulated_;
  mutable std::unique_ptr<RecentPlans> recent_;
};

}  // namespace tutti::collective
