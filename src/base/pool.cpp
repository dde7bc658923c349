#include "base/pool.hpp"

#include <algorithm>
#include <bit>

namespace tutti {
namespace {

void* allocate_aligned(std::size_t bytes) {
  return ::operator new(bytes, std::align_val_t{cache_line});
}

void free_aligned(void* block) { ::operator delete(block, std::align_val_t{cache_line}); }

}  // namespace

Pool::~Pool() {
  for (void* slab : slabs_) free_aligned(slab);
  for (FreeBlock* head : large_) {
    while (head != nullptr) free_aligned(std::exchange(head, head->next));
  }
}

void* Pool::carve(std::size_t lines) {
  const std::size_t bytes = std::max<std::size_t>(lines, 1) * cache_line;
  if (slab_rest_bytes_ < bytes) {
    // Slabs start small, as most of a simulation's many ranks need little.
    const std::size_t slab_bytes = 4 * kibibyte << std::min<std::size_t>(slabs_.size(), 4);
    slab_rest_ = static_cast<std::byte*>(slabs_.emplace_back(allocate_aligned(slab_bytes)));
    slab_rest_bytes_ = slab_bytes;
  }
  slab_rest_bytes_ -= bytes;
  return std::exchange(slab_rest_, slab_rest_ + bytes);
}

void* Pool::allocate_large(std::size_t bytes) {
  if (bypassed || bytes > max_cached_bytes) return allocate_aligned(bytes);
  FreeBlock*& head = large_[std::bit_width(bytes - 1)];
  if (head == nullptr) return allocate_aligned(std::bit_ceil(bytes));
  cached_bytes_ -= std::bit_ceil(bytes);
  return std::exchange(head, head->next);
}

void Pool::deallocate_large(void* block, std::size_t bytes) {
  if (bypassed || cached_bytes_ + std::bit_ceil(bytes) > max_cached_bytes) {
    free_aligned(block);
    return;
  }
  FreeBlock*& head = large_[std::bit_width(bytes - 1)];
  head = new (block) FreeBlock{head};
  cached_bytes_ += std::bit_ceil(bytes);
}

}  // namespace tutti
