#pragma once

#include <cstdint>
#include <string>

#include "base/error.hpp"
#include "base/handle_table.hpp"
#include "base/pool.hpp"
#include "platform/packet.hpp"

namespace tutti::message {

/// A communicator's context id is a multiple of this. It uses that id for point-to-point messages,
/// and the next ones for collectives.
inline constexpr ContextId contexts_per_communicator = 4;
constexpr bool is_point_to_point(ContextId context) {
  return context % contexts_per_communicator == 0;
}

/// Where a message goes to or comes from.
struct Route {
  /// The other process. Its `rank` is `no_process` for MPI_PROC_NULL, or `any_source`.
  ProcessId peer;
  /// `source` is the sender's rank in the communicator, or `any_source`.
  Envelope envelope;
};

/// Names what a sender has said about its messages; see notes.hpp.
using NoteId = std::uint32_t;
inline constexpr NoteId no_note = 0;

/// The outcome of an operation. As constructed, it is the standard's empty status.
struct Status {
  int source = any_source;
  int tag = any_tag;
  Count bytes = 0;
  Count message_bytes = 0;  ///< More than `bytes` if the message was truncated.
  ErrorClass error = ErrorClass::success;
  bool cancelled = false;
  std::uint8_t label = 0;
  NoteId note = no_note;

  static Status from_no_process() { return {.source = no_process}; }

  /// Says in words why a send or a receive failed.
  std::string failure() const;
};

class Request;
struct Standstill;

/// Is told when a request completes.
class Listener {
 public:
  virtual void on_done(const Request& request) = 0;

 protected:
  ~Listener() = default;
};

/// Requests of one kind that are done, and keep their place in a handle table for their next use.
/// It outlives them.
class SpareRequests {
 public:
  bool empty() const { return first_ == nullptr; }
  [[gnu::always_inline]] inline Request& take_one();
  /// Takes linear time.
  int size() const;

 private:
  friend class Request;

  Request* first_ = nullptr;
  int room_ = 4096;  ///< For more that return here, whether they are in use or not.
};

/// An operation that runs while the program does something else. It keeps itself alive while it
/// runs, so dropping the last Ref is MPI_Request_free.
class Request : public Object {
 public:
  // Only the threads of one endpoint use a request.
  void retain() const { retain_unshared(); }
  void release() const { release_unshared(); }

  /// False from the start until the operation has completed.
  bool done() const { return !running_; }
  const Status& status() const { return status_; }
  /// Says in words why `status().error` is set.
  virtual std::string failure() const { return status_.failure(); }

  /// Adds what a running request needs, all of it. One that adds nothing may end by itself.
  virtual void explain(Standstill& /*standstill*/) const {}

  bool persistent() const { return persistent_; }
  /// False for a persistent request before `start` and after `deactivate`.
  bool active() const { return active_; }

  /// Runs an inactive request.
  void start() {
    TUTTI_ASSERT(!active_);
    status_ = {};
    launch();
  }
  /// Follows the wait or test that reported a persistent request as done.
  void deactivate() { active_ = false; }
  /// The program learns that the request is done.
  void note_seen() {
    if (awaits_being_seen_) [[unlikely]] {
      awaits_being_seen_ = false;
      on_seen();
    }
  }
  /// Tries to stop the operation, which must still be completed. Throws for a collective.
  virtual void cancel() {}

  /// The communicator or other object that the request keeps alive, and whose handler gets its
  /// errors.
  const Object* owner() const { return owner_.get(); }
  void set_owner(const Object& owner) { owner_ = &owner; }
  /// For one that has none.
  void set_first_owner(const Object& owner) { new (&owner_) Ref<const Object>(&owner); }

  /// Has a nonblocking request that has just been published end among the spares, if there is room.
  void set_spares(SpareRequests& spares) {
    if (spares.room_ == 0) return;
    --spares.room_;
    spares_ = &spares;
  }
  /// Has it end like any other, as its status would have to be reset.
  void forget_spares() {
    if (spares_ != nullptr) ++std::exchange(spares_, nullptr)->room_;
  }
  bool is_reusable() const { return spares_ != nullptr; }
  /// Frees such a request, which has succeeded. Its status stays until its next use.
  [[gnu::always_inline]] void recycle(HandleTable& table, Handle handle) {
    table.rename(*this, handle);
    next_spare_ = std::exchange(spares_->first_, this);
    if (layout_) [[unlikely]] {
      layout_ = nullptr;
    }
    if (owner_) owner_ = nullptr;
  }

  void set_persistent() { persistent_ = true; }
  /// `listener` is told once, so the request must be running.
  void set_listener(Listener& listener) { listener_ = &listener; }

  /// For the code that runs the operation.
  Status& outcome() { return status_; }
  void begin() {
    running_ = active_ = true;
    retain();
  }
  void complete() {
    TUTTI_ASSERT(running_);
    running_ = false;
    if (listener_ != nullptr) std::exchange(listener_, nullptr)->on_done(*this);
    release();
  }
  void complete_at_once() { active_ = true; }

 protected:
  Request() = default;
  ~Request() override { forget_spares(); }

  /// Calls `begin` or `complete_at_once`, unless it throws.
  virtual void launch() = 0;
  /// Has the next `note_seen` call `on_seen`.
  void await_being_seen() { awaits_being_seen_ = true; }
  virtual void on_seen() {}
  void keep_layout(const Object* layout) {
    if (layout != nullptr) layout_ = layout;
  }

 private:
  friend class SpareRequests;

  bool running_ = false;
  bool active_ = false;
  bool persistent_ = false;
  bool awaits_being_seen_ = false;
  Status status_;
  Ref<const Object> owner_;
  Ref<const Object> layout_;
  Listener* listener_ = nullptr;
  SpareRequests* spares_ = nullptr;
  Request* next_spare_ = nullptr;
};

Request& SpareRequests::take_one() { return *std::exchange(first_, first_->next_spare_); }

/// Makes `Derived` a kind of `Base` that is created by Pool::create and returns to its pool.
template <class Derived, class Base = Request>
class Pooled : public Base {
 protected:
  template <class... Arguments>
  explicit Pooled(Pool& pool, Arguments&&... arguments)
      : Base(std::forward<Arguments>(arguments)...), pool_(pool) {}

 private:
  void destroy() final { pool_.destroy(static_cast<Derived*>(this)); }

  Pool& pool_;
};

/// A request that has nothing left to do.
class FinishedRequest final : public Pooled<FinishedRequest> {
 public:
  explicit FinishedRequest(Pool& pool) : Pooled(pool) { complete_at_once(); }

 private:
  void launch() override { complete_at_once(); }
};

}  // namespace tutti::message
