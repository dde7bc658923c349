#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "io/region.hpp"
#include "message/endpoint.hpp"
#include "platform/files.hpp"

namespace tutti::io {

enum class Direction : bool { read, write };

/// A rank's own way to one file. Its errors name the file and the cause, and other threads may call
/// MPI while it is in the kernel.
class Storage {
 public:
  /// It is closed until `open`. `name` may start with a file system, as in "nfs:".
  Storage(message::Endpoint& endpoint, std::string_view name);

  const std::string& name() const { return name_; }
  Pool& pool() const { return endpoint_.pool(); }

  void open(const platform::Opening& opening);
  void close();
  /// Deletes the file that was opened, or else the one of that name.
  void remove();

  /// Moves all of `memory` to or from consecutive bytes, and returns how many those were: fewer
  /// only for a read that meets the end of the file.
  Count transfer(Direction direction, Offset offset, const ReceiveBuffer& memory);
  /// Maps [start, end) for writing, if the file system allows. `last` is what the caller will put
  /// in the last of those bytes.
  std::unique_ptr<platform::Mapping> try_map(Offset start, Offset end, std::byte last);

  Count size();
  void resize(Count bytes);
  void reserve(Count bytes);
  void flush();
  void reconcile();
  void expect(platform::ReadingOrder order) { file_->expect(order); }

  /// Keeps other ranks and threads that lock out of a region, which is not empty. Its holder must
  /// not wait for another rank.
  class Lock {
   public:
    Lock(Storage& storage, const Region& region, Direction direction);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

   private:
    bool try_to_take(Direction direction);

    Storage& storage_;
    Offset start_;
    Count bytes_;
  };

 private:
  template <class Call>
  auto attempt(const char* verb, Call call, Offset offset = -1);
  Count transfer_runs(Direction direction, Offset offset, std::span<platform::MemoryRun> runs);
  platform::Files& files() const;

  message::Endpoint& endpoint_;
  std::string name_;
  std::string path_;
  std::unique_ptr<platform::OpenFile> file_;
  bool locked_ = false;  ///< The file system does not tell this rank's threads apart.
};

}  // namespace tutti::io
