#pragma once

#include <coroutine>
#include <vector>

#include "collective/peers.hpp"
#include "shm/board.hpp"
#include "shm/copier.hpp"
#include "transport/payload.hpp"

namespace tutti::collective {

class BoardTurn;

/// A rank's place at one lane of its communicator's board.
class LaneSeat {
 public:
  LaneSeat(std::vector<shm::Board::Member> members, int rank, const message::Endpoint& endpoint)
      : board_(std::move(members), rank, endpoint.platform().waiting),
        copier_(endpoint.platform().clock, endpoint.settings().bypass_cache),
        crowded_(endpoint.platform().waiting.crowded()) {}

 private:
  friend class BoardTurn;

  shm::Board board_;
  shm::Copier copier_;
  bool crowded_;
  IntrusiveList<BoardTurn> turns_;
};

struct BoardSeat {
  using Members = std::vector<shm::Board::Member>;

  BoardSeat(Members of_blocking, Members of_nonblocking, int rank,
            const message::Endpoint& endpoint)
      : blocking(std::move(of_blocking), rank, endpoint),
        nonblocking(std::move(of_nonblocking), rank, endpoint) {}

  LaneSeat blocking;
  LaneSeat nonblocking;
};

/// One operation's use of the board. Operations take turns on their lane in the order of their
/// calls, so that all ranks count the same rounds. An algorithm goes through each round like this:
///
///     co_await turn.next_round(bytes);   // what this rank will post, if anything
///     turn.post(data);
///     co_await turn.all_posted();        // or `posted(rank)`
///     ... turn.payload(rank, bytes) ...
///
/// A round's payloads can be read until the next round is asked for.
class BoardTurn final : public ListHook<>, Execution::Condition {
 public:
  static constexpr Count no_post = -1;

  /// `total_bytes` goes with each post, for the readers to compare with their own idea of it.
  BoardTurn(Peers peers, Count total_bytes)
      : peers_(peers), seat_(lane_of(peers)), board_(seat_.board_), total_bytes_(total_bytes) {
    seat_.turns_.push_back(*this);
  }
  BoardTurn(const BoardTurn&) = delete;
  BoardTurn& operator=(const BoardTurn&) = delete;
  ~BoardTurn() {
    if (round_ != 0) board_.finish();
    unlink();
    if (!seat_.turns_.empty()) seat_.turns_.front().take_over();
  }

  /// How much to post per round when every rank both posts and reads.
  static constexpr Count exchange_piece = shm::Board::max_payload;
  /// How much of `bytes` to post per round when the readers only read, and follow close behind.
  Count pipeline_piece(Count bytes) const;

  struct Wait {
    bool await_ready() const { return turn.holds() || turn.wait_in_place(); }
    void await_suspend(std::coroutine_handle<> frame) const { turn.suspend(frame); }
    void await_resume() const {}
    BoardTurn& turn;
  };

  Wait next_round(Count bytes_to_post = no_post) {
    if (round_ != 0) board_.finish();
    goal_ = Goal::turn;
    post_bytes_ = bytes_to_post;
    return {*this};
  }
  Wait posted(int rank) { return await_ranks(rank, rank + 1); }
  Wait all_posted() { return await_ranks(0, peers_.size()); }

  void post(const SendBuffer& data) {
    write(claim(), data);
    publish();
  }
  /// `post` in steps, for a payload of several parts. A large part starts a cache line.
  std::byte* claim() { return board_.claim(round_, post_bytes_); }
  void write(std::byte* to, const SendBuffer& data) {
    if (data.bytes <= cache_line && data.contiguous()) {
      shm::copy_tiny(to, data.address, data.bytes);
    } else {
      write_large(to, data);
    }
  }
  void publish() { board_.post(round_, post_bytes_, label(), total_bytes_); }

  /// `bytes` is the size of the whole post.
  const std::byte* payload(int rank, Count bytes) const {
    return board_.payload(rank, round_, bytes);
  }
  void read(int rank, const ReceiveBuffer& to) const { read(payload(rank, to.bytes), to); }
  /// For a part of a payload.
  static void read(const std::byte* from, const ReceiveBuffer& to) {
    if (to.bytes <= cache_line && to.contiguous()) {
      shm::copy_tiny(to.address, from, to.bytes);
    } else {
      transport::read_shared(from, to);
    }
  }
  Count total_bytes_of(int rank) const { return board_.find(rank, round_)->total_bytes; }

  /// False once a rank that was awaited has had another total than this one.
  bool have_totals_agreed() const { return disagreeing_rank_ == undefined; }
  /// The same, and it notes an error.
  bool totals_agree() const {
    if (have_totals_agreed()) return true;
    peers_.note_wrong_size(disagreeing_rank_, total_bytes_of(disagreeing_rank_), total_bytes_);
    return false;
  }

 private:
  enum class Goal : std::uint8_t { turn, room, notices };

  static LaneSeat& lane_of(Peers peers) {
    BoardSeat& seat = *peers.side().seat;
    return peers.execution().waits_in_place() ? seat.blocking : seat.nonblocking;
  }

  /// The kind of the call and its number, so that a rank that is a call ahead is noticed too.
  std::uint16_t label() const {
    const Execution& execution = peers_.execution();
    return static_cast<std::uint16_t>((execution.tag() & 0xff) << 8 |
                                      static_cast<int>(execution.kind()));
  }

  Wait await_ranks(int first, int end) {
    goal_ = Goal::notices;
    awaited_ = first;
    awaited_end_ = end;
    return {*this};
  }

  bool holds() override {
    if (goal_ == Goal::notices) return notices_are_up();
    if (goal_ == Goal::turn) {
      if (&seat_.turns_.front() != this) return false;
      round_ = board_.next_round();
      goal_ = Goal::room;
    }
    if (post_bytes_ == no_post) return true;
    const int straggler = board_.straggler(round_, post_bytes_);
    return straggler == undefined || expect(straggler);
  }

  bool notices_are_up() {
    for (; awaited_ < awaited_end_; ++awaited_) {
      if (awaited_ == peers_.rank()) continue;
      // Its post is likely as long as this rank's, and the two lines then come together.
      if (post_bytes_ > shm::Notice::beside_stamp && post_bytes_ <= 2 * cache_line) {
        __builtin_prefetch(board_.payload(awaited_, round_, post_bytes_));
      }
      const shm::Notice* notice = board_.find(awaited_, round_);
      if (notice == nullptr) return expect(awaited_);
      if (notice->label() != label()) [[unlikely]] {
        peers_.execution().report_other_call(peers_.side().process(awaited_),
                                             static_cast<std::uint8_t>(notice->label()));
        return false;
      }
      if (notice->total_bytes != total_bytes_) disagreeing_rank_ = awaited_;
    }
    return true;
  }

  /// Returns false, as the goal is not met.
  bool expect(int rank) const {
    peers_.endpoint().progress().expect(&board_.presence(rank));
    return false;
  }

  void explain(message::Standstill& standstill) const override;
  bool wait_in_place();
  void suspend(std::coroutine_handle<> frame);
  void take_over();
  void write_large(std::byte* to, const SendBuffer& data);

  Peers peers_;
  LaneSeat& seat_;
  shm::Board& board_;
  Count total_bytes_;
  Count post_bytes_ = no_post;
  shm::Round round_ = 0;
  int awaited_ = 0;
  int awaited_end_ = 0;
  int disagreeing_rank_ = undefined;
  Goal goal_ = Goal::turn;
  std::coroutine_handle<> queued_;  ///< Set while suspended behind another operation.
};

}  // namespace tutti::collective
