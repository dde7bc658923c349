#include "runtime/user_memory.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"

namespace tutti::runtime {

void* UserMemory::allocate(Count bytes, Count alignment, platform::ProcessMemory* shared) {
  const Count step = std::max(alignment, cache_line);
  if (bytes <= std::numeric_limits<Count>::max() - step) {
    const Count whole = round_up(std::max(bytes, Count{1}), step);
    if (void* address = shared != nullptr ? shared->allocate(whole, step) : nullptr) {
      blocks_.emplace(address, Block{.shared = shared, .bytes = whole});
      return address;
    }
    Block block{std::unique_ptr<void, Deleter>(
        std::aligned_alloc(static_cast<std::size_t>(step), static_cast<std::size_t>(whole)))};
    if (void* address = block.private_memory.get()) {
      blocks_.emplace(address, std::move(block));
      return address;
    }
  }
  fail(ErrorClass::no_mem, "size is {}, and so much memory is not available", bytes);
}

void UserMemory::free(void* block) {
  if (block == nullptr) return;
  const auto entry = blocks_.extract(block);
  if (entry.empty()) {
    fail(ErrorClass::base, "base is {}, which is not from MPI_Alloc_mem or is freed already",
         block);
  }
  if (platform::ProcessMemory* shared = entry.mapped().shared) {
    shared->free(static_cast<std::byte*>(block), entry.mapped().bytes);
  }
}

}  // namespace tutti::runtime
