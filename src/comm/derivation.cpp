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
  ContextId context = parent.factory().mint_context();
  run(parent.channel(), kind, [&](Peers peers) { return choose_context(peers, &context); });
  return context;
}

Ref<Communicator> derive(const Communicator& parent, ContextId context, Membership membership) {
  auto child =
      make_ref<Communicator>(parent.factory(), std::move(membership), &parent.error_handler());
  child->open(context);
  return child;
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
