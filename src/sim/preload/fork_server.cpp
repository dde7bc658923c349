#include "sim/preload/fork_server.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <bit>
#include <cerrno>
#include <cstring>
#include <span>

namespace tutti::sim {
namespace {

/// Mapping more than this ahead would cost each fork more than it saves.
constexpr std::size_t largest_premapped_segment = 2 * mebibyte;
constexpr std::size_t most_premapped = 6 * mebibyte;

struct Premapping {
  int memory;  ///< The process's own, as a file.
  std::size_t bytes = 0;
};

/// A rank takes some fifty page faults to map the code that it runs. A fork copies the page tables
/// of a mapping that has a private page, so this maps the code and gives each part of it one.
int premap(dl_phdr_info* object, std::size_t /*size*/, void* state) {
  Premapping& premapping = *static_cast<Premapping*>(state);
  const auto page = static_cast<std::uintptr_t>(getauxval(AT_PAGESZ));
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & (PF_R | PF_W)) != PF_R ||
        segment.p_filesz == 0 || segment.p_filesz > largest_premapped_segment ||
        premapping.bytes + segment.p_filesz > most_premapped) {
      continue;
    }
    premapping.bytes += segment.p_filesz;
    const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr;
    madvise(std::bit_cast<void*>(start - start % page), segment.p_filesz + start % page,
            MADV_POPULATE_READ);
    const char same = *std::bit_cast<const char*>(start);
    // If the kernel refuses, the ranks only start more slowly.
    if (pwrite(premapping.memory, &same, 1, static_cast<off_t>(start)) != 1) return 1;
  }
  return 0;
}

}  // namespace

// Only the very process that the scheduler started may stand in for all ranks, and only while
// nothing of the program has run: the C library sets `environ` before any constructor but this
// one's.
bool is_fork_server(SharedSegment segment) {
  const auto* program = std::bit_cast<const char*>(getauxval(AT_EXECFN));
  return environ == nullptr && segment.header().fork_server == getpid() && program != nullptr &&
         std::strcmp(program, segment.header().program.data()) == 0 &&
         !segment.header().fork_server_is_open.exchange(true);
}

int fork_ranks(SharedSegment segment) {
  if (Premapping premapping{open("/proc/self/mem", O_WRONLY | O_CLOEXEC)}; premapping.memory >= 0) {
    dl_iterate_phdr(premap, &premapping);
    close(premapping.memory);
  }
  for (int rank = 0; rank < segment.header().ranks; ++rank) {
    const pid_t child = fork();
    if (child < 0) {
      segment.header().fork_error = errno;
      _exit(1);
    }
    segment.slot(rank).process = child == 0 ? getpid() : child;
    if (child == 0) return rank;
    if (rank == 0) {
      close(STDIN_FILENO);
      open("/dev/null", O_RDONLY);
    }
  }
  _exit(0);
}

}  // namespace tutti::sim
