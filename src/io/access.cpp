#include "io/access.hpp"

#include <memory>

#include "collective/call.hpp"
#include "io/strategy.hpp"

namespace tutti::io {
namespace {

constexpr const char* nowhere_to_go = "the view's filetype is empty, so the data has nowhere to go";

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
    // Here MPICH writes the data at the displacement, and Open MPI drops it.
    if (dropped_ > 0) fail(ErrorClass::type, "{}", nowhere_to_go);
    place(access_.pointer == Pointer::shared ? file_.shared_pointer().advance(memory_.bytes) : 0);
  }

  /// Leaves the movement empty if it fails.
  Failure prepare_collectively() {
    Failure failure;
    failure.attempt([this] { prepare_memory(); });
    if (dropped_ > 0) file_.tolerate(nowhere_to_go);
    const Count shared = access_.pointer == Pointer::shared
                             ? file_.shared_pointer().advance_in_order(failure ? 0 : memory_.bytes)
                             : 0;
    failure.attempt([&] { place(shared); });
    return failure;
  }

  /// Does all that is left, with no other rank.
  Count complete_alone() {
    if (movement_.region.bytes() == 0) return finish(0);
    std::optional<Locks::Guard> lock;
    if (file_.is_atomic()) lock.emplace(file_.locks(), movement_.region, access_.direction);
    const Count moved = move_directly(file_.storage(), file_.hints(), movement_);
    lock.reset();
    return finish(moved);
  }

  /// `moved` counts the file's bytes.
  Count finish(Count moved) const {
    const Conversion* conversion = view_->representation().conversion();
    if (moved == 0) return dropped_;
    if (conversion == nullptr) return moved;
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
      dropped_ = type_->packed_size(access_.count);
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
    if (access_.pointer == Pointer::none) {
      // A rank without data often has no offset either.
      if (memory_.bytes == 0 && access_.offset >= 0) return;
      position = view_->advanced(0, access_.offset);
    }
    if (access_.pointer == Pointer::own) position = file_.position();
    if (access_.direction == Direction::read && view_->is_past_all_files(position, memory_.bytes))
      return;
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
  Count dropped_ = 0;  ///< The bytes of a write into an empty view, which count as written.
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

/// The part of a request that leaves a write's failure with the file, until a call has reported it.
class Nonblocking {
 public:
  Nonblocking(const Nonblocking&) = delete;
  Nonblocking& operator=(const Nonblocking&) = delete;

  void acknowledge() const { file_.pending_writes().forget(write_); }

 protected:
  /// The request keeps `file` alive.
  explicit Nonblocking(File& file) : file_(file) {}
  ~Nonblocking() = default;

  void on_start(const message::Request& request, Direction direction) {
    if (direction == Direction::write) write_ = file_.pending_writes().begin(request);
  }
  void on_end(const Failure& failure) const {
    if (write_ != PendingWrites::none) file_.pending_writes().end(write_, failure);
  }
  File& file() const { return file_; }

 private:
  File& file_;
  PendingWrites::Id write_ = PendingWrites::none;
};

class CollectiveAccess final
    : public message::Pooled<CollectiveAccess, collective::CollectiveRequest>,
      public Nonblocking,
      message::Listener {
 public:
  CollectiveAccess(File& file, std::unique_ptr<Transfer> transfer)
      : Pooled(file.storage().pool(), file.members().channel(),
               kind_of(transfer->movement().direction), collective::Form::nonblocking),
        Nonblocking(file),
        transfer_(std::move(transfer)) {
    set_owner(file);
    set_listener(*this);
  }

  /// The access goes on, as the other ranks count on it.
  void cancel() override { file().tolerate("the request of a collective operation is cancelled"); }

 private:
  Task begin_task(Peers peers) override {
    const Direction direction = transfer_->movement().direction;
    Task task = complete_together(peers, std::move(transfer_), &outcome().bytes);
    on_start(*this, direction);
    return task;
  }

  void on_done(const message::Request& request) override {
    Failure result;
    if (status().error != ErrorClass::success) result.note({status().error, request.failure()});
    on_end(result);
    file().members().channel().endpoint().progress().notify_threads();
  }

  std::unique_ptr<Transfer> transfer_;
};

/// The outcome of an access that was carried out at once.
class FinishedAccess final : public message::Pooled<FinishedAccess>, public Nonblocking {
 public:
  explicit FinishedAccess(File& file) : Pooled(file.storage().pool()), Nonblocking(file) {
    set_owner(file);
    complete_at_once();
  }

  void carry_out(Transfer& transfer) {
    failure_.attempt([&] { outcome().bytes = transfer.complete_alone(); });
    if (!failure_) return;
    outcome().error = failure_.error().error_class();
    on_start(*this, transfer.movement().direction);
    on_end(failure_);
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
  if (!file.split().request) {
    fail(ErrorClass::io, "no split collective {} has been begun on '{}'",
         direction == Direction::read ? "read" : "write", file.storage().name());
  }
  if (file.split().direction != direction) {
    file.tolerate("a split collective is ended by the call for the other direction");
  }
  const Ref<message::Request> request = std::exchange(file.split().request, {});
  file.members().channel().endpoint().wait(*request);
  const message::Status& status = request->status();
  if (status.error == ErrorClass::success) return status.bytes;
  acknowledge_failure(*request);
  throw Error(status.error, request->failure());
}

void acknowledge_failure(const message::Request& request) {
  if (const auto* access = dynamic_cast<const Nonblocking*>(&request)) access->acknowledge();
}

}  // namespace tutti::io
