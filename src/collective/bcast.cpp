#include "collective/allgather.hpp"
#include "collective/binomial_tree.hpp"
#include "collective/board_algorithms.hpp"
#include "collective/board_rounds.hpp"
#include "collective/inter.hpp"
#include "collective/levels.hpp"

namespace tutti::collective {
namespace {

/// A broadcast that is a step of another operation has to fill its buffer.
Sizes sizes_of(Peers peers) {
  return peers.execution().kind() == Kind::bcast ? Sizes::at_most : Sizes::exact;
}

class BcastRoot : public Rounds {
 public:
  BcastRoot(BoardUse& use, const ReceiveBuffer& data)
      : Rounds(use), data_(data), piece_(board_.pipeline_piece(data.bytes)) {}

  Count post_bytes() const { return std::min(piece_, data_.bytes - done_); }
  void begin() { board_.post(data_.window(done_, post_bytes()), data_.bytes, board_.others()); }
  bool end() { return (done_ += piece_) < data_.bytes; }

 private:
  const ReceiveBuffer& data_;
  Count piece_;
  Count done_ = 0;
};

/// Goes by the root's size, so that the rounds stay in step even if this rank's size is wrong.
class BcastReader : public Rounds {
 public:
  BcastReader(BoardUse& use, const ReceiveBuffer& buffer, int root, ReceiveBuffer* filled)
      : Rounds(use), buffer_(buffer), filled_(filled), root_(root) {}

  Members sources() const { return Members::only(root_); }
  void read(const Post& post, int /*index*/) {
    total_ = post.total_bytes();
    const Count bytes = std::min(board_.pipeline_piece(total_), total_ - done_);
    if (total_ == buffer_.bytes || fit_to_root(peers_, root_, total_, buffer_, filled_)) {
      board_.read(post, buffer_.window(done_, bytes));
    }
    done_ += bytes;
  }
  bool end() const { return done_ < total_; }

