#include "io/storage.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace tutti::io {
namespace {

using platform::MemoryRun;

/// ROMIO's names for its drivers of file systems that are mounted, and so have ordinary paths.
constexpr std::array<std::string_view, 8> drivers{"ufs",  "nfs",   "xfs",    "lustre",
                                                  "gpfs", "panfs", "beegfs", "pvfs2"};

std::string_view without_driver(std::string_view name) {
  const std::size_t colon = name.find(':');
  if (colon == std::string_view::npos) return name;
  const auto is_prefix = [&](std::string_view driver) {
    return std::ranges::equal(name.substr(0, colon), driver, [](char given, char lower) {
      return given == lower || (lower >= 'a' && given == lower - 'a' + 'A');
    });
  };
  return std::ranges::any_of(drivers, is_prefix) ? name.substr(colon + 1) : name;
}

/// Lets go of the rank's lock, if it has one.
class Unlocked {
 public:
  explicit Unlocked(message::Endpoint& endpoint)
      : suspension_(endpoint.progress().threaded() ? &endpoint.lock() : nullptr) {}

 private:
  message::EndpointLock::Suspension suspension_;
};

}  // namespace

Storage::Storage(message::Endpoint& endpoint, std::string_view name)
    : endpoint_(endpoint), name_(name), path_(without_driver(name)) {}

template <class Call>
auto Storage::attempt(const char* verb, Call call, Offset offset) {
  try {
    const Unlocked unlocked(endpoint_);
    return call();
  } catch (const Error& error) {
    fail(error.error_class(), "cannot {} '{}'{}: {}", verb, name_,
         offset < 0 ? "" : fmt::format(" at byte {}", offset), error.what());
  }
}

platform::Files& Storage::files() const {
  platform::Files* files = endpoint_.platform().files;
  if (files == nullptr) fail(ErrorClass::unsupported_operation, "there is no file system");
  return *files;
}

void Storage::open(const platform::Opening& opening) {
  if (path_.empty()) fail(ErrorClass::bad_file, "filename is '{}', which names no file", name_);
  file_ = attempt("open", [&] { return files().open(path_, opening); });
}

void Storage::close() {
  attempt("close", [&] { file_->close(); });
}

void Storage::remove() {
  attempt("delete", [&] { file_ ? file_->remove() : files().remove(path_); });
}

void Storage::notice_removal() {
  attempt("delete", [&] { file_->notice_removal(); });
}

Count Storage::size() {
  return attempt("find the size of", [&] { return file_->size(); });
}

void Storage::resize(Count bytes) {
  attempt("resize", [&] { file_->resize(bytes); });
}

void Storage::reserve(Count bytes) {
  attempt("allocate space for", [&] { file_->reserve(bytes); });
}

void Storage::flush() {
  attempt("flush", [&] { file_->flush(); });
}

platform::Striping Storage::striping() {
  return attempt("find the stripes of", [&] { return file_->striping(); });
}

Count Storage::transfer(Direction direction, Offset offset, const ReceiveBuffer& memory) {
  if (memory.bytes == 0) return 0;
  if (memory.contiguous()) {
    MemoryRun run{memory.address, memory.bytes};
    return transfer_runs(direction, offset, {&run, 1});
  }
  std::vector<MemoryRun> runs;
  Count listed = 0;
  Count done = 0;
  bool at_end = false;
  const auto move_listed = [&] {
    if (!at_end) done += transfer_runs(direction, offset + done, runs);
    at_end = done < listed;
    runs.clear();
  };
  const Region pieces(*memory.layout, 0, memory.skipped, memory.bytes, false);
  pieces.for_each_run([&](Offset place, Count bytes) {
    if (runs.size() == platform::OpenFile::max_runs) move_listed();
    runs.push_back({displaced(memory.address, place), bytes});
    listed += bytes;
  });
  move_listed();
  return done;
}

// A short transfer says nothing: the next one goes on, or tells why it cannot.
Count Storage::transfer_runs(Direction direction, Offset offset, std::span<MemoryRun> runs) {
  const bool writing = direction == Direction::write;
  const Offset start = offset;
  const auto move_some = [&] {
    if (!writing) return file_->read(offset, runs);
    const Count written = file_->write(offset, runs);
    if (written == 0) fail(ErrorClass::io, "the file system takes no more, and gives no reason");
    return written;
  };
  while (!runs.empty()) {
    Count moved = attempt(writing ? "write" : "read", move_some, offset);
    if (moved == 0) break;
    offset += moved;
    for (; !runs.empty() && moved >= runs[0].bytes; runs = runs.subspan(1)) moved -= runs[0].bytes;
    if (moved > 0) runs[0] = {runs[0].address + moved, runs[0].bytes - moved};
  }
  return offset - start;
}

void Storage::write_and_clear(std::vector<platform::Piece>& pieces) {
  attempt("write", [&] { file_->try_to_write_together(pieces); });
  for (platform::Piece& piece : pieces) {
    if (piece.memory.bytes > 0) transfer_runs(Direction::write, piece.offset, {&piece.memory, 1});
  }
  pieces.clear();
}

std::unique_ptr<platform::Mapping> Storage::try_map(Offset start, Offset end, std::byte last) {
  if (is_uncached()) return nullptr;
  // Unlike setting its size, this cannot cut off what another rank has just written.
  transfer(Direction::write, end - 1, ReceiveBuffer::raw(&last, 1));
  return attempt(
      "write", [&] { return file_->try_map(start, end - start); }, start);
}

bool Storage::try_lock(Offset offset, Count bytes, bool exclusive) {
  return attempt("lock, for atomic mode,",
                 [&] { return file_->try_lock(offset, bytes, exclusive); });
}

void Storage::unlock(Offset offset, Count bytes) {
  attempt("unlock", [&] { file_->unlock(offset, bytes); });
}

}  // namespace tutti::io
