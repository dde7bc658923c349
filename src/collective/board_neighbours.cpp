// The neighbourhood collectives among ranks that share a board.

#include "collective/addressed_blocks.hpp"

namespace tutti::collective {

/// A rank's edges, sorted by the rank at their other end. Those to one rank keep the order in which
/// their blocks match.
class NeighbourOrder {
 public:
  struct Edges {
    /// The indices of the blocks for `ranks[at]`.
    std::span<const int> of(int at) const {
      const auto index = static_cast<std::size_t>(at);
      return std::span(blocks).subspan(starts[index], starts[index + 1] - starts[index]);
    }

    std::vector<int> given;  ///< The rank for each block.
    std::vector<int> ranks;  ///< Each other rank among those, once.
    std::vector<int> blocks;
    std::vector<std::size_t> starts;
    std::vector<int> own_blocks;  ///< Of the edges from this rank to itself.
  };

  NeighbourOrder(Peers peers, const Neighbours& neighbours)
      // A dimension's first receive is from the left, so its first send has to go to the right.
      : outgoing(sorted(peers, neighbours.destinations, neighbours.cartesian ? 1 : 0)),
        incoming(sorted(peers, neighbours.sources, 0)),
        is_cartesian_(neighbours.cartesian) {}

  bool is_of(const Neighbours& neighbours) const {
    return is_cartesian_ == neighbours.cartesian &&
           std::ranges::equal(outgoing.given, neighbours.destinations) &&
           std::ranges::equal(incoming.given, neighbours.sources);
  }

  const Edges outgoing;
  const Edges incoming;

 private:
  static Edges sorted(Peers peers, std::span<const int> given, int swap) {
    Edges edges;
    edges.given.assign(given.begin(), given.end());
    const auto rank_of = [&](int block) { return given[static_cast<std::size_t>(block)]; };
    for (int index = 0; index < std::ssize(given); ++index) {
      const int rank = rank_of(index ^ swap);
      if (rank == no_process) continue;
      (rank == peers.rank() ? edges.own_blocks : edges.blocks).push_back(index ^ swap);
    }
    std::ranges::stable_sort(edges.blocks, {}, rank_of);
    for (std::size_t at = 0; at < edges.blocks.size(); ++at) {
      if (at > 0 && rank_of(edges.blocks[at]) == edges.ranks.back()) continue;
      edges.ranks.push_back(rank_of(edges.blocks[at]));
      edges.starts.push_back(at);
    }
    edges.starts.push_back(edges.blocks.size());
    return edges;
  }

  bool is_cartesian_;
};

namespace {

class NeighbourExchange : public AddressedBlocks {
 public:
  NeighbourExchange(BoardUse& use, const Neighbours& neighbours, const SendBlocks& in,
                    const ReceiveBlocks& out)
      : AddressedBlocks(use, longest_exchanged_block),
        order_(order_for(neighbours)),
        in_(in),
        out_(out) {
    if (destinations() > 0) plan_table(destinations(), [this](int at) { return block_at(at); });
  }

  void begin() {
    if (destinations() > 0) {
      const auto blocks = [this](int at) { return block_at(at); };
      post_blocks(destinations(), blocks, Members::listed(order_.outgoing.ranks));
    }
    const std::vector<int>& from = order_.outgoing.own_blocks;
    const std::vector<int>& to = order_.incoming.own_blocks;
    for (std::size_t at = 0; at < std::min(from.size(), to.size()); ++at) {
      peers_.copy(in_[from[at]], out_[to[at]]);
    }
  }
  Members sources() const { return Members::listed(order_.incoming.ranks); }
  void read(const Post& post, int index) {
    const std::span<const int> blocks = order_.incoming.of(index);
    take_own_blocks(post, static_cast<int>(blocks.size()),
                    [&](int at) { return out_[blocks[static_cast<std::size_t>(at)]]; });
  }

 private:
  /// A communicator has one topology, so this is worked out once.
  const NeighbourOrder& order_for(const Neighbours& neighbours) {
    std::shared_ptr<const NeighbourOrder>& known = board_.lane().neighbours;
    if (!known) [[unlikely]] {
      learn(neighbours);
    }
    TUTTI_ASSERT(known->is_of(neighbours));
    return *known;
  }
  [[gnu::noinline]] void learn(const Neighbours& neighbours) {
    board_.lane().neighbours = std::make_shared<NeighbourOrder>(peers_, neighbours);
  }

  int destinations() const { return static_cast<int>(order_.outgoing.blocks.size()); }
  Block block_at(int at) const {
    const int block = order_.outgoing.blocks[static_cast<std::size_t>(at)];
    return {order_.outgoing.given[static_cast<std::size_t>(block)], in_[block]};
  }

  const NeighbourOrder& order_;
  const SendBlocks& in_;
  const ReceiveBlocks& out_;
};

}  // namespace

Task board_neighbor_alltoall(Peers peers, const Neighbours& neighbours, const SendBlocks& in,
                             const ReceiveBlocks& out) {
  return on_board<NeighbourExchange>(peers, neighbours, in, out);
}

}  // namespace tutti::collective
