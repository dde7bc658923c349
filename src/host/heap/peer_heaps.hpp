#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "host/heap/segment.hpp"

namespace tutti::host {

/// This process's mappings of the SharedHeaps of others. They stay until it ends, and hold no
/// descriptor. Finding one takes no lock and writes nothing.
class PeerHeaps {
 public:
  PeerHeaps() = default;
  PeerHeaps(const PeerHeaps&) = delete;
  PeerHeaps& operator=(const PeerHeaps&) = delete;
  ~PeerHeaps();

  /// As platform::ProcessMemory::map.
  std::byte* map(const platform::MemoryCard& owner, platform::MemoryKey key);

 private:
  /// Linux allows a process 65,530 mappings, and most must be left to the program.
  static constexpr std::size_t most_mappings = 4096;

  struct Mapping {
    std::uint64_t inode = 0;
    HeapSegment segment;
    std::byte* start = nullptr;  ///< Null if the kernel has refused.
  };
  using Slot = std::atomic<const Mapping*>;
  using Table = std::array<Slot, 2 * most_mappings>;

  /// The slot with that mapping, or the empty one where it belongs; and what it held.
  static std::pair<Slot*, const Mapping*> find(Table& table, std::uint64_t inode,
                                               HeapSegment segment);
  const Mapping* add(const platform::MemoryCard& owner, HeapSegment segment);

  std::atomic<Table*> table_ = nullptr;  ///< Made on first use.
  std::mutex mutex_;                     ///< For adding.
  std::unique_ptr<Table> own_table_;
  std::vector<std::unique_ptr<Mapping>> mappings_;
  Count mapped_bytes_ = 0;
};

}  // namespace tutti::host
