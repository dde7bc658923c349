#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace tutti::collective {

class HostLayout;

/// Pipelines work in segments of this size, which travel without a handshake.
inline constexpr std::int64_t segment_bytes = std::int64_t{64} * 1024;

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
};

/// The best algorithm that uses messages and takes no notice of hosts.
Algorithm best_flat(Family family, int ranks, std::int64_t bytes);

class Tuning {
 public:
  /// `forced` is the `algorithms` setting. Throws if it names something that does not exist.
  /// `reproducible` rules out the algorithms whose brackets depend on where the ranks are.
  explicit Tuning(std::string_view forced, bool reproducible = false);

  /// A board is best wherever there is one, unless something else is forced.
  bool allows_board(Family family) const {
    return forced_[static_cast<std::size_t>(family)] <= Algorithm::board;
  }
  /// The choice where there is no board.
  Algorithm choose(const Problem& problem) const;

 private:
  std::array<Algorithm, family_count> forced_{};
  bool reproducible_;
};

}  // namespace tutti::collective
