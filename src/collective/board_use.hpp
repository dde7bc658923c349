#pragma once

#include "collective/board_seat.hpp"
#include "collective/peers.hpp"
#include "transport/payload.hpp"

namespace tutti::collective {

using shm::Members;

/// What another rank has posted. It can be read until the round is finished.
struct Post {
  int rank;
  const shm::Notice& notice;

  Count total_bytes() const { return notice.total_bytes; }
};

/// The kind of a call and its number, so that a rank that is a call ahead is noticed too.
inline std::uint16_t label_of(int tag, Kind kind) {
  return static_cast<std::uint16_t>((tag & 0xff) << 8 | static_cast<int>(kind));
}

/// Adds those of `sources`, from the one at `first` on, that have yet to post in this round.
void add_missing_posts(message::Standstill& standstill, const Side& side, shm::Board& board,
                       Members sources, int first);

/// One operation's posts and reads on a board, whatever its form.
class BoardUse {
 public:
  static constexpr Count no_post = -1;
  /// How much to post per round when every rank both posts and reads.
  static constexpr Count exchange_piece = shm::Board::max_payload;

  explicit BoardUse(Peers peers)
      : peers_(peers),
        lane_(peers.side().seat->lane(peers.execution().waits_in_place() ? shm::Lane::blocking
                                                                         : shm::Lane::nonblocking)),
        label_(label_of(peers.execution().tag(), peers.execution().kind())) {}
  BoardUse(const BoardUse&) = delete;
  BoardUse& operator=(const BoardUse&) = delete;
  ~BoardUse() { finish_round(); }

  Peers peers() const { return peers_; }
  LaneSeat& lane() const { return lane_; }
  /// From the next rank on, round the circle.
  Members others() const { return {nullptr, peers_.rank() + 1, peers_.size() - 1}; }
  /// How much of `bytes` to post per round when the readers only read, and follow close behind.
  Count pipeline_piece(Count bytes) const {
    // All ranks must count the same rounds, so no setting has a say here.
    constexpr transport::Pipeline pipeline(8 * kibibyte, 32 * kibibyte);
    return lane_.crowded ? shm::Board::max_payload : pipeline.piece_of(bytes);
  }

  /// `total_bytes` is for the readers to compare with their own idea of it.
  void post(const SendBuffer& data, Count total_bytes, Members readers) {
    write(claim(data.bytes), data);
    publish(total_bytes, readers);
  }
  /// `post` in steps, for a payload of several parts. A large part starts a cache line.
  std::byte* claim(Count bytes) {
    claimed_bytes_ = bytes;
    return lane_.board.claim(bytes, lane_.copier);
  }
  void write(std::byte* to, const SendBuffer& data) {
    if (data.bytes <= cache_line && data.contiguous()) {
      shm::copy_tiny(to, data.address, data.bytes);
    } else if (data.bytes < shm::Copier::smallest_streamed || lane_.board.has_claimed_crate()) {
      transport::write_cached(data, to);
    } else {
      write_long(to, data);
    }
  }
  void publish(Count total_bytes, Members readers) {
    lane_.board.post(claimed_bytes_, label_, total_bytes, readers);
  }

  /// Of a rank that has been awaited in this round.
  Post post_of(int rank) const { return {rank, lane_.board.notice_of(rank)}; }
  /// `bytes` is the size of the whole post.
  const std::byte* payload(const Post& post, Count bytes) const {
    return lane_.board.payload(post.rank, post.notice, bytes);
  }
  void read(const Post& post, const ReceiveBuffer& to) const { read(payload(post, to.bytes), to); }
  /// For a part of a payload.
  static void read(const std::byte* from, const ReceiveBuffer& to) {
    if (to.bytes <= cache_line && to.contiguous()) {
      shm::copy_tiny(to.address, from, to.bytes);
    } else {
      transport::read_shared(from, to);
    }
  }
  /// Notes an error if it has not.
  bool has_total(const Post& post, Count total_bytes) const {
    if (post.total_bytes() == total_bytes) [[likely]] {
      return true;
    }
    peers_.note_wrong_size(post.rank, post.total_bytes(), total_bytes);
    return false;
  }

  // The steps of a blocking operation, which has its lane to itself.

  void begin_round() {
    lane_.board.begin_round();
    claimed_bytes_ = 0;
    is_in_round_ = true;
  }
  /// True if a shortcut has begun it.
  bool resume_round() {
    if (!lane_.is_in_mid_round) [[likely]] {
      return false;
    }
    lane_.is_in_mid_round = false;
    return is_in_round_ = true;
  }
  void await_room(Count bytes) {
    if (lane_.board.straggler(bytes) != undefined) [[unlikely]] {
      wait_for_room(bytes);
    }
  }
  /// Of one of `sources`. Those that follow it will be awaited too.
  Post await_post(Members sources, int index) {
    const Post post = post_of(sources.at(index, peers_.size()));
    if (!is_up(post)) wait_for_post(post, sources, index);
    return post;
  }
  void finish_round() {
    if (std::exchange(is_in_round_, false)) lane_.board.finish();
  }

 protected:
  bool is_up(const Post& post) const {
    // Its post is likely as long as this rank's, and the two lines then come together.
    if (claimed_bytes_ > shm::Notice::beside_stamp && claimed_bytes_ <= 2 * cache_line) {
      __builtin_prefetch(lane_.board.likely_payload(post.rank, claimed_bytes_));
    }
    if (post.notice.round() != lane_.board.round()) return false;
    if (post.notice.label() == label_) [[likely]] {
      return true;
    }
    report_other_call(post);
    return false;
  }
  /// Names the straggler to Progress if there is one.
  bool has_room(Count bytes) const;
  void expect(int rank) const { peers_.endpoint().progress().expect(&lane_.board.presence(rank)); }

  void explain_room(message::Standstill& standstill, Count bytes) const;
  void explain_posts(message::Standstill& standstill, Members sources, int first) const;

 private:
  [[gnu::noinline]] void write_long(std::byte* to, const SendBuffer& data);
  [[gnu::noinline]] void wait_for_room(Count bytes) const;
  [[gnu::noinline]] void wait_for_post(Post post, Members sources, int index) const;
  [[gnu::cold, gnu::noinline]] void report_other_call(Post post) const;

  Peers peers_;
  LaneSeat& lane_;
  Count claimed_bytes_ = 0;
  std::uint16_t label_;
  bool is_in_round_ = false;
};

}  // namespace tutti::collective
