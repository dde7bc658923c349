#include "io/access.hpp"

#include <memory>

#include "collective/call.hpp"
#include "io/strategy.hpp"

namespace tutti::io {
namespace {

/// An access on this rank, between the user's terms and the file's. It keeps alive all it needs.
class Transfer {
 public:
  Transfer(File& file, const Access& access)
      : file_(file), use_(file), access_(access), type_(&access.type), view_(&file.view()) {
    movement_.direction = access.direction;
  }

  File& file() const { return file_; }
  const Movement& movement() const { return movement_; }

  /// For an independent access.
  void prepare() {
    prepare_memory();
    place(access_.pointer == Pointer::shared ? file_.shared_pointer().advance(memory_.bytes) : 0);
  }

  /// Leaves the movement empty if it fails.
  Failure prepare_collectively() {
    Failure failure;
    failure.attempt([this] { prepare_memory(); });
    const Count shared = access_.pointer == Pointer::shared
                             ? file_.shared_pointer().advance_in_order(failure ? 0 : memory_.bytes)
                             : 0;
    failure.attempt([&] { place(shared); });
    return failure;
  }

  /// Does all that is left, with no other rank.
  Count complete_alone() {
    if (movement_.region.bytes() == 0) return 0;
    std::optional<Storage::Lock> lock;
    if (file_.is_atomic()) lock.emplace(file_.storage(), movement_.region, access_.direction);
    const Count moved = move_directly(file_.storage(), file_.hints(), movement_);
    lock.reset();
    return finish(moved);
  }

  /// `moved` counts the file's bytes.
  Count finish(Count moved) const {
    const Conversion* conversion = view_->representation().conversion();
    if (conversion == nullptr || moved == 0) return moved;
    if (access_.direction == Direction::write) return type_->packed_size(access_.count);
    return conversion->decode(converted_.data(), moved, access_.address, *type_);
  }

 private:
  void prepare_memory() {
    file_.require(access_.direction);
    if (access_.pointer != Pointer::shared) {
      file_.require_random_access("use any but the shared pointer of");
    }
    const Count bytes = view_->representation().size_of(access_.count, *type_);
    if (bytes > largest_file) {
      fail(ErrorClass::count, "the data has {} bytes, more than a file can hold", bytes);
    }
    if (!view_->is_whole_etypes(bytes)) {
      fail(ErrorClass::type, "the data has {} bytes, which is no multiple of the {} of the etype",
           bytes, view_->etype_bytes());
    }
    if (bytes > 0 && view_->is_empty() && access_.direction == Direction::write) {
      fail(ErrorClass::type, "the view's filetype is empty, so the data has nowhere to go");
    }
    if (bytes == 0 || view_->is_empty()) return;
    const Conversion* conversion = view_->representation().conversion();
    if (conversion == nullptr) {
      memory_ = ReceiveBuffer::of(access_.address, access_.count, *type_);
      return;
    }
    converted_ = Scratch(file_.storage().pool(), bytes);
    memory_ = ReceiveBuffer::raw(converted_.data(), bytes);
    if (access_.direction == Direction::write) {
      conversion->encode(access_.address, access_.count, *type_, converted_.data());
    }
  }

  void place(Count shared_position) {
    Count position = shared_position;
    if (access_.pointer == Pointer::none) position = view_->advanced(0, access_.offset);
    if (access_.pointer == Pointer::own) position = file_.position();
    movement_ = {access_.direction, view_->region(position, memory_.bytes), memory_};
    if (access_.pointer == Pointer::own) file_.set_position(position + memory_.bytes);
  }

