// The reductions among ranks that share a board.

#include "collective/board_algorithms.hpp"
#include "collective/board_rounds.hpp"
#include "collective/reduce_parts.hpp"

namespace tutti::collective {
namespace {

/// Reading everyone's whole vector is faster than a second hop while it comes to no more than this.
constexpr Count one_hop_bytes = 16 * kibibyte;

/// Every rank posts its vector, piece by piece, for those that want the result.
class OneHop : public Rounds {
 public:
  OneHop(BoardUse& use, const void* in, void* out, Count count, const op::Reducer& reducer,
         int root)
      : Rounds(use),
        in_(in),
        out_(out),
        reducer_(reducer),
        total_bytes_(count * reducer.type().size()),
        count_left_(count),
        count_(count),
        root_(root) {
    const Count piece =
        root == everyone ? BoardUse::exchange_piece : board_.pipeline_piece(total_bytes_);
    if (total_bytes_ > piece) count_ = elements_in(piece, reducer);
  }

  Count post_bytes() const { return root_ != peers_.rank() ? bytes() : BoardUse::no_post; }
  void begin() {
    if (root_ == peers_.rank()) return;
    board_.post(elements(in_, {0, count_}, reducer_), total_bytes_,
                root_ == everyone ? board_.others() : Members::only(root_));
  }
  Members sources() const { return folds() ? board_.others() : Members{}; }
  bool end() {
    count_left_ -= count_;
    if (count_left_ == 0 || has_failed_) return false;
    in_ = element(in_, count_, reducer_);
    if (folds()) out_ = element(out_, count_, reducer_);
    count_ = std::min(count_, count_left_);
    return true;
  }

 protected:
  bool folds() const { return root_ == everyone || root_ == peers_.rank(); }
  Count bytes() const { return count_ * reducer_.type().size(); }

  /// Null if the ranks disagree on the size.
  const std::byte* operand_in(const Post& post) {
    has_failed_ = has_failed_ || !board_.has_total(post, total_bytes_);
    if (has_failed_) return nullptr;
    const std::byte* operand = board_.payload(post, bytes());
    // A user's operation may compute so long on each cache line that its misses never overlap.
    if (!reducer_.is_builtin()) {
      shm::prefetch_for_reading(operand, std::min(bytes(), shm::most_prefetched));
    }
    return operand;
  }

  const void* in_;
  void* out_;
  const op::Reducer& reducer_;
  Count total_bytes_;
  Count count_left_;
  Count count_;  ///< In this round.
  int root_;
  bool has_failed_ = false;
};

class PairReduce : public OneHop {
 public:
  using OneHop::OneHop;

  void read(const Post& post, int /*index*/) {
    if (const std::byte* operand = operand_in(post)) {
      fold_with_packed(peers_, in_, operand, out_, count_, reducer_);
    }
  }
};

class OneHopReduce : public OneHop {
 public:
  using OneHop::OneHop;

  void read(const Post& post, int index) {
    const std::byte* operand = operand_in(post);
    if (operand == nullptr) return;
    folder_.set_packed(post.rank, operand, count_);
    if (index < peers_.size() - 2) return;
    folder_.set(peers_.rank(), in_);
    folder_.fold(count_, out_);
  }

 private:
  Folder folder_{peers_.pool(), reducer_, peers_.size(), count_};
};

/// Every rank posts its vector, folds its own part of all of them, and posts that.
Task two_hop_reduce(Peers peers, const void* in, void* out, Count count, op::Reducer reducer,
                    int root) {
  const Count size = reducer.type().size();
  const bool has_out = root == everyone || root == peers.rank();
  BoardTurn turn(peers);
  const Members others = turn.others();
  const Count step = std::min(count, elements_in(BoardUse::exchange_piece, reducer));
  const Count longest_part = divide_up(step, peers.size());
  Folder folder(peers.pool(), reducer, peers.size(), longest_part);
  const Temporaries room(peers.pool(), reducer.type(), longest_part, has_out ? 0 : 1);
  for (Count done = 0; done < count; done += step) {
    const Range range{done, std::min(step, count - done)};
    const Partition parts = Partition::even(range.count, peers.size());
    const Range own = parts[peers.rank()];
    co_await turn.next_round(range.count * size);
    turn.post(elements(in, range, reducer), count * size, others);
    co_await turn.posted(others);
    folder.set(peers.rank(), element(in, done + own.first, reducer));
    for (int distance = 1; distance < peers.size(); ++distance) {
      const Post post = turn.post_of(peers.ahead(distance));
      if (!turn.has_total(post, count * size)) co_return;
      folder.set_packed(post.rank, turn.payload(post, range.count * size) + own.first * size,
                        own.count);
    }
    void* result = has_out ? element(out, done + own.first, reducer) : room[0];
    folder.fold(own.count, result);
    co_await turn.next_round(own.count * size);
    turn.post(elements(result, {0, own.count}, reducer), count * size,
              root == everyone ? others : Members::only(root));
    for (int index = 0; has_out && index < others.count; ++index) {
      co_await turn.posted(others, index);
      const int rank = others.at(index, peers.size());
      turn.read(turn.post_of(rank), elements(element(out, done, reducer), parts[rank], reducer));
    }
  }
}

/// Each of two ranks posts the other's part.
class PairReduceScatter : public Rounds {
 public:
  PairReduceScatter(BoardUse& use, const void* in, void* out, const Partition& parts,
                    const op::Reducer& reducer)
      : Rounds(use),
        in_(in),
        out_(out),
        reducer_(reducer),
        own_(parts[peers_.rank()]),
        given_(elements(in, parts[1 - peers_.rank()], reducer)) {}

