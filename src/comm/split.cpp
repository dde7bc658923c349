#include <algorithm>
#include <cstddef>
#include <cstring>
#include <tuple>

#include "collective/board_seat.hpp"
#include "collective/operations.hpp"
#include "collective/shortcuts.hpp"
#include "comm/constructors.hpp"
#include "comm/derivation.hpp"

namespace tutti::comm {
namespace {

using collective::Kind;
using collective::Peers;

/// What each rank tells all the others.
struct Offer {
  ContextId context;  ///< Taken if this rank comes first in its part.
  int colour;
  int key;
  collective::BoardOffer board{};  ///< Sent only if the parent has a board.
};

/// Those of one group's ranks.
class Offers {
 public:
  Offers(Pool& pool, int ranks, bool with_boards)
      : bytes_(with_boards ? sizeof(Offer) : offsetof(Offer, board)),
        memory_(pool, ranks * bytes_) {}

  collective::Task gather(Peers peers, const Offer& own) const {
    return allgather(peers, collective::SendBuffer::raw(&own, bytes_),
                     collective::ReceiveBlocks::raw(memory_.data(), bytes_));
  }
  bool gather_by_shortcut(collective::Channel& channel, const Offer& own, Kind kind) const {
    return collective::shortcut::allgather(channel, reinterpret_cast<const std::byte*>(&own),
                                           memory_.data(), bytes_, kind);
  }
  /// Without its board.
  Offer operator[](int rank) const {
    Offer offer{};
    std::memcpy(static_cast<void*>(&offer), memory_.data() + rank * bytes_, offsetof(Offer, board));
    return offer;
  }
  collective::BoardOffer board_of(int rank) const {
    return reinterpret_cast<const Offer*>(memory_.data())[rank].board;
  }

 private:
  Count bytes_;
  Scratch memory_;
};

enum class Whose : bool { own_group, remote_group };

/// The ranks of one group that chose one colour.
class Part {
 public:
  /// Collects the offers of the group, and finds those with the same colour as this rank's.
  Part(Communicator& parent, Kind kind, const Offer& offer, Whose whose, bool with_boards)
      : group_(whose == Whose::own_group ? parent.group() : parent.peer_group()),
        offers_(parent.channel().endpoint().pool(), group_.size(), with_boards),
        memory_(parent.channel().endpoint().pool(), group_.size() * Count{sizeof(int)}) {
    if (!with_boards || !offers_.gather_by_shortcut(parent.channel(), offer, kind)) {
      run(parent.channel(), kind, [&](Peers peers) {
        const bool confined = peers.is_inter() && whose == Whose::own_group;
        return offers_.gather(confined ? peers.local() : peers, offer);
      });
    }
    if (offer.colour != undefined) select(offer.colour);
  }

  bool is_empty() const { return ranks_.empty(); }
  ContextId context() const { return offers_[ranks_.front()].context; }
  collective::BoardOffer board_of(int member) const { return offers_.board_of(ranks_[member]); }
  Ref<const group::Group> members() const {
    group::Builder builder;
    for (const int rank : ranks_) builder.add(group_.at(rank));
    return builder.finish();
  }

 private:
  void select(int colour) {
    auto* const ranks = reinterpret_cast<int*>(memory_.data());
    std::size_t count = 0;
    for (int rank = 0; rank < group_.size(); ++rank) {
      if (offers_[rank].colour == colour) ranks[count++] = rank;
    }
    ranks_ = {ranks, count};
    std::ranges::sort(ranks_, {}, [&](int rank) { return std::tuple(offers_[rank].key, rank); });
  }

  const group::Group& group_;
  Offers offers_;
  Scratch memory_;
  std::span<int> ranks_;
};

Membership membership_in(const Part& part, const Communicator& parent) {
  Membership membership{part.members()};
  membership.rank = membership.local->rank_of(parent.factory().self());
  return membership;
}

Ref<Communicator> split_both_groups(Kind kind, Communicator& parent, const Offer& offer) {
  const Part local(parent, kind, offer, Whose::own_group, false);
  const Part remote(parent, kind, offer, Whose::remote_group, false);
  if (local.is_empty() || remote.is_empty()) return {};
  Membership membership = membership_in(local, parent);
  membership.remote = remote.members();
  return derive(parent, std::min(local.context(), remote.context()), std::move(membership));
}

}  // namespace

Ref<Communicator> split_for(Kind kind, Communicator& parent, int colour, int key) {
  Offer offer{parent.factory().mint_user_context(), colour, key};
  if (parent.is_inter()) return split_both_groups(kind, parent, offer);

  const bool with_boards = parent.channel().local().seat != nullptr;
  collective::BoardClaim claim;
  if (with_boards) claim = collective::BoardClaim(parent.channel().services().boards);
  offer.board = claim.offer();
  const Part part(parent, kind, offer, Whose::own_group, with_boards);
  if (part.is_empty()) return {};

  Ref<Communicator> child = derive(parent, part.context(), membership_in(part, parent));
  if (with_boards) {
    collective::adopt_board(child->channel(), std::move(claim),
                            [&](int rank) { return part.board_of(rank); });
  }
  return child;
}

Ref<Communicator> split(Communicator& parent, int colour, int key) {
  return split_for(Kind::comm_split, parent, colour, key);
}

}  // namespace tutti::comm
