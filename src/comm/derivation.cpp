#include "comm/derivation.hpp"

#include <algorithm>

#include "collective/operations.hpp"

namespace tutti::comm {

using collective::Peers;
using collective::Task;

namespace {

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

ContextId agree_on_context(Communicator& parent, collective::Kind kind) {
  const bool is_own = kind == collective::Kind::win_create || kind == collective::Kind::file_open;
  Factory& factory = parent.factory();
  ContextId context = is_own ? factory.mint_context() : factory.mint_user_context();
  run(parent.channel(), kind, [&](Peers peers) { return choose_context(peers, &context); });
  return context;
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
  const ContextId context = agree_on_context(parent, kind);
  if (membership.rank == undefined) return {};
  return derive(parent, context, std::move(membership));
}

}  // namespace tutti::comm
