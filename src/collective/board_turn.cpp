#include "collective/board_turn.hpp"

#include <algorithm>

#include "message/payload.hpp"

namespace tutti::collective {

Count BoardTurn::pipeline_piece(Count bytes) const {
  return seat_.crowded_ ? shm::Board::max_payload : message::pipeline_piece(bytes);
}

bool BoardTurn::wait_in_place() {
  if (!peers_.execution().waits_in_place()) return false;
  peers_.endpoint().progress().wait_until([this] { return holds(); });
  return true;
}

// Only the operation whose turn it is polls, however many are in flight.
void BoardTurn::suspend(std::coroutine_handle<> frame) {
  if (goal_ == Goal::turn) {
    queued_ = frame;
  } else {
    peers_.execution().suspend(frame, this);
  }
}

void BoardTurn::take_over() {
  if (queued_) peers_.execution().suspend(std::exchange(queued_, {}), this);
  peers_.endpoint().progress().notify_threads();
}

void BoardTurn::write_large(std::byte* to, const SendBuffer& data) {
  message::write_shared(seat_.copier_, peers_.pool(), data, to);
}

}  // namespace tutti::collective
