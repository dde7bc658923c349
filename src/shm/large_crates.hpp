#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "platform/packet.hpp"

namespace tutti::shm {

class NodeMemory;

using platform::LargeCrate;

/// The large crates that one endpoint holds. They carry the pieces of long messages.
///
/// Like a small crate, a large one stays with the rank that has read it, which then writes to lines
/// that are in its cache. But these belong to the whole node, so what came from one peer can go on
/// to another, and their memory grows with the ranks and not with the pairs. Those that nobody
/// holds lie in a pool, with a share for each rank.
class LargeCrates {
 public:
  static constexpr Count crate_bytes = 64 * kibibyte;
  /// The string instruction copies fastest between equal places in a cache line. So a payload
  /// starts where its source does, as its destination often will, and a crate has a page to spare
  /// for that.
  static std::uint8_t start_for(const std::byte* source) {
    return static_cast<std::uint8_t>(std::bit_cast<std::uintptr_t>(source) % cache_line);
  }
  static constexpr int most_held = 32;

  LargeCrates(const NodeMemory& memory, int node_rank, int ranks, bool crowded);
  LargeCrates(const LargeCrates&) = delete;
  LargeCrates& operator=(const LargeCrates&) = delete;
  ~LargeCrates();

  /// A rank that only sends would get none but cold crates, which are no better than an arena. So
  /// unless it insists, it draws few from the pool once it has had its share.
  enum class Need : bool { if_cheap, insists };
  /// Tries to hold so many, and returns how many of them it does.
  int gather(Count wanted, Need need = Need::if_cheap) {
    return wanted <= std::ssize(held_) ? static_cast<int>(wanted) : draw(wanted, need);
  }
  /// The one that came last, which is the likeliest to be in the cache. It must hold one.
  LargeCrate take() {
    const LargeCrate crate = held_.back();
    held_.pop_back();
    return crate;
  }
  /// For a crate that has been read.
  void keep(LargeCrate crate);

  std::byte* at(LargeCrate crate, Count start) {
    if (crates_ == nullptr) [[unlikely]] {
      map(true);
    }
    return crates_ + static_cast<Count>(crate) * stride + start;
  }

 private:
  static constexpr Count stride = crate_bytes + 4 * kibibyte;

  struct alignas(2 * cache_line) Share {
    std::atomic<std::uint32_t> drawn;  ///< A bit for each crate.
  };

  int draw(Count wanted, Need need);
  bool draw_from(int rank);
  void give_back(LargeCrate crate);
  bool map(bool is_required);

  std::vector<LargeCrate> held_;
  std::byte* crates_ = nullptr;
  Share* shares_ = nullptr;
  const NodeMemory& memory_;
  int node_rank_;
  int ranks_;
  int per_rank_;
  int most_kept_;
  int lender_;    ///< The rank whose share is tried after this one's.
  Count budget_;  ///< For drawing.
  bool is_unavailable_;
};

}  // namespace tutti::shm
