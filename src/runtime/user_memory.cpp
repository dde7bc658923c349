#include "runtime/user_memory.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace tutti::runtime {

void* UserMemory::allocate(Count bytes, Count alignment) {
  const auto step = static_cast<std::size_t>(std::max(alignment, cache_line));
  const auto wanted = static_cast<std::size_t>(std::max(bytes, Count{1}));
  std::unique_ptr<void, Deleter> block(std::aligned_alloc(step, (wanted + step - 1) / step * step));
  if (!block) fail(ErrorClass::no_mem, "size is {}, and so much memory is not available", bytes);
  void* address = block.get();
  blocks_.emplace(address, std::move(block));
  return address;
}

void UserMemory::free(void* block) {
  if (block != nullptr && blocks_.erase(block) == 0) {
    fail(ErrorClass::base, "base is {}, which is not from MPI_Alloc_mem or is freed already",
         block);
  }
}

}  // namespace tutti::runtime