 private:
  ReceiveBuffer buffer_;
  ReceiveBuffer* filled_;
  int root_;
  Count total_ = 0;
  Count done_ = 0;
};

Task board_bcast(Peers peers, const ReceiveBuffer& buffer, int root, ReceiveBuffer* filled) {
  if (peers.size() > widest_flat_board) return bcast_by_tree(peers, buffer, root, filled);
  return peers.rank() == root ? on_board<BcastRoot>(peers, buffer)
                              : on_board<BcastReader>(peers, buffer, root, filled);
}

Task tree_bcast(Peers peers, ReceiveBuffer buffer, int root, ReceiveBuffer* filled) {
  const BinomialTree tree(peers.rank(), peers.size(), root);
  Batch batch(peers, sizes_of(peers));
  if (!tree.is_root()) batch.receive(tree.parent(), buffer);
  co_await batch;
  buffer = buffer.window(0, buffer.bytes - batch.missing_bytes());
  if (filled != nullptr) *filled = buffer;
  for (int distance = tree.farthest_child(); distance > 0; distance /= 2) {
    batch.send(tree.child(distance), buffer);
  }
  co_await batch;
}

/// A rank's parent is the place whose last nonzero digit, in base `knomial_radix`, is cleared.
Task knomial_bcast(Peers peers, ReceiveBuffer buffer, int root, ReceiveBuffer* filled) {
  const int place = peers.behind(root);
  Count reach = 1;
  while (reach < peers.size() && place % (reach * knomial_radix) == 0) reach *= knomial_radix;
  Batch batch(peers, sizes_of(peers));
  if (place > 0) {
    batch.receive(peers.behind(static_cast<int>(place % (reach * knomial_radix))), buffer);
  }
  co_await batch;
  buffer = buffer.window(0, buffer.bytes - batch.missing_bytes());
  if (filled != nullptr) *filled = buffer;
  for (Count stride = reach / knomial_radix; stride > 0; stride /= knomial_radix) {
    for (Count distance = (knomial_radix - 1) * stride; distance > 0; distance -= stride) {
      if (place + distance >= peers.size()) continue;
      batch.send(peers.ahead(static_cast<int>(distance)), buffer);
    }
  }
  co_await batch;
}

/// Each rank passes one segment on while it receives the next.
Task chain_bcast(Peers peers, ReceiveBuffer buffer, int root) {
  Batch batch(peers);
  for (Count done = 0; done < buffer.bytes + segment_bytes; done += segment_bytes) {
    if (peers.ahead(1) != root && done > 0) {
      batch.send(peers.ahead(1), slice_of(buffer, done - segment_bytes, segment_bytes));
    }
    if (peers.rank() != root && done < buffer.bytes) {
      batch.receive(peers.behind(1), slice_of(buffer, done, segment_bytes));
    }
    co_await batch;
  }
}

/// Van de Geijn's algorithm: scatter down a tree, then allgather.
Task split_bcast(Peers peers, ReceiveBuffer buffer, int root, Algorithm algorithm) {
  const BinomialTree tree(peers.rank(), peers.size(), root);
  const Partition parts = Partition::even(buffer.bytes, peers.size());
  const auto share = [&](int place, int reach) {
    const Range range = parts.between(place, place + reach);
    return buffer.window(range.first, range.count);
  };
  Batch batch(peers);
  if (!tree.is_root()) batch.receive(tree.parent(), share(tree.place(), tree.reach()));
  co_await batch;
  for (int distance = tree.farthest_child(); distance > 0; distance /= 2) {
    batch.send(tree.child(distance), share(tree.place() + distance, tree.child_reach(distance)));
  }
  co_await batch;
  Task rounds = gather_all_parts(peers, algorithm, buffer, parts, root);
  co_await rounds;
}

/// A chain that visits the ranks host by host crosses the network once for each, and keeps the
/// network and the hosts busy at the same time.
Task host_chain_bcast(Peers peers, ReceiveBuffer buffer, int root) {
  const Side ordered = peers.side().by_host(*peers.layout());
  Task chain = chain_bcast(peers.within(ordered), buffer, peers.layout()->position_of(root));
  co_await chain;
}

Task two_level_bcast(Peers peers, ReceiveBuffer buffer, int root) {
  const Levels levels(peers, root);
  Task step;
  if (levels.leads()) step = bcast(levels.leaders(), buffer, levels.root_host(), &buffer);
  co_await step;
  step = bcast(levels.host(), buffer, levels.leader());
  co_await step;
}

Task hierarchical_bcast(Peers peers, ReceiveBuffer buffer, int root) {
  const bool fills_chain =
      peers.tuning().goes_host_by_host(peers.problem(Family::bcast, buffer.bytes));
  return fills_chain ? host_chain_bcast(peers, buffer, root) : two_level_bcast(peers, buffer, root);
}

}  // namespace

bool fit_to_root(Peers peers, int root, Count sent_bytes, ReceiveBuffer& buffer,
                 ReceiveBuffer* filled) {
  if (sent_bytes == buffer.bytes) return true;
  if (sent_bytes > buffer.bytes || sizes_of(peers) == Sizes::exact) {
    peers.note_wrong_size(root, sent_bytes, buffer.bytes);
    return false;
  }
  buffer = buffer.window(0, sent_bytes);
  if (filled != nullptr) *filled = buffer;
  return true;
}

Task bcast(Peers peers, const ReceiveBuffer& buffer, int root, ReceiveBuffer* filled) {
  if (peers.is_inter()) return inter::bcast(peers, buffer, root);
  if (peers.size() == 1) return {};
  // An empty broadcast releases the ranks from a barrier, so it has to be a real message.
  const Algorithm algorithm = peers.choose(Family::bcast, buffer.bytes);
  if (algorithm == Algorithm::board) return board_bcast(peers, buffer, root, filled);
  if (algorithm == Algorithm::hierarchical) return hierarchical_bcast(peers, buffer, root);
  if (algorithm == Algorithm::knomial) return knomial_bcast(peers, buffer, root, filled);
  if (algorithm == Algorithm::tree || buffer.bytes == 0) {
    return tree_bcast(peers, buffer, root, filled);
  }
  if (algorithm == Algorithm::chain) return chain_bcast(peers, buffer, root);
  return split_bcast(peers, buffer, root, algorithm);
}

}  // namespace tutti::collective
