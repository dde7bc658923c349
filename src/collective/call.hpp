#pragma once

#include <array>
#include <string>
#include <utility>

#include "collective/task.hpp"

// The three forms of a collective call. `body` takes Peers and returns a Task. It is an ordinary
// lambda, not a coroutine, and for `start` and `prepare` it captures by value.

namespace tutti::collective {

/// The blocking form. Throws what the operation threw or noted.
template <class Body>
void run(Channel& channel, Kind kind, const Body& body) {
  channel.count_blocking_call(kind);
  Execution execution(channel, kind, Form::blocking, channel.next_tag());
  const Task task = body(Peers(execution));
  TUTTI_ASSERT(task.await_ready());
  channel.endpoint().progress().keep_moving();
  task.await_resume();
  execution.throw_noted_error();
}

/// Is told before each start of a persistent collective.
class StartListener : public Object {
 public:
  virtual void on_start(message::Request& request) = 0;
};

/// A nonblocking or persistent collective. Its owner must keep the channel alive.
class CollectiveRequest : public message::Request, Execution, message::Activity {
 public:
  /// Keeps a datatype or an operation alive as long as the request. There is room for three.
  void keep(const Object& object) {
    TUTTI_ASSERT(kept_count_ < kept_.size());
    kept_[kept_count_++] = &object;
  }

  ~CollectiveRequest() override { on_seen(); }
  void set_start_listener(StartListener& listener) { start_listener_ = &listener; }

  std::string failure() const override { return failure_; }
  void cancel() override;
  void explain(message::Standstill& standstill) const override;

 protected:
  CollectiveRequest(Channel& channel, Kind kind, Form form);

  virtual Task begin_task(Peers peers) = 0;

 private:
  void launch() override;
  void on_seen() final;
  void suspend(std::coroutine_handle<> frame, Condition* condition) override;
  void wake() override;
  bool advance() override;
  void conclude();
  Task start_task();
  static Task agree_on_board_and_begin(Peers peers, CollectiveRequest* request);
  void take_seat(BoardClaim claim, std::span<const BoardOffer> offers);

  /// A persistent operation may start in any order with others, so it has a board of its own.
  struct OwnBoard {
    OwnedSeat seat;
    Side side;
  };

  std::unique_ptr<OwnBoard> own_board_;
  bool wants_board_ = false;
  Task task_;
  std::coroutine_handle<> suspended_;
  Condition* condition_ = nullptr;
  std::array<Ref<const Object>, 3> kept_;
  std::size_t kept_count_ = 0;
  Ref<StartListener> start_listener_;
  std::string failure_;
  message::BarrierOrder& barriers_;
  message::BarrierOrder::Barrier* barrier_ = nullptr;  ///< Until the program has seen it complete.
  unsigned runs_ = 0;
};

template <class Body>
class RequestWith final : public message::Pooled<RequestWith<Body>, CollectiveRequest> {
 public:
  RequestWith(Channel& channel, Kind kind, Form form, Body body)
      : message::Pooled<RequestWith, CollectiveRequest>(channel.endpoint().pool(), channel, kind,
                                                        form),
        body_(std::move(body)) {}

 private:
  Task begin_task(Peers peers) override { return body_(peers); }

  Body body_;
};

/// The nonblocking form. Errors of the operation arrive in the request's status.
template <class Body>
Ref<CollectiveRequest> start(Channel& channel, Kind kind, Body body) {
  Ref<CollectiveRequest> request = channel.endpoint().pool().create<RequestWith<Body>>(
      channel, kind, Form::nonblocking, std::move(body));
  request->start();
  return request;
}

/// The persistent form: an inactive request, which calls `body` at each start.
template <class Body>
Ref<CollectiveRequest> prepare(Channel& channel, Kind kind, Body body) {
  return channel.endpoint().pool().create<RequestWith<Body>>(channel, kind, Form::persistent,
                                                             std::move(body));
}

}  // namespace tutti::collective
