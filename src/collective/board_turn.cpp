#include "collective/board_turn.hpp"

namespace tutti::collective {

void BoardTurn::explain(message::Standstill& standstill) const {
  if (goal_ == Goal::posts) return explain_posts(standstill, sources_, awaited_);
  if (goal_ == Goal::room) return explain_room(standstill, post_bytes_);
  standstill.add_service("");
}

bool BoardTurn::wait_in_place() {
  if (!peers().execution().waits_in_place()) return false;
  peers().endpoint().progress().wait_until(
      [this] { return holds(); }, [this](message::Standstill& standstill) { explain(standstill); });
  return true;
}

// Only the operation whose turn it is polls, however many are in flight.
void BoardTurn::suspend(std::coroutine_handle<> frame) {
  if (goal_ == Goal::turn) {
    queued_ = frame;
  } else {
    peers().execution().suspend(frame, this);
  }
}

void BoardTurn::take_over() {
  if (queued_) peers().execution().suspend(std::exchange(queued_, {}), this);
  peers().endpoint().progress().notify_threads();
}

}  // namespace tutti::collective
