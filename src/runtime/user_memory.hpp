#pragma once

#include <cstdlib>
#include <map>
#include <memory>

#include "base/types.hpp"

namespace tutti::runtime {

/// The blocks of MPI_Alloc_mem. It knows them all, so that it can refuse any other address.
class UserMemory {
 public:
  /// `alignment` is a power of two. Blocks start on a cache line in any case.
  void* allocate(Count bytes, Count alignment);
  /// Does nothing for null.
  void free(void* block);

 private:
  struct Deleter {
    void operator()(void* block) const { std::free(block); }
  };
  std::map<void*, std::unique_ptr<void, Deleter>> blocks_;
};

}  // namespace tutti::runtime
