#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/types.hpp"
#include "platform/presence.hpp"

namespace tutti::platform {

/// Names a byte of a process's mappable memory to the other processes of its node.
enum class MemoryKey : std::uint64_t { none };

/// The ways between the memories of two processes on one node: the kernel copies any bytes, and
/// blocks from `allocate` can be mapped. Either may work where the other does not.
///
/// Any threads may call at once, except that `allocate` and `free` must be alone.
class ProcessMemory {
 public:
  virtual ~ProcessMemory() = default;

  virtual MemoryCard own_card() = 0;

  // A copy that returns false may have moved some of the bytes.

  virtual bool can_reach(const MemoryCard& other) = 0;
  virtual bool read(const MemoryCard& other, std::uintptr_t from, std::byte* to, Count bytes) = 0;
  virtual bool write(const MemoryCard& other, const std::byte* from, std::uintptr_t to,
                     Count bytes) = 0;

  enum class Direction : bool { read, write };
  /// Bytes at an address of the other process, and their place in this one.
  struct Run {
    std::uintptr_t remote;
    std::byte* local;
    Count bytes;
  };
  /// Copies short runs, in order, with few system calls.
  virtual bool copy_runs(const MemoryCard& other, Direction direction, std::span<const Run> runs) {
    for (const Run& run : runs) {
      if (direction == Direction::read ? !read(other, run.remote, run.local, run.bytes)
                                       : !write(other, run.local, run.remote, run.bytes)) {
        return false;
      }
    }
    return true;
  }

  /// A mappable block, or null if the caller has to take private memory. `alignment` is a power of
  /// two, and both numbers are multiples of a cache line.
  virtual std::byte* allocate(Count bytes, Count alignment) = 0;
  virtual void free(std::byte* block, Count bytes) = 0;
  /// The key of `first`, or none unless all the bytes are mappable. It makes no system call.
  virtual MemoryKey key_of(const std::byte* first, Count bytes) const = 0;
  /// Where the bytes that the other process gave to `key_of` are in this one, or null. It needs no
  /// help from their owner, and makes system calls only for memory that it has not seen. The
  /// address is good until the owner frees the block, and there is nothing to unmap.
  virtual std::byte* map(const MemoryCard& other, MemoryKey key) = 0;
};

}  // namespace tutti::platform