  File& file_;
  File::Use use_;
  Access access_;
  Ref<const Datatype> type_;
  Ref<const View> view_;
  Scratch converted_;
  ReceiveBuffer memory_;  ///< As the file will hold it.
  Movement movement_;
};

Task complete_together(Peers peers, std::unique_ptr<Transfer> transfer, Count* bytes) {
  File& file = transfer->file();
  Share share{file.members(), file.storage(), file.hints(), transfer->movement()};
  Task step = move_collectively(peers, &share);
  co_await step;
  share.failure.raise();
  *bytes = transfer->finish(share.moved);
}

Kind kind_of(Direction direction) {
  return direction == Direction::read ? Kind::file_read : Kind::file_write;
}

class CollectiveAccess final
    : public message::Pooled<CollectiveAccess, collective::CollectiveRequest> {
 public:
  CollectiveAccess(File& file, std::unique_ptr<Transfer> transfer)
      : Pooled(file.storage().pool(), file.members().channel(),
               kind_of(transfer->movement().direction), collective::Form::nonblocking),
        transfer_(std::move(transfer)) {
    set_owner(file);
  }

 private:
  Task begin_task(Peers peers) override {
    return complete_together(peers, std::move(transfer_), &outcome().bytes);
  }

  std::unique_ptr<Transfer> transfer_;
};

/// The outcome of an access that was carried out at once.
class FinishedAccess final : public message::Pooled<FinishedAccess> {
 public:
  explicit FinishedAccess(File& file) : Pooled(file.storage().pool()) {
    set_owner(file);
    complete_at_once();
  }

  void carry_out(Transfer& transfer) {
    failure_.attempt([&] { outcome().bytes = transfer.complete_alone(); });
    if (failure_) outcome().error = failure_.error().error_class();
  }
  std::string failure() const override { return failure_ ? failure_.error().what() : ""; }

 private:
  void launch() override { complete_at_once(); }

  Failure failure_;
};

Ref<message::Request> finished_request(Transfer& transfer) {
  File& file = transfer.file();
  const Ref<FinishedAccess> request = file.storage().pool().create<FinishedAccess>(file);
  request->carry_out(transfer);
  return request;
}

}  // namespace

Count access(File& file, const Access& access) {
  Transfer transfer(file, access);
  transfer.prepare();
  const Count bytes = transfer.complete_alone();
  file.members().channel().endpoint().progress().keep_moving();
  return bytes;
}

Ref<message::Request> start_access(File& file, const Access& access) {
  Transfer transfer(file, access);
  transfer.prepare();
  return finished_request(transfer);
}

// In atomic mode each rank locks its own bytes, so none can be left to an aggregator.

Count access_collectively(File& file, const Access& access) {
  auto transfer = std::make_unique<Transfer>(file, access);
  const Failure refusal = transfer->prepare_collectively();
  Count bytes = 0;
  if (file.is_atomic()) {
    bytes = transfer->complete_alone();
  } else {
    run(file.members().channel(), kind_of(access.direction),
        [&](Peers peers) { return complete_together(peers, std::move(transfer), &bytes); });
  }
  refusal.raise();
  return bytes;
}

Ref<message::Request> start_collective_access(File& file, const Access& access) {
  auto transfer = std::make_unique<Transfer>(file, access);
  const Failure refusal = transfer->prepare_collectively();
  Ref<message::Request> request;
  if (file.is_atomic()) {
    request = finished_request(*transfer);
  } else {
    request = file.storage().pool().create<CollectiveAccess>(file, std::move(transfer));
    request->start();
  }
  refusal.raise();
  return request;
}

void begin_split_access(File& file, const Access& access) {
  if (file.split().request) {
    fail(ErrorClass::io, "another split collective on '{}' has not been ended",
         file.storage().name());
  }
  file.split() = {access.direction, start_collective_access(file, access)};
}

Count end_split_access(File& file, Direction direction) {
  if (!file.split().request || file.split().direction != direction) {
    fail(ErrorClass::io, "no split collective {} has been begun on '{}'",
         direction == Direction::read ? "read" : "write", file.storage().name());
  }
  const Ref<message::Request> request = std::exchange(file.split().request, {});
  file.members().channel().endpoint().wait(*request);
  const message::Status& status = request->status();
  if (status.error != ErrorClass::success) throw Error(status.error, request->failure());
  return status.bytes;
}

}  // namespace tutti::io
