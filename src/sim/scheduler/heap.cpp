#include "sim/scheduler/heap.hpp"

#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <climits>
#include <csignal>
#include <new>
#include <system_error>

namespace tutti::sim {
namespace {

constexpr int growth_step = 32 * mebibyte;
/// A frame fits. Larger blocks are a light rank's, which may touch little of them, and on huge
/// pages they would take memory in full.
constexpr int largest_light_block = 132 * kibibyte;
/// This part of the machine's memory is kept, as the next step would only fault it in again.
constexpr Count parts_of_memory = 32;

std::byte* end_of_heap() { return static_cast<std::byte*>(sbrk(0)); }
Count offset_in(const void* address, Count page_bytes) {
  return std::bit_cast<std::intptr_t>(address) % page_bytes;
}

void fault_in(const std::stop_token& stop, int cpu, std::byte* first, const std::byte* end) {
  // The thread moves itself. If it has ended, pthread_setaffinity_np would move the caller instead.
  std::array<cpu_set_t, 8> cpus{};
  CPU_SET_S(cpu, sizeof cpus, cpus.data());
  sched_setaffinity(0, sizeof cpus, cpus.data());
  constexpr std::ptrdiff_t huge_page = 2 * mebibyte;
  for (; end - first >= huge_page && !stop.stop_requested(); first += huge_page) {
    madvise(first, huge_page, MADV_POPULATE_WRITE);
  }
}

}  // namespace

Heap::Heap(int spare_cpu)
    : spare_cpu_(spare_cpu),
      page_bytes_(sysconf(_SC_PAGESIZE)),
      most_kept_(sysconf(_SC_PHYS_PAGES) / parts_of_memory * page_bytes_),
      start_(end_of_heap() - offset_in(end_of_heap(), page_bytes_)),
      end_(end_of_heap()) {
  mallopt(M_TOP_PAD, growth_step);
  mallopt(M_MMAP_THRESHOLD, spare_cpu == undefined ? largest_light_block : growth_step);
  mallopt(M_MMAP_MAX, INT_MAX);
  mallopt(M_MXFAST, 0);  // Each large block would have them merged, long after they left the cache.
  mallopt(M_TRIM_THRESHOLD, -1);
}

void* Heap::allocate(Count bytes) {
  void* block = ::operator new(static_cast<std::size_t>(bytes));
  held_ += bytes;
  follow_growth();
  return block;
}

void Heap::follow_growth() {
  if (end_of_heap() <= end_) return;
  std::byte* first = end_ - offset_in(end_, page_bytes_);
  end_ = end_of_heap();
  madvise(start_, static_cast<std::size_t>(end_ - start_), MADV_HUGEPAGE);
  if (first - start_ < growth_step || spare_cpu_ == undefined) return;
  // The thread takes no signal, as those are to wake this one.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  try {
    faulting_ = std::jthread(fault_in, spare_cpu_, first, end_);
  } catch (const std::system_error&) {
    // The pages are then faulted in as they are used.
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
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
