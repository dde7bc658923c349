#include "collective/call.hpp"

#include <new>

namespace tutti::collective {

CollectiveRequest::CollectiveRequest(Channel& channel, Kind kind, Form form)
    : Execution(channel, kind, form,
                form == Form::persistent ? channel.next_persistent_tag()
                                         : channel.next_nonblocking_tag()),
      barriers_(channel.endpoint().barriers()) {
  if (form == Form::persistent) {
    set_persistent();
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

void CollectiveRequest::launch() {
  if (start_listener_) start_listener_->on_start(*this);
  task_ = begin_task(Peers(*this));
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
