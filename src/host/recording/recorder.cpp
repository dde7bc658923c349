#include "host/recording/recorder.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "os/system.hpp"

namespace tutti::host::recording {
namespace {

Cover read_cover(const os::Descriptor& file, const platform::JobInfo& job) {
  Cover cover{};
  if (pread(file.get(), &cover, sizeof cover, 0) != sizeof cover || cover.signature != signature) {
    fail(ErrorClass::other, "the launcher is of another version than the library");
  }
  if (cover.ranks != job.size) fail(ErrorClass::other, "the record is for another job");
  cover.spool.back() = '\0';
  return cover;
}

std::byte* map_part(const os::Descriptor& file, Count offset, Count bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), offset);
  if (start == MAP_FAILED) os::fail_to("map the record");
  // Where huge pages are the default, each part of the sheet would cost 2 MiB.
  madvise(start, bytes, MADV_NOHUGEPAGE);
  return static_cast<std::byte*>(start);
}

/// A process maps one sheet. Light ranks, which take turns in one process, may be more than it can
/// have mappings, so the second of them maps all sheets.
Sheet map_sheet(const os::Descriptor& file, const Cover& cover, int rank) {
  static constinit bool has_mapped = false;
  static constinit std::byte* whole_file = nullptr;
  const Count offset = Sheet::offset_of(rank, cover.budget);
  if (!std::exchange(has_mapped, true)) {
    return {map_part(file, offset, Sheet::bytes_for(cover.budget)), cover.budget};
  }
  if (whole_file == nullptr) {
    whole_file = map_part(file, 0, Sheet::offset_of(cover.ranks, cover.budget));
  }
  return {whole_file + offset, cover.budget};
}

}  // namespace

std::unique_ptr<SheetRecorder> start_recording(const platform::JobInfo& job, platform::Clock& clock,
                                               platform::Sites& sites) {
  const char* path = std::getenv(path_variable);
  if (path == nullptr || *path == '\0') return nullptr;
  try {
    const os::Descriptor file =
        os::checked_descriptor(open(path, O_RDWR | O_CLOEXEC), fmt::format("open {}", path));
    const Cover cover = read_cover(file, job);
    std::unique_ptr<SheetProfiler> profiler;
    if (cover.has_sheets) {
      profiler = std::make_unique<SheetProfiler>(map_sheet(file, cover, job.self.rank),
                                                 job.self.job, clock, sites);
    }
    std::unique_ptr<SpoolWriter> spool;
    if (cover.spool.front() != '\0') {
      spool = std::make_unique<SpoolWriter>(cover.spool.data(), job, clock);
    }
    return std::make_unique<SheetRecorder>(std::move(profiler), std::move(spool));
  } catch (const Error& error) {
    (void)std::fprintf(stderr, "tutti: warning: rank %d is not recorded: %s\n", job.self.rank,
                       error.what());
    return nullptr;
  }
}

}  // namespace tutti::host::recording
