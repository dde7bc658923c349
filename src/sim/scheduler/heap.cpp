#include "sim/scheduler/heap.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <new>

namespace tutti::sim {
namespace {

constexpr int growth_step = 32 * mebibyte;
/// This part of the machine's memory is kept, as the next step would only fault it in again.
constexpr Count parts_of_memory = 32;

std::byte* end_of_heap() { return static_cast<std::byte*>(sbrk(0)); }
Count offset_in(const void* address, Count page_bytes) {
  return std::bit_cast<std::intptr_t>(address) % page_bytes;
}

}  // namespace

Heap::Heap()
    : page_bytes_(sysconf(_SC_PAGESIZE)),
      most_kept_(sysconf(_SC_PHYS_PAGES) / parts_of_memory * page_bytes_),
      start_(end_of_heap() - offset_in(end_of_heap(), page_bytes_)),
      end_(end_of_heap()) {
  mallopt(M_TOP_PAD, growth_step);
  mallopt(M_MMAP_THRESHOLD, growth_step);
  mallopt(M_TRIM_THRESHOLD, -1);
}

void* Heap::allocate(Count bytes) {
  void* block = ::operator new(static_cast<std::size_t>(bytes));
  held_ += bytes;
  if (end_of_heap() > end_) {
    end_ = end_of_heap();
    madvise(start_, static_cast<std::size_t>(end_ - start_), MADV_HUGEPAGE);
  }
  return block;
}

void Heap::free(void* block, Count bytes) {
  if (held_ > most_kept_ && bytes > 2 * page_bytes_) {
    const Count head = page_bytes_ - offset_in(block, page_bytes_);
    std::byte* first_page = static_cast<std::byte*>(block) + head;
    const auto length = static_cast<std::size_t>((bytes - head) / page_bytes_ * page_bytes_);
    // Without the first, which splits it, no part of a huge page is freed until memory runs out.
    madvise(first_page, length, MADV_COLD);
    madvise(first_page, length, MADV_DONTNEED);
  }
  held_ -= bytes;
  ::operator delete(block);
}

}  // namespace tutti::sim
