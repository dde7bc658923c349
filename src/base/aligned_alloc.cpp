// Some allocators that users preload, such as conda-forge's jemalloc, replace `free` but not
// `aligned_alloc`, and crash on its blocks. The linker sends Tutti's calls here instead, and those
// of its private C++ runtime.

#include <algorithm>
#include <cstdlib>

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" void* __wrap_aligned_alloc(std::size_t alignment, std::size_t bytes) {
  void* block = nullptr;
  return posix_memalign(&block, std::max(alignment, sizeof(void*)), bytes) == 0 ? block : nullptr;
}
