#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <map>
#include <random>
#include <vector>

#include "base/error.hpp"
#include "platform/files.hpp"

namespace tutti::io {

using Bytes = std::vector<std::byte>;

/// One file in memory, under every name, that all ranks of a rig share.
class FakeDisk final : public platform::Files {
 public:
  static constexpr Offset nowhere = std::numeric_limits<Offset>::max();

  Bytes bytes;
  Offset bad_byte = nowhere;  ///< It can be neither read nor written.
  Error fault{ErrorClass::no_space, "the disk is full"};
  bool cuts_short = false;  ///< Transfers move a random part of what they are asked to.
  bool maps = false;
  bool uncached = false;
  bool fails_to_flush = false;
  /// `local` locks hold nobody else up, as on a mount without locks that has one rank on each host.
  enum class Locking { global, local, missing } locking = Locking::global;
  platform::Striping striping;
  platform::Striping wanted_striping;  ///< By the rank that created the file.
  std::vector<std::pair<Offset, Count>> writes;
  /// Called before each transfer, to let other ranks run.
  std::function<void()> pause = [] {};
  Count transfers = 0;

  std::unique_ptr<platform::OpenFile> open(const std::string& /*path*/,
                                           const platform::Opening& opening) override {
    if (opening.creates) wanted_striping = opening.striping;
    return std::make_unique<Handle>(*this);
  }
  void remove(const std::string& /*path*/) override { bytes.clear(); }

 private:
  struct Mapped final : platform::Mapping {
    Mapped(Bytes& file, Offset start) : bytes(file), offset(start) {}
    std::byte* data() const override { return bytes.data() + offset; }
    Bytes& bytes;
    Offset offset;
  };

  struct Handle final : platform::OpenFile {
    explicit Handle(FakeDisk& owner) : disk(owner) {}

    Count read(Offset offset, std::span<const platform::MemoryRun> to) override {
      const Count length = std::min(disk.allowance(offset, to[0].bytes), size() - offset);
      if (length <= 0) return 0;
      std::copy_n(disk.bytes.begin() + offset, length, to[0].address);
      return length;
    }
    Count write(Offset offset, std::span<const platform::MemoryRun> from) override {
      const Count length = disk.allowance(offset, from[0].bytes);
      reserve(offset + length);
      disk.writes.emplace_back(offset, length);
      std::copy_n(from[0].address, length, disk.bytes.begin() + offset);
      return length;
    }
    /// Takes every other piece, last first.
    void try_to_write_together(std::span<platform::Piece> pieces) override {
      for (Count index = std::ssize(pieces) - 1; index >= 0; index -= 2) {
        platform::Piece& piece = pieces[static_cast<std::size_t>(index)];
        if (piece.offset + piece.memory.bytes > disk.bad_byte) continue;
        if (write(piece.offset, {&piece.memory, 1}) == piece.memory.bytes) piece.memory.bytes = 0;
      }
    }
    std::unique_ptr<platform::Mapping> try_map(Offset offset, Count length) override {
      if (!disk.maps || (offset <= disk.bad_byte && disk.bad_byte < offset + length)) return {};
      if (offset + length > size()) fail(ErrorClass::intern, "mapped beyond the end");
      return std::make_unique<Mapped>(disk.bytes, offset);
    }

    Count size() override { return std::ssize(disk.bytes); }
    void resize(Count length) override { disk.bytes.resize(static_cast<std::size_t>(length)); }
    void reserve(Count length) override { resize(std::max(length, size())); }
    void flush() override {
      if (std::exchange(disk.fails_to_flush, false)) throw Error(disk.fault);
    }
    bool is_uncached() const override { return disk.uncached; }
    platform::Striping striping() override { return disk.striping; }
    void expect(platform::ReadingOrder /*order*/) override {}
    bool try_lock(Offset offset, Count length, bool /*exclusive*/) override {
      if (disk.locking == Locking::missing) fail(ErrorClass::unsupported_operation, "no locks");
      if (disk.locking == Locking::local) return true;
      for (const auto& [start, end] : disk.locks_) {
        if (start < offset + length && offset < end) return false;
      }
      disk.locks_[offset] = offset + length;
      return true;
    }
    void unlock(Offset offset, Count /*length*/) noexcept override { disk.locks_.erase(offset); }
    void close() override {}
    void remove() override { disk.bytes.clear(); }
    void notice_removal() override {}

    FakeDisk& disk;
  };

  Count allowance(Offset offset, Count length) {
    pause();
    ++transfers;
    if (offset == bad_byte) throw Error(fault);
    if (offset < bad_byte) length = std::min(length, bad_byte - offset);
    return cuts_short ? 1 + static_cast<Count>(random_()) % length : length;
  }

  std::minstd_rand random_;
  std::map<Offset, Offset> locks_;
};

}  // namespace tutti::io
