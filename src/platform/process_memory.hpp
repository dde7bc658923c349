#pragma once

#include <cstddef>
#include <cstdint>

#include "base/types.hpp"
#include "platform/presence.hpp"

namespace tutti::platform {

/// Copies straight between the memories of two processes on one node. A copy that returns false may
/// have moved some of the bytes.
class ProcessMemory {
 public:
  virtual ~ProcessMemory() = default;

  virtual MemoryCard own_card() = 0;
  virtual bool can_reach(const MemoryCard& other) = 0;
  virtual bool read(const MemoryCard& other, std::uintptr_t from, std::byte* to, Count bytes) = 0;
  virtual bool write(const MemoryCard& other, const std::byte* from, std::uintptr_t to,
                     Count bytes) = 0;
};

}  // namespace tutti::platform
