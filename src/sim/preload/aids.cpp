// What <tutti/simulation.h> calls in a simulation.

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <map>
#include <mutex>
#include <vector>

#include "sim/exports.hpp"
#include "sim/preload/real.hpp"
#include "sim/preload/start.hpp"
#include "sim/preload/this_rank.hpp"
#include "tutti/simulation.h"

namespace tutti::sim {
namespace {

constexpr std::size_t fold_bytes = SharedSegment::fold_bytes;

/// Addresses that lie on the same pages, again and again. Light ranks all use the same few blocks,
/// as a process can have only some 65,000 mappings.
class FoldedBlocks {
 public:
  void* take(std::size_t bytes) {
    const std::lock_guard guard(mutex_);
    auto found = is_shared() ? find_unheld(bytes) : blocks_.end();
    if (found == blocks_.end()) {
      if (is_shared() && bytes <= SIZE_MAX / 2) bytes = std::bit_ceil(bytes);
      std::byte* start = map(bytes);
      if (start == nullptr) return nullptr;
      found = blocks_.emplace(start, Block{bytes, std::vector<bool>(holders())}).first;
    }
    found->second.is_held[holder()] = true;
    last_taken = found->first;
    return found->first;
  }

  void give_back(void* start) {
    const std::lock_guard guard(mutex_);
    const auto found = blocks_.find(static_cast<std::byte*>(start));
    if (found == blocks_.end()) return;
    found->second.is_held[holder()] = false;
    if (is_shared()) return;
    munmap(start, found->second.bytes);
    blocks_.erase(found);
  }

  bool contain(const std::byte* address) {
    const std::lock_guard guard(mutex_);
    const auto found = blocks_.lower_bound(address);
    return found != blocks_.end() && address < found->first + found->second.bytes;
  }

 private:
  struct Block {
    std::size_t bytes;
    std::vector<bool> is_held;  ///< By holder.
  };
  /// From the highest address down, which is the order in which the kernel hands them out.
  using Blocks = std::map<std::byte*, Block, std::greater<>>;

  static bool is_shared() {
    return this_rank.is_attached() && this_rank.segment().header().is_light;
  }
  static std::size_t holders() { return is_shared() ? this_rank.segment().header().ranks : 1; }
  static std::size_t holder() { return is_shared() ? this_rank.rank() : 0; }

  /// Ranks mostly allocate in the same order, so the search starts behind the rank's last block.
  Blocks::iterator find_unheld(std::size_t bytes) {
    const auto suits = [&](const Blocks::value_type& block) {
      return block.second.bytes >= bytes && !block.second.is_held[holder()];
    };
    const auto found = std::find_if(blocks_.upper_bound(last_taken), blocks_.end(), suits);
    return found != blocks_.end() ? found : std::ranges::find_if(blocks_, suits);
  }

  static std::byte* map(std::size_t bytes) {
    void* start =
        mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) return nullptr;
    auto* block = static_cast<std::byte*>(start);
    const int file = open_segment_file();
    bool is_mapped = file >= 0;
    for (std::size_t done = 0; is_mapped && done < bytes; done += fold_bytes) {
      is_mapped = mmap(block + done, std::min(fold_bytes, bytes - done), PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED;
    }
    if (file >= 0) close(file);
    if (!is_mapped) munmap(start, bytes);
    return is_mapped ? block : nullptr;
  }

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local std::byte* last_taken =
      nullptr;

  std::mutex mutex_;
  Blocks blocks_;
};

/// Null until the first block. Never destroyed, as exit handlers may free blocks.
constinit std::atomic<FoldedBlocks*> folded_blocks = nullptr;

void* allocate(std::size_t bytes) {
  static auto* const blocks = folded_blocks = new FoldedBlocks;
  void* block = blocks->take(std::max<std::size_t>(bytes, 1));
  if (block == nullptr) errno = ENOMEM;
  return block;
}

void release(void* block) {
  if (FoldedBlocks* blocks = folded_blocks) blocks->give_back(block);
}

void charge_seconds(double seconds) {
  if (this_rank.is_attached()) this_rank.timekeeper().charge(to_nanoseconds(seconds));
}

void charge_flops(double flops) {
  if (this_rank.is_attached())
    charge_seconds(flops / this_rank.segment().slot(this_rank.rank()).speed);
}

double seconds_charged() {
  charge_seconds(0);
  return to_seconds(this_rank.timekeeper().charged());
}

constexpr tutti_simulator aids{allocate, release, charge_flops, charge_seconds, seconds_charged};

}  // namespace

TUTTI_EXPORT bool tutti_simulation_is_folded(const void* address) {
  FoldedBlocks* blocks = folded_blocks;
  return blocks != nullptr && blocks->contain(static_cast<const std::byte*>(address));
}
static_assert(std::is_same_v<decltype(tutti_simulation_is_folded), IsFolded>);

TUTTI_EXPORT const tutti_simulator* tutti_simulation_aids_1() {
  return is_in_simulation() ? &aids : nullptr;
}

}  // namespace tutti::sim
