#pragma once

#include <cstdlib>
#include <map>
#include <memory>

#include "base/types.hpp"
#include "platform/process_memory.hpp"

namespace tutti::runtime {

/// The blocks of MPI_Alloc_mem. It knows them all, so that it can refuse any other address.
class UserMemory {
 public:
  /// `alignment` is a power of two. Blocks start on a cache line in any case. They come from
  /// `shared` if that is not null and has any, so that the node's other ranks can map them.
  void* allocate(Count bytes, Count alignment, platform::ProcessMemory* shared);
  /// Does nothing for null.
  void free(void* block);

 private:
  struct Deleter {
    void operator()(void* block) const { std::free(block); }
  };
  struct Block {
    std::unique_ptr<void, Deleter> private_memory;
    platform::ProcessMemory* shared = nullptr;  ///< Owns the block otherwise.
    Count bytes = 0;
  };
  std::map<void*, Block> blocks_;
};

}  // namespace tutti::runtime
