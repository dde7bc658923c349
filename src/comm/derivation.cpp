#include "comm/derivation.hpp"

#include <algorithm>

#include "collective/board_seat.hpp"
#include "collective/operations.hpp"
#include "collective/shortcuts.hpp"

namespace tutti::comm {

using collective::Peers;
using collective::Task;

namespace {

Agreement::Offer* offers_of(const Agreement& agreement) {
  return reinterpret_cast<Agreement::Offer*>(agreement.offers.data());
}

Task choose_context_between_groups(Peers peers, ContextId* context) {
  // Only the leaders know both offers.
  if (peers.rank() == 0) {
    ContextId theirs = 0;
    collective::Batch batch(peers.remote());
    batch.exchange(0, bytes_of(*context), 0, bytes_of(theirs));
    co_await batch;
    *context = std::min(*context, theirs);
  }
  Task spread = collective::bcast(peers.local(), bytes_of(*context), 0);
  co_await spread;
}

}  // namespace

Task choose_context(Peers peers, ContextId* context) {
  if (peers.is_inter()) return choose_context_between_groups(peers, context);
  return collective::bcast(peers, bytes_of(*context), 0);
}

Agreement agree_on_context(Communicator& parent, collective::Kind kind) {
  using Offer = Agreement::Offer;
  const bool is_own = kind == collective::Kind::win_create || kind == collective::Kind::file_open;
  Factory& factory = parent.factory();
  Agreement agreement{is_own ? factory.mint_context() : factory.mint_user_context()};
  collective::Channel& channel = parent.channel();
  if (channel.local().seat == nullptr) {
    run(channel, kind, [&](Peers peers) { return choose_context(peers, &agreement.context); });
    return agreement;
  }
  agreement.claim = collective::BoardClaim(channel.services().boards);
  agreement.offers = Scratch(channel.endpoint().pool(), parent.size() * Count{sizeof(Offer)});
  offers_of(agreement)[parent.rank()] = {agreement.context, agreement.claim.offer()};
  std::byte* const all = agreement.offers.data();
  if (!collective::shortcut::allgather(channel, nullptr, all, sizeof(Offer), kind)) {
    run(channel, kind, [&](Peers peers) {
      return allgather(peers, {}, collective::ReceiveBlocks::raw(all, sizeof(Offer)));
    });
  }
  agreement.context = offers_of(agreement)[0].context;
  return agreement;
}

void adopt_board(Communicator& child, const Communicator& parent, Agreement agreement) {
  const Agreement::Offer* offers = offers_of(agreement);
  if (offers == nullptr) return;
  const group::Group& members = child.group();
  const auto offer_of = [&](int rank) {
    return offers[&members == &parent.group() ? rank : parent.group().rank_of(members.at(rank))]
        .board;
  };
  collective::adopt_board(child.channel(), std::move(agreement.claim), offer_of);
}

Ref<Communicator> derive(const Communicator& parent, Agreement agreement, Membership membership) {
  Ref<Communicator> child = derive(parent, agreement.context, std::move(membership));
  adopt_board(*child, parent, std::move(agreement));
  return child;
}

Ref<Communicator> derive(const Communicator& parent, ContextId context, Membership membership) {
  auto child =
      make_ref<Communicator>(parent.factory(), std::move(membership), &parent.error_handler());
  child->set_lineage(parent.lineage());
  child->set_kept_topology(parent.kept_topology());
  child->open(context);
  return child;
}

// Equal calls in a row meet on the same id, and stay apart because messages keep their order.
Ref<Communicator> meet(const Founding& founding, const group::Group& members, const char* name) {
  Membership membership{&members, members.rank_of(founding.factory.self())};
  if (membership.rank == undefined) {
    fail(ErrorClass::group, "{} does not have the calling process as a member", name);
  }
  auto meeting =
      make_ref<Communicator>(founding.factory, std::move(membership), founding.error_handler);
  meeting->set_lineage(founding.lineage);
  meeting->open(meeting_context(founding.tag, members));
  return meeting;
}

Ref<Communicator> derive_subset(Communicator& parent, collective::Kind kind,
                                const group::Group& members) {
  // Another thread may free the group while this one waits.
  Membership membership{&members, members.rank_of(parent.factory().self())};
  Agreement agreement = agree_on_context(parent, kind);
  if (membership.rank == undefined) return {};
  return derive(parent, std::move(agreement), std::move(membership));
}

}  // namespace tutti::comm
