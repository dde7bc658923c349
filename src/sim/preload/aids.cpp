// What <tutti/simulation.h> calls in a simulation.

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>

#include "sim/preload/real.hpp"
#include "sim/preload/start.hpp"
#include "sim/preload/this_rank.hpp"
#include "tutti/simulation.h"

namespace tutti::sim {
namespace {

constexpr std::size_t fold_bytes = SharedSegment::fold_bytes;

/// A block's size is kept in a page of its own before it, as any rank may overwrite the rest.
std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

void release(void* block) {
  if (block == nullptr) return;
  std::byte* start = static_cast<std::byte*>(block) - page_bytes();
  munmap(start, *reinterpret_cast<std::size_t*>(start));
}

bool fold(std::byte* block, std::size_t bytes) {
  const int file = open_segment_file();
  bool folded = file >= 0;
  for (std::size_t done = 0; folded && done < bytes; done += fold_bytes) {
    folded = mmap(block + done, std::min(fold_bytes, bytes - done), PROT_READ | PROT_WRITE,
                  MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED;
  }
  if (file >= 0) close(file);
  return folded;
}

void* allocate(std::size_t bytes) {
  const std::size_t total = bytes + page_bytes();
  void* start = total < bytes ? MAP_FAILED
                              : mmap(nullptr, total, PROT_NONE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start != MAP_FAILED) {
    std::byte* block = static_cast<std::byte*>(start) + page_bytes();
    if (mprotect(start, page_bytes(), PROT_READ | PROT_WRITE) == 0 && fold(block, bytes)) {
      *static_cast<std::size_t*>(start) = total;
      return block;
    }
    munmap(start, total);
  }
  errno = ENOMEM;
  return nullptr;
}

void charge_seconds(double seconds) {
  if (this_rank.is_attached()) this_rank.timekeeper().charge(to_nanoseconds(seconds));
}

void charge_flops(double flops) {
  if (this_rank.is_attached())
    charge_seconds(flops / this_rank.segment().slot(this_rank.rank()).speed);
}

double seconds_charged() {
  charge_seconds(0);
  return to_seconds(this_rank.timekeeper().charged());
}

constexpr tutti_simulator aids{allocate, release, charge_flops, charge_seconds, seconds_charged};

}  // namespace

TUTTI_EXPORT const tutti_simulator* tutti_simulation_aids_1() {
  return is_in_simulation() ? &aids : nullptr;
}

}  // namespace tutti::sim
