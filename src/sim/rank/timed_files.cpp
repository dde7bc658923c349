#include "sim/rank/timed_files.hpp"

namespace tutti::sim {
namespace {

using platform::MemoryRun;

/// It hides what kind of file system is behind it, so that times are the same on every machine.
class TimedFile final : public platform::OpenFile {
 public:
  TimedFile(RankContext& context, std::unique_ptr<OpenFile> real)
      : context_(context), real_(std::move(real)) {}

  Count read(Offset offset, std::span<const MemoryRun> to) override {
    return timed(Work::Kind::read, real_->read(offset, to));
  }
  Count write(Offset offset, std::span<const MemoryRun> from) override {
    return timed(Work::Kind::write, real_->write(offset, from));
  }
  void try_to_write_together(std::span<platform::Piece> /*pieces*/) override {}
  std::unique_ptr<platform::Mapping> try_map(Offset /*offset*/, Count /*bytes*/) override {
    return nullptr;
  }
  bool is_uncached() const override { return false; }

  Count size() override { return real_->size(); }
  void resize(Count bytes) override { real_->resize(bytes); }
  void reserve(Count bytes) override { real_->reserve(bytes); }
  void flush() override { real_->flush(); }
  void expect(platform::ReadingOrder order) override { real_->expect(order); }
  platform::Striping striping() override { return real_->striping(); }
  bool try_lock(Offset offset, Count bytes, bool exclusive) override {
    return real_->try_lock(offset, bytes, exclusive);
  }
  void unlock(Offset offset, Count bytes) noexcept override { real_->unlock(offset, bytes); }
  void close() override { real_->close(); }
  void remove() override { real_->remove(); }
  void notice_removal() override { real_->notice_removal(); }

 private:
  Count timed(Work::Kind kind, Count bytes) {
    if (bytes > 0) context_.access_file(kind, bytes);
    return bytes;
  }

  RankContext& context_;
  std::unique_ptr<OpenFile> real_;
};

}  // namespace

std::unique_ptr<platform::OpenFile> TimedFiles::open(const std::string& path,
                                                     const platform::Opening& opening) {
  return std::make_unique<TimedFile>(context_, real_.open(path, opening));
}

}  // namespace tutti::sim
