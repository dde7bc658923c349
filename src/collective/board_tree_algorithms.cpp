// Collectives on a large board, in which each rank deals with the few that are next to it in a
// BoardTree.

#include "collective/board_algorithms.hpp"
#include "collective/board_tree.hpp"
#include "collective/board_turn.hpp"
#include "collective/reduce_parts.hpp"

namespace tutti::collective {
namespace {

/// The total of a post that follows an error. The operation goes on, so that no rank is left
/// waiting, and those that read this fail too.
constexpr Count spoiled = -1;

/// What goes up a tree and comes down again. This one is empty, and others hide its functions.
class Load {
 public:
  Load(BoardTurn& board_turn, const BoardTree& /*tree*/)
      : turn_(board_turn), peers_(turn_.peers()) {}

  /// What this rank has, with all that it has absorbed.
  static SendBuffer partial() { return {}; }
  /// Of a group that this rank leads.
  void absorb(std::span<const int> /*children*/) {}
  /// Makes the result from the posts at the top.
  void conclude(std::span<const int> /*top*/) {}
  static ReceiveBuffer result() { return {}; }

  void post(const SendBuffer& data, Members readers) {
    turn_.post(data, is_sound_ ? data.bytes : spoiled, readers);
  }
  /// Null after an error.
  const std::byte* payload_of(int rank, Count bytes) {
    const Post post = turn_.post_of(rank);
    if (post.total_bytes() == spoiled) {
      peers_.execution().note_error(
          ErrorClass::count,
          "two other ranks disagree on the size. Do the ranks' counts and datatypes agree?");
    }
    is_sound_ = is_sound_ && turn_.has_total(post, bytes);
    return is_sound_ ? turn_.payload(post, bytes) : nullptr;
  }
  /// Follows the last round.
  void settle() {}

 protected:
  bool is_sound() const { return is_sound_; }

  BoardTurn& turn_;
  const Peers peers_;

 private:
  bool is_sound_ = true;
};

class Operands : public Load {
 public:
  Operands(BoardTurn& board_turn, const BoardTree& tree, const void* in, void* out, Count count,
           const op::Reducer& reducer)
      : Load(board_turn, tree),
        value_(in),
        out_(out),
        all_{0, count},
        reducer_(reducer),
        room_(peers_.pool(), reducer.type(), count, tree.levels() > 0 ? 1 : 0) {}

  SendBuffer partial() const { return elements(value_, all_, reducer_); }
  void absorb(std::span<const int> children) {
    fold(children, 1, room_[0]);
    if (is_sound()) value_ = room_[0];
  }
  void conclude(std::span<const int> top) { fold(top, 0, out_); }
  ReceiveBuffer result() const { return elements(out_, all_, reducer_); }

 private:
  /// A subtree of the ReductionTree has the brackets that its ranks would have on their own.
  /// `first` is 1 if this rank comes before `ranks`.
  void fold(std::span<const int> ranks, int first, void* result) {
    Folder folder(peers_.pool(), reducer_, first + static_cast<int>(ranks.size()), all_.count);
    if (first == 1) folder.set(0, value_);
    for (int place = first; const int rank : ranks) {
      if (rank == peers_.rank()) {
        folder.set(place++, value_);
      } else if (const std::byte* operand = payload_of(rank, partial().bytes)) {
        folder.set_packed(place++, operand, all_.count);
      }
    }
    if (is_sound()) folder.fold(all_.count, result);
  }

  const void* value_;
  void* out_;
  Range all_;
  const op::Reducer& reducer_;
  Temporaries room_;
};

/// The blocks of an allgather, packed in the order of their ranks.
class GatheredBlocks : public Load {
 public:
  GatheredBlocks(BoardTurn& board_turn, const BoardTree& tree, const ReceiveBlocks& out)
      : Load(board_turn, tree), tree_(tree), out_(out) {
    if (!out.is_uniform()) {
      starts_.assign(1, 0);
      for (int rank = 0; rank < peers_.size(); ++rank) {
        starts_.push_back(starts_.back() + out[rank].bytes);
      }
    }
    const std::optional<ReceiveBuffer> in_order = out.joined(peers_.size());
    if (!in_order) room_ = Scratch(peers_.pool(), start_of(peers_.size()));
    packed_ = in_order.value_or(ReceiveBuffer::raw(room_.data(), room_.size()));
    if (!in_order) datatype::copy(out[peers_.rank()], between(peers_.rank(), peers_.rank() + 1));
  }

