#include <algorithm>
#include <tuple>

#include "collective/operations.hpp"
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
};

/// The ranks of one group that chose one colour.
struct Part {
  Ref<const group::Group> members;
  ContextId context = 0;
};

template <class T>
std::span<T> as_array(const Scratch& memory) {
  return {reinterpret_cast<T*>(memory.data()), static_cast<std::size_t>(memory.size()) / sizeof(T)};
}

Part select_part(Pool& pool, const group::Group& group, std::span<const Offer> offers, int colour) {
  const Scratch memory(pool, group.size() * Count{sizeof(int)});
  const std::span<int> room = as_array<int>(memory);
  std::size_t count = 0;
  for (int rank = 0; rank < group.size(); ++rank) {
    if (offers[rank].colour == colour) room[count++] = rank;
  }
  if (count == 0) return {};

  const std::span<int> ranks = room.first(count);
  std::ranges::sort(ranks, {}, [&](int rank) { return std::tuple(offers[rank].key, rank); });
  group::Builder builder;
  for (const int rank : ranks) builder.add(group.at(rank));
  return {builder.finish(), offers[ranks.front()].context};
}

enum class Whose : bool { own_group, remote_group };

/// Collects the offers of one group, and finds the ranks that chose the same colour as this one.
Part gather_part(Communicator& parent, Kind kind, Offer offer, Whose whose) {
  const group::Group& group = whose == Whose::own_group ? parent.group() : parent.peer_group();
  Pool& pool = parent.channel().endpoint().pool();
  const Scratch offers(pool, group.size() * Count{sizeof(Offer)});
  run(parent.channel(), kind, [&](Peers peers) {
    const bool confined = peers.is_inter() && whose == Whose::own_group;
    return allgather(confined ? peers.local() : peers, collective::SendBuffer(bytes_of(offer)),
                     collective::ReceiveBlocks::raw(offers.data(), sizeof(Offer)));
  });
  if (offer.colour == undefined) return {};
  return select_part(pool, group, as_array<const Offer>(offers), offer.colour);
}

}  // namespace

Ref<Communicator> split_for(Kind kind, Communicator& parent, int colour, int key) {
  const Offer offer{parent.factory().mint_user_context(), colour, key};
  Part local = gather_part(parent, kind, offer, Whose::own_group);
  Part remote = parent.is_inter() ? gather_part(parent, kind, offer, Whose::remote_group) : Part{};
  if (!local.members || (parent.is_inter() && !remote.members)) return {};

  const ContextId context =
      remote.members ? std::min(local.context, remote.context) : local.context;
  const int rank = local.members->rank_of(parent.factory().self());
  return derive(parent, context, {std::move(local.members), rank, std::move(remote.members)});
}

Ref<Communicator> split(Communicator& parent, int colour, int key) {
  return split_for(Kind::comm_split, parent, colour, key);
}

}  // namespace tutti::comm
