#pragma once

#include "platform/process_memory.hpp"

namespace tutti::host {

/// process_vm_readv and process_vm_writev.
class CrossMemory final : public platform::ProcessMemory {
 public:
  /// No other process holds `secret` at the same address.
  explicit CrossMemory(std::uint64_t secret) : secret_(secret) {}

  platform::MemoryCard own_card() override;
  bool can_reach(const platform::MemoryCard& other) override;
  bool read(const platform::MemoryCard& other, std::uintptr_t from, std::byte* to,
            Count bytes) override;
  bool write(const platform::MemoryCard& other, const std::byte* from, std::uintptr_t to,
             Count bytes) override;

 private:
  std::uint64_t secret_;
};

}  // namespace tutti::host
