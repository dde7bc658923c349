#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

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
  void notice_removal();

  /// Moves all of `memory` to or from consecutive bytes, and returns how many those were: fewer
  /// only for a read that meets the end of the file.
  Count transfer(Direction direction, Offset offset, const ReceiveBuffer& memory);
  /// Writes `bytes` from `address` to `offset` for each call of `visit(offset, address, bytes)`
  /// that `for_each(visit)` makes, in ascending order. It is for a file that `is_uncached`.
  template <class ForEach>
  void write_together(ForEach for_each) {
    std::vector<platform::Piece> pieces;
    for_each([&](Offset offset, std::byte* address, Count bytes) {
      if (pieces.size() == platform::OpenFile::max_runs) write_and_clear(pieces);
      pieces.push_back({offset, {address, bytes}});
    });
    write_and_clear(pieces);
  }
  /// Maps [start, end) for writing, if the file system allows. `last` is what the caller will put
  /// in the last of those bytes.
  std::unique_ptr<platform::Mapping> try_map(Offset start, Offset end, std::byte last);

  Count size();
  void resize(Count bytes);
  void reserve(Count bytes);
  void flush();
  platform::Striping striping();
  bool is_uncached() const { return file_->is_uncached(); }
  void expect(platform::ReadingOrder order) { file_->expect(order); }

  /// As those of platform::OpenFile, which do not tell this rank's threads apart.
  bool try_lock(Offset offset, Count bytes, bool exclusive);
  void unlock(Offset offset, Count bytes);

 private:
  template <class Call>
  auto attempt(const char* verb, Call call, Offset offset = -1);
  Count transfer_runs(Direction direction, Offset offset, std::span<platform::MemoryRun> runs);
  void write_and_clear(std::vector<platform::Piece>& pieces);
  platform::Files& files() const;

  message::Endpoint& endpoint_;
  std::string name_;
  std::string path_;
  std::unique_ptr<platform::OpenFile> file_;
};

}  // namespace tutti::io
