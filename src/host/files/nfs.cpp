#include "host/files/nfs.hpp"

#include <fcntl.h>

#include <algorithm>
#include <vector>

#include "host/files/errors.hpp"
#include "host/files/nfs_names.hpp"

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

void NfsFile::notice_removal() { revalidate_path(path(), LastName::may_be_absent); }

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

}  // namespace tutti::host::posix
