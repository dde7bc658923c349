#pragma once

#include <coroutine>

#include "collective/board_use.hpp"

namespace tutti::collective {

/// A coroutine's use of a board. Operations take turns on their lane in the order of their calls,
/// so that all ranks count the same rounds. An algorithm goes through each round like this:
///
///     co_await turn.next_round(bytes);   // what this rank will post, if anything
///     turn.post(data, total_bytes, readers);
///     co_await turn.posted(sources);
///     ... turn.post_of(rank) ...
///
/// A round's payloads can be read until the next round is asked for.
class BoardTurn final : public BoardUse, public ListHook<>, Execution::Condition {
 public:
  explicit BoardTurn(Peers peers) : BoardUse(peers) { lane().turns.push_back(*this); }
  ~BoardTurn() { leave(); }

  struct Wait {
    bool await_ready() const { return turn.holds() || turn.wait_in_place(); }
    void await_suspend(std::coroutine_handle<> frame) const { turn.suspend(frame); }
    void await_resume() const {}
    BoardTurn& turn;
  };

  Wait next_round(Count bytes_to_post = no_post) {
    finish_round();
    goal_ = Goal::turn;
    post_bytes_ = bytes_to_post;
    return {*this};
  }
  /// For a rank that learns during a round what it has to post.
  Wait room(Count bytes_to_post) {
    goal_ = Goal::room;
    post_bytes_ = bytes_to_post;
    return {*this};
  }
  /// `sources` may include this rank.
  Wait posted(Members sources) { return await_posts(sources, 0, sources.count); }
  /// One of them. Those that follow it will be awaited too.
  Wait posted(Members sources, int index) { return await_posts(sources, index, index + 1); }

  /// Lets the next operation have the lane.
  void leave() {
    if (!linked()) return;
    finish_round();
    unlink();
    if (!lane().turns.empty()) lane().turns.front().take_over();
  }

 private:
  enum class Goal : std::uint8_t { turn, room, posts };

  Wait await_posts(Members sources, int first, int end) {
    goal_ = Goal::posts;
    sources_ = sources;
    awaited_ = first;
    awaited_end_ = end;
    return {*this};
  }

  bool holds() override {
    if (goal_ == Goal::posts) return posts_are_up();
    if (goal_ == Goal::turn) {
      if (&lane().turns.front() != this) return false;
      begin_round();
      goal_ = Goal::room;
    }
    return post_bytes_ == no_post || has_room(post_bytes_);
  }

  bool posts_are_up() {
    for (; awaited_ < awaited_end_; ++awaited_) {
      const int rank = sources_.at(awaited_, peers().size());
      if (rank != peers().rank() && !is_up(post_of(rank))) {
        expect(rank);
        return false;
      }
    }
    return true;
  }

  void explain(message::Standstill& standstill) const override;
  bool wait_in_place();
  void suspend(std::coroutine_handle<> frame);
  void take_over();

  Count post_bytes_ = no_post;
  Members sources_;
  int awaited_ = 0;
  int awaited_end_ = 0;
  Goal goal_ = Goal::turn;
  std::coroutine_handle<> queued_;  ///< Set while suspended behind another operation.
};

}  // namespace tutti::collective
