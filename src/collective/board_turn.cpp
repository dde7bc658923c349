#include "collective/board_turn.hpp"

#include <algorithm>

namespace tutti::collective {

// All ranks must count the same rounds, so no setting has a say here.
Count BoardTurn::pipeline_piece(Count bytes) const {
  constexpr transport::Pipeline pipeline(8 * kibibyte, 32 * kibibyte);
  return seat_.crowded_ ? shm::Board::max_payload : pipeline.piece_of(bytes);
}

void BoardTurn::explain(message::Standstill& standstill) const {
  if (peers_.execution().explain_other_call(standstill)) return;
  const Side& side = peers_.side();
  const auto add = [&](int rank) {
    standstill.wants.push_back({message::Want::Kind::joint, {side.process(rank), {side.context}}});
  };
  if (goal_ == Goal::notices) {
    for (int rank = awaited_; rank < awaited_end_; ++rank) {
      if (rank != peers_.rank() && board_.find(rank, round_) == nullptr) add(rank);
    }
    return;
  }
  const int straggler = goal_ == Goal::room ? board_.straggler(round_, post_bytes_) : undefined;
  if (straggler != undefined) return add(straggler);
  if (goal_ == Goal::turn) standstill.add_service("");
}

bool BoardTurn::wait_in_place() {
  if (!peers_.execution().waits_in_place()) return false;
  peers_.endpoint().progress().wait_until(
      [this] { return holds(); }, [this](message::Standstill& standstill) { explain(standstill); });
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
  transport::write_shared(seat_.copier_, peers_.pool(), data, to);
}

}  // namespace tutti::collective
