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

/// Consecutive bytes of memory, and their place in a file.
struct Piece {
  Offset offset;
  MemoryRun memory;
};

enum class ReadingOrder { unknown, sequential, random };

/// How a file is dealt out to the servers of a parallel file system. Zero is "unknown" or "any".
struct Striping {
  static constexpr Count all_servers = -1;

  Count unit = 0;    ///< The bytes of a stripe.
  Count factor = 0;  ///< How many servers take turns.
};

/// Part of a file, as memory that can be written without a fault.
class Mapping {
 public:
  virtual ~Mapping() = default;

  virtual std::byte* data() const = 0;
};

/// A write changes no byte but its own, and once it has returned a read on any host finds it.
class OpenFile {
 public:
  /// The most runs of memory in one call.
  static constexpr std::size_t max_runs = 1024;

  virtual ~OpenFile() = default;

  /// Each moves a first part of the bytes, and returns its size. A read gives 0 only at the end.
  virtual Count read(Offset offset, std::span<const MemoryRun> to) = 0;
  virtual Count write(Offset offset, std::span<const MemoryRun> from) = 0;
  /// Has the writes of ascending pieces under way together, if that saves time, and empties each
  /// piece that it has written. The rest are left to `write`, which can say what is wrong.
  virtual void try_to_write_together(std::span<Piece> pieces) = 0;
  /// Maps bytes that lie inside the file. Null unless stores leave the neighbouring bytes to other
  /// writers, which is not so where each host has a cache of its own.
  virtual std::unique_ptr<Mapping> try_map(Offset offset, Count bytes) = 0;

  virtual Count size() = 0;
  virtual void resize(Count bytes) = 0;
  /// Allocates storage for the first `bytes`, and never shortens the file.
  virtual void reserve(Count bytes) = 0;

  /// Puts what was written on the storage device.
  virtual void flush() = 0;
  virtual void expect(ReadingOrder order) = 0;
  /// Whether each read and write waits for a server.
  virtual bool is_uncached() const = 0;
  virtual Striping striping() = 0;

  /// Locks bytes against other OpenFiles, though on some mounts only against those of this host.
  /// False if one of them is in the way.
  virtual bool try_lock(Offset offset, Count bytes, bool exclusive) = 0;
  virtual void unlock(Offset offset, Count bytes) noexcept = 0;

  /// Reports writes that failed late. Only the next two may follow.
  virtual void close() = 0;
  /// Deletes the file, even if the working directory has changed since it was opened.
  virtual void remove() = 0;
  /// Another process has deleted the file, and this host is to forget its name.
  virtual void notice_removal() = 0;
};

struct Opening {
  bool reads = false;
  bool writes = false;
  bool creates = false;
  bool must_be_new = false;
  unsigned permissions = 0666;  ///< Of a new file, before the process's mask.
  Striping striping{};          ///< Of a new file, if the file system has stripes.
};

/// The file system.
class Files {
 public:
  virtual ~Files() = default;

  virtual std::unique_ptr<OpenFile> open(const std::string& path, const Opening& opening) = 0;
  virtual void remove(const std::string& path) = 0;
};

}  // namespace tutti::platform
