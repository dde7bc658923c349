#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "base/types.hpp"

// A failure is an Error whose message is only the cause, such as "No space left on device". No
// function waits for another process, and threads may call them at the same time.

namespace tutti::platform {

/// Consecutive bytes of memory. A write only reads them.
struct MemoryRun {
  std::byte* address;
  Count bytes;
};

enum class ReadingOrder { unknown, sequential, random };

/// Part of a file, as memory that can be written without a fault.
class Mapping {
 public:
  virtual ~Mapping() = default;

  virtual std::byte* data() const = 0;
};

class OpenFile {
 public:
  /// The most runs of memory in one call.
  static constexpr std::size_t max_runs = 1024;

  virtual ~OpenFile() = default;

  /// Each moves a first part of the bytes, and returns its size. A read gives 0 only at the end.
  virtual Count read(Offset offset, std::span<const MemoryRun> to) = 0;
  virtual Count write(Offset offset, std::span<const MemoryRun> from) = 0;
  /// Maps bytes that lie inside the file. Null unless stores leave the neighbouring bytes to other
  /// writers, which is not so where each host has a cache of its own.
  virtual std::unique_ptr<Mapping> try_map(Offset offset, Count bytes) = 0;

  virtual Count size() = 0;
  virtual void resize(Count bytes) = 0;
  /// Allocates storage for the first `bytes`, and never shortens the file.
  virtual void reserve(Count bytes) = 0;

  /// Puts what was written on the storage device.
  virtual void flush() = 0;
  /// Lets other hosts see this one's writes, and this one theirs. Free on a coherent file system.
  virtual void reconcile() = 0;
  virtual void expect(ReadingOrder order) = 0;

  /// Locks bytes against other OpenFiles. False if one of those is in the way.
  virtual bool try_lock(Offset offset, Count bytes, bool exclusive) = 0;
  virtual void unlock(Offset offset, Count bytes) noexcept = 0;

  /// Reports writes that failed late. Only `remove` may follow.
  virtual void close() = 0;
  /// Deletes the file, even if the working directory has changed since it was opened.
  virtual void remove() = 0;
};

struct Opening {
  bool reads = false;
  bool writes = false;
  bool creates = false;
  bool must_be_new = false;
  unsigned permissions = 0666;  ///< Of a new file, before the process's mask.
};

/// The file system.
class Files {
 public:
  virtual ~Files() = default;

  virtual std::unique_ptr<OpenFile> open(const std::string& path, const Opening& opening) = 0;
  virtual void remove(const std::string& path) = 0;
};

}  // namespace tutti::platform
