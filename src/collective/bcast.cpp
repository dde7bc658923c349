#include "collective/allgather.hpp"
#include "collective/binomial_tree.hpp"
#include "collective/board_turn.hpp"
#include "collective/inter.hpp"
#include "collective/levels.hpp"

namespace tutti::collective {
namespace {

/// A broadcast that is a step of another operation has to fill its buffer.
Sizes sizes_of(Peers peers) {
  return peers.execution().kind() == Kind::bcast ? Sizes::at_most : Sizes::exact;
}

Task post_to_board(Peers peers, SendBuffer data) {
  BoardTurn turn(peers, data.bytes);
  const Count piece = turn.pipeline_piece(data.bytes);
  for (Count done = 0; done == 0 || done < data.bytes; done += piece) {
    const SendBuffer part = slice_of(data, done, piece);
    co_await turn.next_round(part.bytes);
    turn.post(part);
  }
}

/// Goes by the root's size, so that the rounds stay in step even if this rank's size is wrong.
Task read_from_board(Peers peers, ReceiveBuffer buffer, int root, ReceiveBuffer* filled) {
  BoardTurn turn(peers, buffer.bytes);
  for (Count done = 0, total = 1; done < total; done += turn.pipeline_piece(total)) {
    co_await turn.next_round();
    co_await turn.posted(root);
    total = turn.total_bytes_of(root);
    if (total != buffer.bytes) [[unlikely]] {
      if (total > buffer.bytes || sizes_of(peers) == Sizes::exact) {
        peers.note_wrong_size(root, total, buffer.bytes);
        continue;
      }
      buffer = buffer.window(0, total);
      if (filled != nullptr) *filled = buffer;
    }
    turn.read(root, slice_of(buffer, done, turn.pipeline_piece(total)));
  }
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

Task bcast(Peers peers, ReceiveBuffer buffer, int root, ReceiveBuffer* filled) {
  if (peers.is_inter()) return inter::bcast(peers, buffer, root);
  if (peers.size() == 1) return {};
  // An empty broadcast releases the ranks from a barrier, so it has to be a real message.
  const Algorithm algorithm = peers.choose(Family::bcast, buffer.bytes);
  if (algorithm == Algorithm::board) {
    return peers.rank() == root ? post_to_board(peers, buffer)
                                : read_from_board(peers, buffer, root, filled);
  }
  if (algorithm == Algorithm::hierarchical) return hierarchical_bcast(peers, buffer, root);
  if (algorithm == Algorithm::knomial) return knomial_bcast(peers, buffer, root, filled);
  if (algorithm == Algorithm::tree || buffer.bytes == 0) {
    return tree_bcast(peers, buffer, root, filled);
  }
  if (algorithm == Algorithm::chain) return chain_bcast(peers, buffer, root);
  return split_bcast(peers, buffer, root, algorithm);
}

}  // namespace tutti::collective
