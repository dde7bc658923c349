#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace tutti::collective {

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
  board,  ///< Through shared memory, in one hop or two.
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

/// Chooses algorithms, from values that are equal on all ranks of a communicator.
class Tuning {
 public:
  /// `forced` is the `algorithms` setting. Throws if it names something that does not exist.
  explicit Tuning(std::string_view forced);

  /// `bytes` is the size of one rank's block, or of the whole vector for bcast and reductions.
  Algorithm choose(Family family, int ranks, std::int64_t bytes, bool has_board) const {
    const Algorithm forced = forced_[static_cast<std::size_t>(family)];
    if (forced == Algorithm::automatic) [[likely]] {
      if (has_board) return Algorithm::board;
    } else if (forced != Algorithm::board || has_board) {
      return forced;
    }
    return best_by_messages(family, ranks, bytes);
  }

 private:
  static Algorithm best_by_messages(Family family, int ranks, std::int64_t bytes);

  std::array<Algorithm, family_count> forced_{};
};

}  // namespace tutti::collective
