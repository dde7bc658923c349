#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <utility>
#include <vector>

#include "base/types.hpp"

namespace tutti {

/// Recycles the memory of requests, coroutine frames, held messages and temporaries, so that
/// steady traffic never reaches malloc. Blocks are aligned to a cache line.
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  void* allocate(std::size_t bytes) {
    if (bytes > largest_small || bypassed) [[unlikely]] {
      return allocate_large(bytes);
    }
    FreeBlock*& head = small_[lines_for(bytes)];
    if (head == nullptr) [[unlikely]] {
      return carve(lines_for(bytes));
    }
    return std::exchange(head, head->next);
  }

  /// `bytes` is what was asked of `allocate`.
  void deallocate(void* block, std::size_t bytes) {
    if (bytes > largest_small || bypassed) [[unlikely]] {
      deallocate_large(block, bytes);
      return;
    }
    FreeBlock*& head = small_[lines_for(bytes)];
    head = new (block) FreeBlock{head};
  }

  template <class T, class... Arguments>
  T* create(Arguments&&... arguments) {
    return new (allocate(sizeof(T))) T(std::forward<Arguments>(arguments)...);
  }

  template <class T>
  void destroy(T* object) {
    object->~T();
    deallocate(object, sizeof(T));
  }

 private:
  struct FreeBlock {
    FreeBlock* next;
  };

  // Recycling would hide a use after free from AddressSanitizer.
#if defined(__SANITIZE_ADDRESS__)
  static constexpr bool bypassed = true;
#elif defined(__has_feature)
  static constexpr bool bypassed = __has_feature(address_sanitizer);
#else
  static constexpr bool bypassed = false;
#endif
  static constexpr std::size_t largest_small = 1024;
  /// Large blocks kept for reuse. A fresh block costs a page fault per 4 KiB, more than filling it.
  static constexpr std::size_t max_cached_bytes = 32 * mebibyte;

  static constexpr std::size_t lines_for(std::size_t bytes) {
    return (bytes + cache_line - 1) / cache_line;
  }
  void* carve(std::size_t lines);
  void* allocate_large(std::size_t bytes);
  void deallocate_large(void* block, std::size_t bytes);

  std::array<FreeBlock*, largest_small / cache_line + 1> small_{};
  std::array<FreeBlock*, 26> large_{};  ///< By the logarithm of the size.
  std::size_t cached_bytes_ = 0;
  std::vector<void*> slabs_;
  std::byte* slab_rest_ = nullptr;
  std::size_t slab_rest_bytes_ = 0;
};

/// Uninitialised bytes from a Pool, given back at the end of their scope.
class Scratch {
 public:
  Scratch() = default;
  Scratch(Pool& pool, Count bytes)
      : pool_(&pool),
        bytes_(static_cast<std::size_t>(bytes)),
        data_(bytes > 0 ? static_cast<std::byte*>(pool.allocate(bytes_)) : nullptr) {}
  Scratch(Scratch&& other) noexcept
      : pool_(other.pool_), bytes_(other.bytes_), data_(std::exchange(other.data_, nullptr)) {}
  Scratch& operator=(Scratch&& other) noexcept {
    std::swap(pool_, other.pool_);
    std::swap(bytes_, other.bytes_);
    std::swap(data_, other.data_);
    return *this;
  }
  ~Scratch() {
    if (data_ != nullptr) pool_->deallocate(data_, bytes_);
  }

  std::byte* data() const { return data_; }
  Count size() const { return static_cast<Count>(bytes_); }

 private:
  Pool* pool_ = nullptr;
  std::size_t bytes_ = 0;
  std::byte* data_ = nullptr;
};

}  // namespace tutti
