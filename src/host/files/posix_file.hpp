#pragma once

#include <limits>
#include <string>

#include "platform/files.hpp"

namespace tutti::host::posix {

using platform::MemoryRun;

/// An open file, on a file system that keeps the caches of its hosts coherent.
class File : public platform::OpenFile {
 public:
  /// Takes the descriptor over. `file_system` is the type that `statfs` gives.
  File(int descriptor, std::string path, long file_system);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() override;

  /// Refuses what has no offsets, and learns what the other functions depend on.
  void examine();

  Count read(Offset offset, std::span<const MemoryRun> to) override;
  Count write(Offset offset, std::span<const MemoryRun> from) override;
  void try_to_write_together(std::span<platform::Piece> /*pieces*/) override {}
  std::unique_ptr<platform::Mapping> try_map(Offset offset, Count bytes) override;

  Count size() override;
  void resize(Count bytes) override;
  void reserve(Count bytes) override;

  void flush() override;
  void expect(platform::ReadingOrder order) override;
  bool is_uncached() const override { return false; }
  platform::Striping striping() override;

  bool try_lock(Offset offset, Count bytes, bool exclusive) override;
  void unlock(Offset offset, Count bytes) noexcept override;

  void close() override;
  void remove() override;
  void notice_removal() override {}

 protected:
  int descriptor() const { return descriptor_; }
  const std::string& path() const { return path_; }
  Count size_limit() const { return size_limit_; }
  /// Allocates the first `bytes` of a regular file.
  virtual void allocate(Count bytes);

 private:
  void check_limit(Count size) const;
  int set_lock(short type, Offset offset, Count bytes) const;

  int descriptor_;
  std::string path_;
  long file_system_;
  bool is_regular_ = false;
  Count size_limit_ = std::numeric_limits<Count>::max();
};

}  // namespace tutti::host::posix
