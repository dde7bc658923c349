#include "host/files/nfs.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <vector>

#include "host/files/errors.hpp"

namespace tutti::host::posix {
namespace {

/// Enough for the client to keep many of its requests, of up to 1 MiB each, under way.
constexpr Count largest_buffer = 16 * mebibyte;

/// One run of memory that stands in for the first bytes of several.
class BounceBuffer {
 public:
  explicit BounceBuffer(std::span<const MemoryRun> runs) : runs_(runs) {
    for (const MemoryRun& run : runs) whole_.bytes += run.bytes;
    whole_.bytes = std::min(whole_.bytes, largest_buffer);
    memory_ = std::make_unique_for_overwrite<std::byte[]>(static_cast<std::size_t>(whole_.bytes));
    whole_.address = memory_.get();
  }

  std::span<const MemoryRun> whole() const { return {&whole_, 1}; }

  void gather() const {
    for_each_part(whole_.bytes, [](const MemoryRun& part, std::byte* place) {
      std::copy_n(part.address, part.bytes, place);
    });
  }
  void scatter(Count bytes) const {
    for_each_part(bytes, [](const MemoryRun& part, const std::byte* place) {
      std::copy_n(place, part.bytes, part.address);
    });
  }

 private:
  template <class Visit>
  void for_each_part(Count bytes, Visit visit) const {
    Count done = 0;
    for (const MemoryRun& run : runs_) {
      const Count length = std::min(run.bytes, bytes - done);
      visit({run.address, length}, whole_.address + done);
      done += length;
    }
  }

  std::span<const MemoryRun> runs_;
  std::unique_ptr<std::byte[]> memory_;
  MemoryRun whole_{nullptr, 0};
};

/// Goes down from the first folder, as each decides what the next name means.
void revalidate_folders(const std::string& path, int& links_left) {
  for (std::size_t start = 0; start < path.size();) {
    const std::size_t end = std::min(path.find('/', start), path.size());
    const std::string folder = path.substr(0, start);
    const std::string entry = path.substr(0, end);
    const bool is_name = end > start;
    start = end + 1;
    if (!is_name) continue;
    // A client that finds a folder changed drops the names that it has cached in it.
    struct statx status {};
    statx(AT_FDCWD, folder.empty() ? "." : folder.c_str(), AT_STATX_FORCE_SYNC, STATX_CTIME,
          &status);
    std::string target(PATH_MAX, '\0');
    const ssize_t length = readlink(entry.c_str(), target.data(), target.size());
    if (length <= 0 || links_left-- <= 0) continue;
    target.resize(static_cast<std::size_t>(length));
    revalidate_folders(target.starts_with('/') ? target : folder + target, links_left);
  }
}

}  // namespace

// A direct read that meets the end of the file leaves the reply's padding behind the data.
Count NfsFile::read(Offset offset, std::span<const MemoryRun> to) {
  const BounceBuffer buffer(to);
  const Count bytes = File::read(offset, buffer.whole());
  buffer.scatter(bytes);
  return bytes;
}

// Each run of memory would become a request of its own.
Count NfsFile::write(Offset offset, std::span<const MemoryRun> from) {
  if (from.size() == 1) return File::write(offset, from);
  const BounceBuffer buffer(from);
  buffer.gather();
  return File::write(offset, buffer.whole());
}

void NfsFile::try_to_write_together(std::span<platform::Piece> pieces) {
  // Giving the queue back to the kernel takes as long as many requests do.
  constexpr std::size_t fewest_pieces = 16;
  if (pieces.size() < fewest_pieces) return;
  if (pieces.back().offset + pieces.back().memory.bytes > size_limit()) return;
  queue_.try_to_write(descriptor(), pieces);
}

void NfsFile::notice_removal() { revalidate_path(path()); }

// Before NFS 4.2, posix_fallocate would send a request for each block, and trust a cached size.
void NfsFile::allocate(Count bytes) {
  if (persistently([&] { return fallocate(descriptor(), 0, 0, bytes); }) == 0) return;
  if (errno != EOPNOTSUPP) fail_with(errno);
  Offset end = size();
  std::vector<std::byte> zeros(
      static_cast<std::size_t>(std::clamp<Count>(bytes - end, 0, largest_buffer)));
  while (end < bytes) {
    const MemoryRun run{zeros.data(), std::min(bytes - end, largest_buffer)};
    const Count written = File::write(end, {&run, 1});
    if (written == 0) fail_with(EIO);
    end += written;
  }
}

void revalidate_path(const std::string& path) {
  int links_left = 40;  // As many as the kernel follows.
  revalidate_folders(path, links_left);
}

}  // namespace tutti::host::posix