  SendBuffer partial() const { return between(peers_.rank(), tree_.end()); }
  void absorb(std::span<const int> children) {
    const std::span<const int> all = tree_.children();
    const int* next = children.data() + children.size();
    collect(children, next == all.data() + all.size() ? tree_.end() : *next);
  }
  void conclude(std::span<const int> top) { collect(top, peers_.size()); }
  ReceiveBuffer result() const { return packed_; }
  void settle() {
    for (int rank = 0; is_sound() && room_.size() > 0 && rank < peers_.size(); ++rank) {
      if (rank != peers_.rank()) datatype::copy(between(rank, rank + 1), out_[rank]);
    }
  }

 private:
  Count start_of(int rank) const {
    return starts_.empty() ? rank * out_[0].bytes : starts_[static_cast<std::size_t>(rank)];
  }
  ReceiveBuffer between(int first, int end) const {
    return packed_.window(start_of(first), start_of(end) - start_of(first));
  }
  /// Each rank has posted the blocks up to the next one's, and the last those up to `end`.
  void collect(std::span<const int> ranks, int end) {
    for (std::size_t at = 0; at < ranks.size(); ++at) {
      if (ranks[at] == peers_.rank()) continue;
      const ReceiveBuffer part = between(ranks[at], at + 1 < ranks.size() ? ranks[at + 1] : end);
      if (const std::byte* blocks = payload_of(ranks[at], part.bytes)) BoardUse::read(blocks, part);
    }
  }

  const BoardTree& tree_;
  const ReceiveBlocks& out_;
  std::vector<Count> starts_;
  Scratch room_;
  ReceiveBuffer packed_;
};

/// In the first round the load goes up, and `root`, or else each rank at the top, concludes. In the
/// second the result comes down to everyone.
template <class Carried, class... Arguments>
Task climb(Peers peers, const BoardTree* tree, int root, Arguments... arguments) {
  BoardTurn turn(peers);
  Carried load(turn, *tree, arguments...);
  const Members top = Members::listed(tree->top());
  co_await turn.next_round(load.partial().bytes);
  for (int level = 0; level < tree->levels(); ++level) {
    co_await turn.posted(Members::listed(tree->children(level)));
    load.absorb(tree->children(level));
  }
  if (!tree->is_at_top()) {
    load.post(load.partial(), Members::only(tree->parent()));
  } else if (root != peers.rank()) {
    load.post(load.partial(), root == everyone ? top : Members::only(root));
  }
  if (root == everyone ? tree->is_at_top() : root == peers.rank()) {
    co_await turn.posted(top);
    load.conclude(tree->top());
  }
  if (root != everyone) co_return;
  const ReceiveBuffer result = load.result();
  co_await turn.next_round(tree->levels() > 0 ? result.bytes : BoardUse::no_post);
  if (!tree->is_at_top()) {
    co_await turn.posted(Members::only(tree->parent()));
    if (const std::byte* from = load.payload_of(tree->parent(), result.bytes)) {
      BoardUse::read(from, result);
    }
  }
  if (tree->levels() > 0) load.post(result, Members::listed(tree->children()));
  load.settle();
}

}  // namespace

Task barrier_by_tree(Peers peers) {
  return climb<Load>(peers, &peers.side().seat->tree_by_caches(), everyone);
}

Task reduce_by_tree(Peers peers, const void* in, void* out, Count count, const op::Reducer& reducer,
                    int root) {
  return climb<Operands>(peers, &peers.side().seat->tree_by_brackets(), root, in, out, count,
                         reducer);
}

Task allgather_by_tree(Peers peers, const ReceiveBlocks& out) {
  return climb<GatheredBlocks>(peers, &peers.side().seat->tree_by_brackets(), everyone, out);
}

// The ranks at the top read the root wherever it is, so any root costs the same hops.
Task bcast_by_tree(Peers peers, ReceiveBuffer buffer, int root, ReceiveBuffer* filled) {
  const BoardTree& tree = peers.side().seat->tree_by_caches();
  const bool is_root = peers.rank() == root;
  const int source = tree.is_at_top() ? root : tree.parent();
  const Members readers = Members::listed(is_root ? tree.children_and_top() : tree.children());
  BoardTurn turn(peers);
  Count total = buffer.bytes;
  for (Count done = 0; done == 0 || done < total; done += turn.pipeline_piece(total)) {
    co_await turn.next_round();
    SendBuffer piece = slice_of(buffer, done, turn.pipeline_piece(total));
    if (!is_root) {
      co_await turn.posted(Members::only(source));
      total = turn.post_of(source).total_bytes();
      const Count bytes = std::min(turn.pipeline_piece(total), total - done);
      piece = SendBuffer::raw(turn.payload(turn.post_of(source), bytes), bytes);
    }
    if (readers.count > 0) {
      co_await turn.room(piece.bytes);
      turn.post(piece, total, readers);
    }
    if (!is_root && fit_to_root(peers, root, total, buffer, filled)) {
      BoardUse::read(piece.address, buffer.window(done, piece.bytes));
    }
  }
}

}  // namespace tutti::collective
