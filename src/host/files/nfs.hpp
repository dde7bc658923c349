#pragma once

#include "host/files/posix_file.hpp"
#include "host/files/write_queue.hpp"

namespace tutti::host::posix {

/// A file on NFS, which bypasses the client's cache with O_DIRECT. A client that caches widens a
/// write to its whole page, over what other hosts have put there, and keeps stale pages and sizes.
/// Locking each access would also prevent that, but takes two more requests and a mount with locks.
class NfsFile final : public File {
 public:
  using File::File;

  Count read(Offset offset, std::span<const MemoryRun> to) override;
  Count write(Offset offset, std::span<const MemoryRun> from) override;
  void try_to_write_together(std::span<platform::Piece> pieces) override;
  bool is_uncached() const override { return true; }
  void notice_removal() override;

 private:
  void allocate(Count bytes) override;

  WriteQueue queue_;
};

}  // namespace tutti::host::posix