  Count post_bytes() const { return given_.bytes; }
  void begin() { board_.post(given_, given_.bytes, board_.others()); }
  Members sources() const { return board_.others(); }
  void read(const Post& post, int /*index*/) {
    const Count bytes = own_.count * reducer_.type().size();
    if (!board_.has_total(post, bytes) || bytes == 0) return;
    const void* operand = element(in_, own_.first, reducer_);
    // In place, the result may overwrite this rank's operand before that is read.
    const bool is_staged = in_ == out_ && own_.first > 0 && own_.first < own_.count;
    const Temporaries room(peers_.pool(), reducer_.type(), own_.count, is_staged ? 1 : 0);
    if (is_staged) copy_elements(operand, room[0], {0, own_.count}, reducer_);
    fold_with_packed(peers_, is_staged ? room[0] : operand, board_.payload(post, bytes), out_,
                     own_.count, reducer_);
  }

 private:
  const void* in_;
  void* out_;
  const op::Reducer& reducer_;
  Range own_;
  SendBuffer given_;
};

/// Every rank posts its vector, and folds its own part of all of them.
class OneHopReduceScatter : public Rounds {
 public:
  OneHopReduceScatter(BoardUse& use, const void* in, void* out, const Partition& parts,
                      const op::Reducer& reducer)
      : Rounds(use),
        vector_(elements(in, parts.between(0, peers_.size()), reducer)),
        out_(out),
        own_(parts[peers_.rank()]),
        own_offset_(own_.first * reducer.type().size()),
        folder_(peers_.pool(), reducer, peers_.size(), own_.count) {}

  Count post_bytes() const { return vector_.bytes; }
  void begin() {
    std::byte* posted = board_.claim(vector_.bytes);
    board_.write(posted, vector_);
    board_.publish(vector_.bytes, board_.others());
    // Not from `in`, since in place `out` may overlap it.
    if (own_.count > 0) folder_.set_packed(peers_.rank(), posted + own_offset_, own_.count);
  }
  Members sources() const { return board_.others(); }
  void read(const Post& post, int /*index*/) {
    folds_ = folds_ && board_.has_total(post, vector_.bytes);
    if (!folds_ || own_.count == 0) return;
    folder_.set_packed(post.rank, board_.payload(post, vector_.bytes) + own_offset_, own_.count);
  }
  bool end() {
    if (folds_ && own_.count > 0) folder_.fold(own_.count, out_);
    return false;
  }

 private:
  SendBuffer vector_;
  void* out_;
  Range own_;
  Count own_offset_;
  Folder folder_;
  bool folds_ = true;
};

}  // namespace

Task board_reduce(Peers peers, const void* in, void* out, Count count, const op::Reducer& reducer,
                  int root) {
  if (peers.size() == 2) return on_board<PairReduce>(peers, in, out, count, reducer, root);
  const Count bytes = count * reducer.type().size();
  if (suits_tree(peers, bytes)) return reduce_by_tree(peers, in, out, count, reducer, root);
  if (bytes * (peers.size() - 1) <= one_hop_bytes) {
    return on_board<OneHopReduce>(peers, in, out, count, reducer, root);
  }
  return two_hop_reduce(peers, in, out, count, reducer, root);
}

Task board_reduce_scatter(Peers peers, const void* in, void* out, const Partition& parts,
                          const op::Reducer& reducer) {
  if (peers.size() == 2) return on_board<PairReduceScatter>(peers, in, out, parts, reducer);
  return on_board<OneHopReduceScatter>(peers, in, out, parts, reducer);
}

}  // namespace tutti::collective
