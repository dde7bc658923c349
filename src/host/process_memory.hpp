#pragma once

#include "host/heap/peer_heaps.hpp"
#include "host/heap/shared_heap.hpp"
#include "platform/process_memory.hpp"

namespace tutti::host {

/// process_vm_readv and process_vm_writev, and a heap in an anonymous file.
class CrossMemory final : public platform::ProcessMemory {
 public:
  /// No other process holds `secret` at the same address.
  CrossMemory(std::uint64_t secret, bool shares_heap, int host_ranks)
      : secret_(secret), heap_(shares_heap, host_ranks) {}

  platform::MemoryCard own_card() override;
  bool can_reach(const platform::MemoryCard& other) override;
  bool read(const platform::MemoryCard& other, std::uintptr_t from, std::byte* to,
            Count bytes) override;
  bool write(const platform::MemoryCard& other, const std::byte* from, std::uintptr_t to,
             Count bytes) override;
  bool copy_runs(const platform::MemoryCard& other, Direction direction,
                 std::span<const Run> runs) override;

  std::byte* allocate(Count bytes, Count alignment) override {
    return heap_.allocate(bytes, alignment);
  }
  void free(std::byte* block, Count bytes) override { heap_.free(block, bytes); }
  platform::MemoryKey key_of(const std::byte* first, Count bytes) const override {
    return heap_.key_of(first, bytes);
  }
  std::byte* map(const platform::MemoryCard& other, platform::MemoryKey key) override {
    return peer_heaps_.map(other, key);
  }

 private:
  std::uint64_t secret_;
  SharedHeap heap_;
  PeerHeaps peer_heaps_;
};

}  // namespace tutti::host
