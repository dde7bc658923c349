#include "collective/call.hpp"

#include <new>

#include "collective/board_seat.hpp"
#include "collective/operations.hpp"

namespace tutti::collective {

CollectiveRequest::CollectiveRequest(Channel& channel, Kind kind, Form form)
    : Execution(channel, kind, form,
                form == Form::persistent ? channel.next_persistent_tag()
                                         : channel.next_nonblocking_tag()),
      barriers_(channel.endpoint().barriers()) {
  if (form == Form::persistent) {
    set_persistent();
    // A check can say more about a start that some ranks leave out than the agreement's deadlock.
    wants_board_ = is_single_operation(kind) && channel.is_on_one_node() &&
                   !channel.endpoint().settings().check;
  } else if (is_single_operation(kind) && channel.last_nonblocking_has_lane()) {
    admit_to_board();
  }
  keep_costs(channel.costs_of_last_request(form == Form::persistent));
}

void CollectiveRequest::cancel() {
  fail(ErrorClass::request, "request belongs to a collective operation, which cannot be cancelled");
}

void CollectiveRequest::explain(message::Standstill& standstill) const {
  const std::size_t before = standstill.wants.size();
  if (condition_ != nullptr) {
    condition_->explain(standstill);
  } else {
    explain_messages(standstill);
  }
  for (message::Want& want : std::span(standstill.wants).subspan(before)) {
    if (want.kind == message::Want::Kind::mismatch || kind() == Kind::finalize) continue;
    want.operation = name_in_form(kind(), persistent() ? Form::persistent : Form::nonblocking);
  }
}

Task CollectiveRequest::start_task() {
  const Peers peers(*this);
  if (std::exchange(wants_board_, false)) return agree_on_board_and_begin(peers, this);
  return begin_task(own_board_ ? peers.within(own_board_->side) : peers);
}

// Not when the request is made, as programs count on that not to wait for other ranks.
Task CollectiveRequest::agree_on_board_and_begin(Peers peers, CollectiveRequest* request) {
  BoardClaim claim(request->channel().services().boards, BoardStock::User::operation);
  std::vector<BoardOffer> offers(static_cast<std::size_t>(peers.size()), claim.offer());
  Task step = allgather(peers, {}, ReceiveBlocks::raw(offers.data(), sizeof(BoardOffer)));
  co_await step;
  request->take_seat(std::move(claim), offers);
  step = request->start_task();
  co_await step;
}

void CollectiveRequest::take_seat(BoardClaim claim, std::span<const BoardOffer> offers) {
  Side side = channel().local();
  OwnedSeat seat = BoardSeat::agreed(channel().endpoint(), side, std::move(claim), [&](int rank) {
    return offers[static_cast<std::size_t>(rank)];
  });
  if (!seat) return;
  side.seat = seat.get();
  own_board_ = std::make_unique<OwnBoard>(OwnBoard{std::move(seat), side});
  admit_to_board();
}

void CollectiveRequest::launch() {
  if (start_listener_) start_listener_->on_start(*this);
  task_ = start_task();
  begin();
  if (kind() == Kind::barrier) {
    barrier_ = &barriers_.start(channel().local().context, tag(), runs_++, *this);
    await_being_seen();
  }
  channel().endpoint().progress().count_reactive(1);
  if (!task_.await_ready()) return;
  conclude();
  channel().endpoint().progress().keep_moving();
}

void CollectiveRequest::on_seen() {
  if (barrier_ != nullptr) barriers_.finish(*std::exchange(barrier_, nullptr));
}

void CollectiveRequest::suspend(std::coroutine_handle<> frame, Condition* condition) {
  suspended_ = frame;
  condition_ = condition;
  if (condition != nullptr) channel().endpoint().progress().schedule(*this);
}

void CollectiveRequest::wake() { channel().endpoint().progress().schedule(*this); }

bool CollectiveRequest::advance() {
  if (condition_ != nullptr && !condition_->holds()) {
    wake();
    return false;
  }
  condition_ = nullptr;
  Task::resume(suspended_);
  if (task_.await_ready()) conclude();
  return true;
}

void CollectiveRequest::conclude() {
  channel().endpoint().progress().count_reactive(-1);
  try {
    std::exchange(task_, {}).await_resume();
    throw_noted_error();
  } catch (const Error& error) {
    outcome().error = error.error_class();
    failure_ = error.what();
  } catch (const std::bad_alloc&) {
    outcome().error = ErrorClass::no_mem;
    failure_ = "out of memory";
  }
  complete();
}

}  // namespace tutti::collective
