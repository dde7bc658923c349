#pragma once

#include "collective/board_turn.hpp"
#include "collective/task.hpp"

namespace tutti::collective {

/// The base of an algorithm in whose rounds a rank first posts and then reads. It says what to do
/// at each step, and `on_board` does the waiting. So a blocking call needs no coroutine, which
/// would cost as much as the rest of a short one.
///
/// An algorithm hides the functions that it needs. It may keep references to its arguments.
class Rounds {
 public:
  explicit Rounds(BoardUse& use) : board_(use), peers_(use.peers()) {}

  /// What this rank posts in the coming round, or `no_post`.
  static Count post_bytes() { return BoardUse::no_post; }
  /// Posts that, and does what needs no other rank.
  void begin() {}
  /// The other ranks whose posts it needs.
  static Members sources() { return {}; }
  /// Of the source at `index`.
  void read(const Post& /*post*/, int /*index*/) {}
  /// The posts can still be read. True if another round follows.
  static bool end() { return false; }
  /// What it has sent and received beside the board.
  static Batch* messages() { return nullptr; }

 protected:
  BoardUse& board_;
  const Peers peers_;
};

template <class Steps, class... Arguments>
[[gnu::flatten]] void wait_through_rounds(Peers peers, const Arguments&... arguments) {
  BoardUse board(peers);
  Steps steps(board, arguments...);
  for (bool goes_on = true; goes_on;) {
    if (!board.resume_round()) {
      board.begin_round();
      const Count bytes = steps.post_bytes();
      if (bytes != BoardUse::no_post) board.await_room(bytes);
      steps.begin();
    }
    const Members sources = steps.sources();
    for (int index = 0; index < sources.count; ++index) {
      steps.read(board.await_post(sources, index), index);
    }
    goes_on = steps.end();
    board.finish_round();
  }
  if (Batch* messages = steps.messages()) messages->wait();
}

template <class Steps, class... Arguments>
Task suspend_through_rounds(Peers peers, Arguments... arguments) {
  BoardTurn turn(peers);
  Steps steps(turn, arguments...);
  for (bool goes_on = true; goes_on; goes_on = steps.end()) {
    co_await turn.next_round(steps.post_bytes());
    steps.begin();
    const Members sources = steps.sources();
    for (int index = 0; index < sources.count; ++index) {
      co_await turn.posted(sources, index);
      steps.read(turn.post_of(sources.at(index, peers.size())), index);
    }
  }
  turn.leave();
  if (steps.messages() == nullptr) co_return;
  Batch& messages = *steps.messages();
  co_await messages;
}

/// Runs `Steps(board, arguments...)`, which derives from Rounds.
template <class Steps, class... Arguments>
[[gnu::always_inline]] inline Task on_board(Peers peers, const Arguments&... arguments) {
  if (!peers.execution().waits_in_place()) {
    return suspend_through_rounds<Steps, Arguments...>(peers, arguments...);
  }
  wait_through_rounds<Steps>(peers, arguments...);
  return {};
}

}  // namespace tutti::collective
